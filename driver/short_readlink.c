// SPDX-License-Identifier: GPL-2.0 OR MIT
/* readlinkat() of one name in a directory. */

#include "lookup.h"
#include "short_readlink.h"
#include "symbols.h"

static long bd_short_readlink_path(const struct path *path, char __user *buffer, int size)
{
	int error;

	/* A file system may let what is no link be read as one. */
	if (!d_is_symlink(path->dentry))
		return d_inode(path->dentry)->i_op->readlink ? BD_DECLINED : -EINVAL;
	error = static_call(bd_may_readlink)(path->dentry);
	if (error)
		return error;
	touch_atime(path);
	return vfs_readlink(path->dentry, buffer, size);
}

/* Returns what the call would, or BD_DECLINED. */
long bd_short_readlink(int fd, u64 name, u64 buffer, int size)
{
	struct bd_lookup lookup __uninitialized;
	struct path path __uninitialized;
	long result;

	if (size <= 0 || !bd_has_readlink_hook || !bd_lookup_begin(&lookup, fd, name))
		return BD_DECLINED;
	result = bd_lookup_find(&lookup, false, &path);
	if (!result) {
		bd_lookup_put_file(&lookup);
		result = bd_short_readlink_path(&path, u64_to_user_ptr(buffer), size);
		dput(path.dentry);
	}
	bd_lookup_end(&lookup);
	return result;
}
