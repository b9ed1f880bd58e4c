// SPDX-License-Identifier: MIT

#include "owner.h"

#include <linux/capability.h>
#include <sys/prctl.h>

/* In doubt, these two say yes, and leave the answer to the kernel. */
static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return bd_syscall3(SYS_capget, (long)&header, (long)sets, 0) ||
	       (sets->effective & CAP_TO_MASK(CAP_CHOWN));
}

static bool is_member(gid_t group)
{
	gid_t groups[256];
	const int count = getgroups(sizeof(groups) / sizeof(*groups), groups);

	for (int index = 0; index < count; index++) {
		if (groups[index] == group)
			return true;
	}
	return count < 0 || group == getegid();
}

static int change(struct bd_copier *copier, struct bd_file *file, uid_t owner, gid_t group)
{
	const struct bd_place place = file->place;
	const bool is_open = file->fd != BD_NO_FD;
	const int error = is_open ? BD_DO(copier, fchown, file->fd, owner, group)
				  : BD_DO(copier, fchownat, place.dir_fd, (uintptr_t)place.path,
					  owner, group, AT_SYMLINK_NOFOLLOW);

	if (error)
		return bd_is_refusal(error) ? 0 : error;
	/* Some file systems agree, and change nothing. */
	return is_open ? bd_copier_fstat(copier, file->fd, &file->status)
		       : bd_copier_stat(copier, place, &file->status, AT_SYMLINK_NOFOLLOW);
}

int bd_set_owner(struct bd_copier *copier, struct bd_file *file, uid_t owner)
{
	if (owner == BD_ANY_ID || owner == file->status.st_uid || !is_privileged())
		return 0;
	return change(copier, file, owner, BD_ANY_ID);
}

int bd_set_group(struct bd_copier *copier, struct bd_file *file, gid_t group)
{
	if (group == BD_ANY_ID || group == file->status.st_gid || group == copier->refused_group)
		return 0;
	if (is_privileged() || is_member(group))
		return change(copier, file, BD_ANY_ID, group);
	copier->refused_group = group;
	return 0;
}

bool bd_may_set_ids(const struct stat *status, uid_t owner, gid_t group)
{
	return is_privileged() ? owner != status->st_uid || group != status->st_gid
			       : group != status->st_gid && is_member(group);
}

int bd_offer_group(struct bd_copier *copier, struct bd_file *file, gid_t group)
{
	if (group == copier->refused_group || bd_syscall3(SYS_prctl, PR_GET_SECCOMP, 0, 0) > 0)
		return 0;
	return bd_set_group(copier, file, group);
}
