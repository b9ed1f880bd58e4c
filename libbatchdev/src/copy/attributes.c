// SPDX-License-Identifier: MIT

#include "attributes.h"

#include <limits.h>
#include <stdio.h>

#define HALF (BD_COPY_BUFFER / 2)
#define THROUGH_PROC "/proc/thread-self/fd/%d/%s"

struct xattr_calls {
	uint16_t list, get, set;
};

static int call(struct bd_copier *copier, uint16_t nr, struct batchdev_op op)
{
	op.nr = nr;
	return (int)bd_copier_call(copier, op);
}

static bool is_passed_over(int error)
{
	return error == -EOPNOTSUPP || error == -ENODATA || error == -EINVAL || error == -EPERM ||
	       error == -EACCES;
}

static bool is_access_list(const char *name)
{
	return !strncmp(name, "system.", strlen("system."));
}

static int copy_one(struct bd_copier *copier, struct xattr_calls calls, uint64_t from, uint64_t to,
		    const char *name)
{
	const uintptr_t value = (uintptr_t)copier->buffer + HALF;
	int result = call(copier, calls.get, BD_CALL(getxattr, from, (uintptr_t)name, value, HALF));

	if (result >= 0)
		result = call(copier, calls.set,
			      BD_CALL(setxattr, to, (uintptr_t)name, value, result, 0));
	return is_passed_over(result) ? 0 : result;
}

static int copy_all(struct bd_copier *copier, struct xattr_calls calls, uint64_t from, uint64_t to)
{
	const char *names = copier->buffer;
	const int size = call(copier, calls.list, BD_CALL(listxattr, from, (uintptr_t)names, HALF));
	int error = size >= 0 || is_passed_over(size) ? 0 : size;

	/* An ACL goes last, as it may take away the right to set the others. */
	for (int last = 0; last <= 1; last++) {
		for (int at = 0; !error && at < size; at += (int)strlen(names + at) + 1) {
			if (is_access_list(names + at) == last)
				error = copy_one(copier, calls, from, to, names + at);
		}
	}
	return error;
}

bool bd_may_have_xattrs(struct bd_copier *copier, int fd)
{
	const int size = BD_DO(copier, flistxattr, fd, 0, 0);

	return size && !is_passed_over(size);
}

int bd_copy_xattrs(struct bd_copier *copier, int from, int to)
{
	const struct xattr_calls calls = { SYS_flistxattr, SYS_fgetxattr, SYS_fsetxattr };

	return copy_all(copier, calls, from, to);
}

int bd_copy_link_xattrs(struct bd_copier *copier, struct bd_place from, struct bd_place to)
{
	const struct xattr_calls calls = { SYS_llistxattr, SYS_lgetxattr, SYS_lsetxattr };
	char from_path[PATH_MAX], to_path[PATH_MAX];

	(void)snprintf(from_path, sizeof(from_path), THROUGH_PROC, from.dir_fd, from.path);
	(void)snprintf(to_path, sizeof(to_path), THROUGH_PROC, to.dir_fd, to.path);

	const int error = copy_all(copier, calls, (uintptr_t)from_path, (uintptr_t)to_path);

	return error == -ENOENT ? 0 : error;
}

int bd_copy_times(struct bd_copier *copier, const struct stat *status, struct bd_place to)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };

	return BD_DO(copier, utimensat, to.dir_fd, (uintptr_t)to.path, (uintptr_t)times,
		     to.path ? AT_SYMLINK_NOFOLLOW : 0);
}
