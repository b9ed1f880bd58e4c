// SPDX-License-Identifier: GPL-2.0 OR MIT
/* openat(), read(), pread64() and close() of a regular file in a directory, with no descriptor. */

#include <linux/fsnotify.h>
#include <linux/ima.h>
#include <linux/security.h>
#include <linux/version.h>
#include <linux/xattr.h>

#include "lookup.h"
#include "open_event.h"
#include "short_read.h"
#include "symbols.h"

/* Where IMA measures and appraises a file. */
static int bd_short_check_opened(struct file *file)
{
#ifdef HAVE_SECURITY_FILE_POST_OPEN
	return security_file_post_open(file, MAY_READ);
#else
	return ima_file_check(file, MAY_READ);
#endif
}

#ifdef HAVE_D_REAL_METADATA
static bool bd_short_lacks_xattr(struct dentry *dentry, const char *name)
{
	const ssize_t size = __vfs_getxattr(dentry, d_inode(dentry), name, NULL, 0);

	return size == -ENODATA || size == -EOPNOTSUPP;
}
#endif

/*
 * Whether an overlay's entry shows all the layers that an open will reach. The data of a file
 * that is marked as metacopy may be in a layer that is looked up only then, and ESTALE from the
 * file there needs a retry that only the handler can make.
 * It is not inlined, so that the pointer call in d_real() can be told from any other.
 */
static noinline bool bd_short_layers_are_known(struct dentry *dentry)
{
#ifdef HAVE_D_REAL_METADATA
	struct dentry *real;

	if (dentry->d_sb->s_stack_depth != 1)
		return false;
	real = d_real(dentry, D_REAL_METADATA);
	return bd_lookup_knows(real->d_sb) &&
	       bd_short_lacks_xattr(real, XATTR_TRUSTED_PREFIX "overlay.metacopy") &&
	       bd_short_lacks_xattr(real, XATTR_USER_PREFIX "overlay.metacopy");
#else
	/* Such layers came in 6.5. The older d_real() warns if it races with link(). */
	return LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0) && dentry->d_sb->s_stack_depth == 1;
#endif
}

/* All that the kernel's do_open() does, for a regular file and these flags. */
static long bd_short_open_path(struct bd_held_file *held, const struct path *path, int flags)
{
	struct file *file;
	int error;

	if (!d_is_reg(path->dentry) || bd_open_event == BD_OPEN_EVENT_UNKNOWN)
		return BD_DECLINED;
	if (path->dentry->d_sb->s_magic == OVERLAYFS_SUPER_MAGIC &&
	    !bd_short_layers_are_known(path->dentry))
		return BD_DECLINED;
	error = bd_permission(path, MAY_OPEN | MAY_READ);
	if (error)
		return error;
	file = dentry_open(path, (flags & ~O_CLOEXEC) | O_LARGEFILE, current_cred());
	if (IS_ERR(file))
		return PTR_ERR(file);
	error = bd_short_check_opened(file);
	if (error) {
		fput(file);
		return error;
	}
	if (bd_open_event == BD_OPEN_EVENT_LEFT_TO_CALLER)
		fsnotify_open(file);
	held->file = file;
	return 0;
}

/* Returns what the call would, or BD_DECLINED. If that is a number, the file is held. */
long bd_short_open(struct bd_held_file *held, int directory, u64 name, int flags)
{
	struct bd_lookup lookup __uninitialized;
	struct path path __uninitialized;
	long error;
	int fd;

	if (!bd_lookup_begin(&lookup, directory, name))
		return BD_DECLINED;
	fd = get_unused_fd_flags(flags);
	if (fd < 0) {
		bd_lookup_end(&lookup);
		return BD_DECLINED;
	}
	/* The real call reserves first, so it can't be given the number of its own directory. */
	error = fd == directory ? BD_DECLINED : bd_lookup_find(&lookup, true, &path);
	if (!error) {
		bd_lookup_put_file(&lookup);
		error = bd_short_open_path(held, &path, flags);
		dput(path.dentry);
	}
	bd_lookup_end(&lookup);
	if (error) {
		put_unused_fd(fd);
		/* As in path_openat(): this code is the kernel's own. */
		if (error == -EOPENSTALE)
			return -ESTALE;
		/* As in do_open(): a faulty hook's positive refusal must not pass for a number. */
		return error > 0 ? -EINVAL : error;
	}
	held->fd = fd;
	return fd;
}

/* Nobody else has the file, so its position needs no lock. */
long bd_short_read(struct bd_held_file *held, u64 buffer, size_t size)
{
	struct file *file = held->file;
	loff_t position = file->f_pos;
	const long result = static_call(bd_vfs_read)(file, u64_to_user_ptr(buffer), size, &position);

	if (result >= 0)
		file->f_pos = position;
	return result;
}

/* Returns what the call would, or BD_DECLINED. */
long bd_short_pread(struct bd_held_file *held, u64 buffer, size_t size, loff_t position)
{
	if (position < 0 || !(held->file->f_mode & FMODE_PREAD))
		return BD_DECLINED;
	return static_call(bd_vfs_read)(held->file, u64_to_user_ptr(buffer), size, &position);
}

long bd_short_close(struct bd_held_file *held)
{
	/*
	 * Before 6.6, __fput_sync() is a BUG() in a user's thread, which no header shows and no
	 * trial survives. Deferred work is right on any kernel, as it runs before the next op.
	 */
	const bool at_once = LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0);
	struct file *file = held->file;
	int error;

	held->file = NULL;
	put_unused_fd(held->fd);
	if (at_once)
		get_file(file);
	error = filp_close(file, current->files);
	if (at_once)
		__fput_sync(file);
	/* An overlay flushes its layer's file. The number is gone, so there can be no restart. */
	if (unlikely(error) && (error == -ERESTARTSYS || error == -ERESTARTNOINTR ||
				error == -ERESTARTNOHAND || error == -ERESTART_RESTARTBLOCK))
		return -EINTR;
	return error;
}
