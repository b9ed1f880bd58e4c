// SPDX-License-Identifier: MIT

#include "write_inherit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "write_acl.h"

struct heir {
	struct bd_chunk *chunk;
	int fd;
	struct bd_place place;
	const struct stat *old;
	/* The old file is read by its name, unless it had to be opened. */
	const char *old_name;
	int old_fd;
	struct bd_acl acl, interim_acl;
	char full_name[BD_FULL_NAME_MAX], names[BD_ATTRIBUTE_MAX + 1], value[BD_ATTRIBUTE_MAX];
};

/* Once the job has been stopped, every call fails. */
static int call(struct heir *heir, struct batchdev_op op)
{
	struct bd_chunk *chunk = heir->chunk;
	int64_t result = 0;

	if (!chunk->error)
		chunk->error = bd_lane_call(chunk->lane, op, &result);
	return chunk->error ? -ECANCELED : (int)result;
}

#define ON_NEW(heir, name, ...) call(heir, BD_CALL(name, (heir)->fd, __VA_ARGS__))
#define ON_OLD(heir, name, ...)                                                                 \
	call(heir, (heir)->old_fd < 0 ? BD_CALL(name, (uintptr_t)(heir)->old_name, __VA_ARGS__) \
				      : BD_CALL(f##name, (heir)->old_fd, __VA_ARGS__))

/* Not allowed or not possible, as against tried and failed. */
static bool is_refusal(int error)
{
	return error == -EPERM || error == -EACCES || error == -ENOSYS || error == -EOPNOTSUPP;
}

static bool is_absent(int error)
{
	return error == -ENODATA || error == -EOPNOTSUPP;
}

static bool is_out_of_reach(int error)
{
	return is_refusal(error) || error == -ENODATA || error == -ENOENT || error == -ENOTDIR;
}

const char *bd_full_name(char buffer[BD_FULL_NAME_MAX], int dir_fd, const char *path)
{
	if (dir_fd == AT_FDCWD || *path == '/')
		return path;
	snprintf(buffer, BD_FULL_NAME_MAX, BD_THROUGH_PROC "%d/%s", dir_fd, path);
	return buffer;
}

static int read_acl(struct heir *heir)
{
	return ON_OLD(heir, getxattr, (uintptr_t)BD_ACL_NAME, (uintptr_t)&heir->acl.value,
		      BD_ATTRIBUTE_MAX);
}

static int learn_permissions(struct heir *heir)
{
	const struct bd_place place = heir->place;
	int size = read_acl(heir);

	/* There is no /proc, or the name has grown too long. */
	if (heir->old_name != place.path && (size == -ENOENT || size == -ENAMETOOLONG)) {
		heir->old_fd = call(heir, BD_CALL(openat, place.dir_fd, (uintptr_t)place.path,
						  O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
		size = heir->old_fd < 0 ? heir->old_fd : read_acl(heir);
	}
	if (size > 0)
		heir->acl.size = size;
	else if (!size || is_absent(size))
		bd_acl_from_mode(&heir->acl, heir->old->st_mode);
	else if (is_out_of_reach(size)) /* The ACL, if there is one, might deny anyone. */
		bd_acl_from_mode(&heir->acl, heir->old->st_mode & S_IRWXU);
	else
		return size;
	return 0;
}

static bool is_handed_on(const char *name, bool same_group)
{
	/* Other kinds of ACL, such as NFSv4's, which we can't narrow. */
	if (!strncmp(name, "system.", strlen("system.")))
		return same_group && strcmp(name, BD_ACL_NAME) != 0;
	/* These vouch for the old contents. */
	return strcmp(name, "security.capability") != 0 && strcmp(name, "security.ima") != 0 &&
	       strcmp(name, "security.evm") != 0;
}

static int copy_attribute(struct heir *heir, const char *name)
{
	const uintptr_t value = (uintptr_t)heir->value;
	const int size = ON_OLD(heir, getxattr, (uintptr_t)name, value, BD_ATTRIBUTE_MAX);

	if (size < 0)
		return size;

	const int error = ON_NEW(heir, fsetxattr, (uintptr_t)name, value, size, 0);

	/* Even the owner needs write permission for this. The file is still empty. */
	if (error == -EACCES && !ON_NEW(heir, fchmod, S_IWUSR))
		return ON_NEW(heir, fsetxattr, (uintptr_t)name, value, size, 0);
	return error;
}

static int copy_attributes(struct heir *heir, bool same_group)
{
	const int size = ON_OLD(heir, listxattr, (uintptr_t)heir->names, BD_ATTRIBUTE_MAX);

	if (size < 0)
		return is_out_of_reach(size) ? 0 : size;
	heir->names[size] = '\0';
	for (const char *name = heir->names; name < heir->names + size; name += strlen(name) + 1) {
		const int error = is_handed_on(name, same_group) ? copy_attribute(heir, name) : 0;

		if (error && !is_out_of_reach(error))
			return error;
	}
	return 0;
}

/* What the directory's default ACL gave is harmless only while the group's bits are 0. */
static int remove_acl(struct heir *heir, mode_t mode)
{
	const int error = ON_NEW(heir, fremovexattr, (uintptr_t)BD_ACL_NAME);

	if (!error || !(mode & S_IRWXG))
		return 0;
	return is_absent(ON_NEW(heir, fgetxattr, (uintptr_t)BD_ACL_NAME, 0, 0)) ? 0 : error;
}

static int set_mode(struct heir *heir, mode_t mode)
{
	struct stat status = { 0 };
	int error = ON_NEW(heir, fstat, (uintptr_t)&status);

	if (error || (status.st_mode & BD_RWX_BITS) == mode)
		return error;
	error = ON_NEW(heir, fchmod, mode);
	return is_refusal(error) && !(status.st_mode & BD_RWX_BITS & ~mode) ? 0 : error;
}

static int set_permissions(struct heir *heir, const struct bd_acl *acl)
{
	mode_t mode = bd_acl_mode(acl);
	int error = bd_acl_is_extended(acl) ? ON_NEW(heir, fsetxattr, (uintptr_t)BD_ACL_NAME,
						     (uintptr_t)&acl->value, acl->size, 0)
					    : remove_acl(heir, mode);

	/* A link led to the old file, from a file system that has no ACLs. */
	if (error == -EOPNOTSUPP && bd_acl_is_extended(acl)) {
		mode &= S_IRWXU;
		error = 0;
	}
	return error ? error : set_mode(heir, mode);
}

/* The owner goes last, since a caller may be allowed to give a file away and then not change it. */
static int set_permissions_and_owner(struct heir *heir)
{
	const uid_t owner = heir->old->st_uid;
	struct bd_acl *interim = &heir->interim_acl;

	interim->size = heir->acl.size;
	memcpy(&interim->value, &heir->acl.value, interim->size);
	bd_acl_narrow_for_new_owner(interim, owner);

	int error = set_permissions(heir, interim);

	if (error || ON_NEW(heir, fchown, owner, (gid_t)-1) ||
	    !memcmp(&interim->value, &heir->acl.value, interim->size))
		return error;
	error = set_permissions(heir, &heir->acl);
	return is_refusal(error) ? 0 : error;
}

static int inherit(struct heir *heir)
{
	const struct stat *old = heir->old;
	struct stat status = { 0 };
	int error = learn_permissions(heir);

	if (error)
		return error;
	/* Its result says too little: where every file has one group, it fails and yet all is well.
	 */
	ON_NEW(heir, fchown, (uid_t)-1, old->st_gid);
	error = ON_NEW(heir, fstat, (uintptr_t)&status);
	if (!error)
		error = copy_attributes(heir, status.st_gid == old->st_gid);
	if (error)
		return error;
	if (status.st_gid != old->st_gid)
		bd_acl_narrow_for_new_group(&heir->acl);
	return status.st_uid == old->st_uid ? set_permissions(heir, &heir->acl)
					    : set_permissions_and_owner(heir);
}

int bd_inherit(struct bd_chunk *chunk, int fd, struct bd_place place, const struct stat *old)
{
	struct heir *heir = malloc(sizeof(*heir));

	if (!heir)
		return -ENOMEM;
	heir->chunk = chunk;
	heir->fd = fd;
	heir->place = place;
	heir->old = old;
	heir->old_name = bd_full_name(heir->full_name, place.dir_fd, place.path);
	heir->old_fd = -1;

	const int error = inherit(heir);

	if (heir->old_fd >= 0)
		bd_close(heir->old_fd);
	free(heir);
	return error;
}
