// SPDX-License-Identifier: GPL-2.0 OR MIT
/* faccessat() and faccessat2() of one name in a directory. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/fcntl.h>

#include "lookup.h"
#include "short_access.h"

/* Whether the thread already has the credentials that the call would take from its real IDs. */
static bool bd_short_acts_as_real_user(void)
{
	const struct cred *cred = current_cred();

	if (!uid_eq(cred->fsuid, cred->uid) || !gid_eq(cred->fsgid, cred->gid))
		return false;
	if (uid_eq(cred->uid, make_kuid(cred->user_ns, 0)))
		return cap_issubset(cred->cap_permitted, cred->cap_effective);
	return cap_isclear(cred->cap_effective);
}

/* The call has rules of its own for these mounts, which are left to it. */
static bool bd_short_mount_restricts(const struct path *path, int mode)
{
	struct vfsmount *mount = path->mnt;

	if ((mode & MAY_WRITE) && __mnt_is_readonly(mount))
		return true;
	return (mode & MAY_EXEC) && d_is_reg(path->dentry) &&
	       ((READ_ONCE(mount->mnt_flags) & MNT_NOEXEC) ||
		(mount->mnt_sb->s_iflags & SB_I_NOEXEC));
}

/* Returns what the call would, or BD_DECLINED. */
long bd_short_access(int fd, u64 name, int mode, int flags)
{
	struct bd_lookup lookup __uninitialized;
	struct path path __uninitialized;
	long result;

	if ((mode & ~(MAY_READ | MAY_WRITE | MAY_EXEC)) ||
	    (flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW)))
		return BD_DECLINED;
	if (!(flags & AT_EACCESS) && !bd_short_acts_as_real_user())
		return BD_DECLINED;
	if (!bd_lookup_begin(&lookup, fd, name))
		return BD_DECLINED;
	result = bd_lookup_find(&lookup, !(flags & AT_SYMLINK_NOFOLLOW), &path);
	if (!result) {
		if (bd_short_mount_restricts(&path, mode))
			result = BD_DECLINED;
		else
			result = bd_permission(&path, mode | MAY_ACCESS);
		dput(path.dentry);
	}
	bd_lookup_end(&lookup);
	return result;
}
