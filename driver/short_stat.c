// SPDX-License-Identifier: GPL-2.0 OR MIT
/* newfstatat() of one name in a directory, and fstat() of a held file. */

#include <linux/cred.h>
#include <linux/fcntl.h>
#include <linux/kdev_t.h>
#include <linux/stat.h>
#include <linux/user_namespace.h>

#include "lookup.h"
#include "short_stat.h"

union bd_stat {
	struct stat fields;
	u64 words[sizeof(struct stat) / sizeof(u64)];
};

static __always_inline void bd_short_stat_convert(struct stat *to, const struct kstat *from,
						  uid_t uid, gid_t gid)
{
	/* With no implicit padding, and fields so wide that none can overflow. */
	*to = (struct stat){
		.st_dev = new_encode_dev(from->dev),
		.st_ino = from->ino,
		.st_nlink = from->nlink,
		.st_mode = from->mode,
		.st_uid = uid,
		.st_gid = gid,
		.st_rdev = new_encode_dev(from->rdev),
		.st_size = from->size,
		.st_blksize = from->blksize,
		.st_blocks = from->blocks,
		.st_atime = from->atime.tv_sec,
		.st_atime_nsec = from->atime.tv_nsec,
		.st_mtime = from->mtime.tv_sec,
		.st_mtime_nsec = from->mtime.tv_nsec,
		.st_ctime = from->ctime.tv_sec,
		.st_ctime_nsec = from->ctime.tv_nsec,
	};
}

/* After a fault, to leave the same bytes before it as the real call does. */
static noinline int bd_short_stat_copy_again(void __user *to, const struct kstat *from, uid_t uid,
					     gid_t gid)
{
	struct stat stat;

	bd_short_stat_convert(&stat, from, uid, gid);
	return copy_to_user(to, &stat, sizeof(stat)) ? -EFAULT : 0;
}

static __always_inline int bd_short_stat_copy_out(u64 __user *to, const struct kstat *from)
{
	struct user_namespace *users = current_user_ns();
	/* The first namespace maps each valid id to itself. */
	const bool unmapped = users == &init_user_ns && uid_valid(from->uid) && gid_valid(from->gid);
	const uid_t uid = unmapped ? __kuid_val(from->uid) : from_kuid_munged(users, from->uid);
	const gid_t gid = unmapped ? __kgid_val(from->gid) : from_kgid_munged(users, from->gid);
	union bd_stat stat __uninitialized;
	unsigned int i;

	if (!user_write_access_begin(to, sizeof(stat)))
		return -EFAULT;
	/* Its address is given to nobody, so most of it never leaves the registers. */
	bd_short_stat_convert(&stat.fields, from, uid, gid);
#pragma GCC unroll 32
	for (i = 0; i < ARRAY_SIZE(stat.words); i++)
		unsafe_put_user(stat.words[i], to + i, fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return bd_short_stat_copy_again(to, from, uid, gid);
}

/* Returns what the call would, or BD_DECLINED. */
long bd_short_stat(int fd, u64 name, u64 buffer, int flags)
{
	struct bd_lookup lookup __uninitialized;
	struct kstat stat __uninitialized;
	struct path path __uninitialized;
	long result;

	if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT)) || !bd_lookup_begin(&lookup, fd, name))
		return BD_DECLINED;
	result = bd_lookup_find(&lookup, !(flags & AT_SYMLINK_NOFOLLOW), &path);
	if (!result) {
		/* Some kernels ask a block device's driver too. */
		if (S_ISBLK(d_inode(path.dentry)->i_mode))
			result = BD_DECLINED;
		else
			result = vfs_getattr(&path, &stat, STATX_BASIC_STATS,
					     flags | AT_NO_AUTOMOUNT);
		dput(path.dentry);
	}
	bd_lookup_end(&lookup);
	return result ?: bd_short_stat_copy_out(u64_to_user_ptr(buffer), &stat);
}

long bd_short_fstat(const struct file *file, u64 buffer)
{
	struct kstat stat __uninitialized;

	return vfs_getattr(&file->f_path, &stat, STATX_BASIC_STATS, 0) ?:
		       bd_short_stat_copy_out(u64_to_user_ptr(buffer), &stat);
}

/* Whether a newfstatat() of this file's number is an fstat(), as the C library makes one. */
bool bd_short_is_fstat(const struct file *file, u64 name, int flags)
{
	char first;

	/* Older kernels walk the empty path, and revalidate a remote entry after ESTALE. */
	return flags == AT_EMPTY_PATH && !get_user(first, (char __user *)u64_to_user_ptr(name)) &&
	       !first && !(READ_ONCE(file->f_path.dentry->d_flags) & BD_ENTRY_NEEDS_WALK);
}
