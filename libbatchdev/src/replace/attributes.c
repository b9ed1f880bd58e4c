// SPDX-License-Identifier: MIT

#include "attributes.h"

#include <stdio.h>

/* The calls on attributes take no directory descriptor, so it is named through /proc. */
#define THROUGH_PROC "/proc/thread-self/fd/%d/%s"
#define ON_FILE(copier, file, name, ...) \
	call(copier, file, BD_CALL(name, 0, __VA_ARGS__), SYS_l##name, SYS_f##name)

static int call_on_fd(struct bd_copier *copier, int fd, struct batchdev_op op, uint16_t nr)
{
	op.nr = nr;
	op.args[0] = fd;
	return (int)bd_copier_call(copier, op);
}

static int call_by_name(struct bd_copier *copier, const struct bd_file *file, struct batchdev_op op,
			uint16_t nr_for_fd)
{
	const struct bd_place place = file->place;
	const bool is_direct = place.dir_fd == AT_FDCWD || *place.path == '/';
	char path[sizeof(THROUGH_PROC "-2147483648") + PATH_MAX];

	if (!is_direct)
		(void)snprintf(path, sizeof(path), THROUGH_PROC, place.dir_fd, place.path);
	op.args[0] = (uintptr_t)(is_direct ? place.path : path);

	int result = (int)bd_copier_call(copier, op);

	if (is_direct || !S_ISREG(file->status.st_mode) ||
	    (result != -ENOENT && result != -ENAMETOOLONG))
		return result;

	/* There is no /proc, or the name has grown too long. */
	const int fd = bd_copier_open(copier, place, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	if (fd < 0)
		return fd;
	result = call_on_fd(copier, fd, op, nr_for_fd);
	bd_close(fd);
	return result;
}

static int call(struct bd_copier *copier, const struct bd_file *file, struct batchdev_op op,
		uint16_t nr_for_link, uint16_t nr_for_fd)
{
	if (file->fd != BD_NO_FD)
		return call_on_fd(copier, file->fd, op, nr_for_fd);
	if (S_ISLNK(file->status.st_mode))
		op.nr = nr_for_link;
	return call_by_name(copier, file, op, nr_for_fd);
}

static bool is_absent(int error)
{
	return error == -ENODATA || error == -EOPNOTSUPP || error == -ENOSYS;
}

static bool is_out_of_reach(int error)
{
	return bd_is_refusal(error) || error == -ENODATA || error == -ENOENT || error == -ENOTDIR;
}

void bd_xattrs_look(struct bd_copier *copier, struct bd_file *file)
{
	const int size = ON_FILE(copier, file, listxattr, 0, 0);

	file->may_have_xattrs = size && !is_absent(size);
}

static int list(struct bd_copier *copier, const struct bd_file *file)
{
	const int size =
		ON_FILE(copier, file, listxattr, (uintptr_t)copier->names, BD_ATTRIBUTE_MAX);

	copier->names[size > 0 ? size : 0] = '\0';
	return size;
}

int bd_xattrs_list(struct bd_copier *copier, const struct bd_file *file)
{
	const int size = file->may_have_xattrs ? list(copier, file) : 0;

	return is_out_of_reach(size) ? 0 : size;
}

int bd_xattr_get(struct bd_copier *copier, const struct bd_file *file, const char *name,
		 const void *value)
{
	return ON_FILE(copier, file, getxattr, (uintptr_t)name, (uintptr_t)value,
		       value ? BD_ATTRIBUTE_MAX : 0);
}

int bd_xattr_set(struct bd_copier *copier, const struct bd_file *file, const char *name,
		 const void *value, size_t size)
{
	return ON_FILE(copier, file, setxattr, (uintptr_t)name, (uintptr_t)value, size, 0);
}

int bd_xattr_copy(struct bd_copier *copier, const struct bd_file *from, const struct bd_file *to,
		  const char *name)
{
	int result = bd_xattr_get(copier, from, name, copier->value);

	if (result >= 0)
		result = bd_xattr_set(copier, to, name, copier->value, result);
	return is_out_of_reach(result) ? 0 : result;
}

int bd_acl_read(struct bd_copier *copier, const struct bd_file *file, struct bd_acl *acl)
{
	const uintptr_t name = (uintptr_t)BD_ACL_NAME;
	/* Given room for a value, the kernel clears as much of its own. Most files have no ACL. */
	int size = file->may_have_xattrs ? ON_FILE(copier, file, getxattr, name, 0, 0) : 0;

	if (size > 0)
		size = ON_FILE(copier, file, getxattr, name, (uintptr_t)&acl->value,
			       BD_ATTRIBUTE_MAX);
	if (size > 0) {
		acl->size = size;
		return BD_ACL_KNOWN;
	}
	bd_acl_from_mode(acl, file->status.st_mode);
	if (!size || is_absent(size))
		return BD_ACL_KNOWN;
	if (is_out_of_reach(size))
		size = list(copier, file);
	if (size < 0)
		return is_absent(size)	       ? BD_ACL_KNOWN
		       : is_out_of_reach(size) ? BD_ACL_UNKNOWN
					       : size;
	return memmem(copier->names, size, BD_ACL_NAME, sizeof(BD_ACL_NAME)) ? BD_ACL_HIDDEN
									     : BD_ACL_KNOWN;
}

int bd_xattr_remove(struct bd_copier *copier, const struct bd_file *file, const char *name)
{
	const int error = ON_FILE(copier, file, removexattr, (uintptr_t)name);

	return !error || is_absent(bd_xattr_get(copier, file, name, NULL)) ? 0 : error;
}
