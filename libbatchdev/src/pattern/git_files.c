// SPDX-License-Identifier: MIT

#include "git_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/syscall.h"

static bool bears_on_git(const char *variable)
{
	return !getauxval(AT_SECURE) &&
	       (!strncmp(variable, "GIT_", 4) || !strncmp(variable, "HOME=", 5) ||
		!strncmp(variable, "XDG_CONFIG_HOME=", 16));
}

char **bd_git_copy_environment(void)
{
	size_t count = 0, size = 0;

	for (char **variable = environ; variable && *variable; variable++) {
		if (bears_on_git(*variable)) {
			count++;
			size += strlen(*variable) + 1;
		}
	}

	char **copy = calloc(1, (count + 1) * sizeof(*copy) + size), **next = copy;

	if (!copy)
		return NULL;

	char *text = (char *)(copy + count + 1);

	for (char **variable = environ; next < copy + count && *variable; variable++) {
		if (bears_on_git(*variable) && strlen(*variable) < size) {
			size -= strlen(*variable) + 1;
			text = stpcpy(*next++ = text, *variable) + 1;
		}
	}
	return copy;
}

const char *bd_git_getenv(const struct bd_git_files *files, const char *name)
{
	const size_t length = strlen(name);

	for (char *const *variable = files->environment; *variable; variable++) {
		if (!strncmp(*variable, name, length) && (*variable)[length] == '=')
			return *variable + length + 1;
	}
	return NULL;
}

void bd_git_fail(struct bd_git_files *files, int error, const char *path)
{
	if (files->error || !error)
		return;
	files->failed_path = strdup(path);
	files->error = files->failed_path ? error : -ENOMEM;
}

char *bd_git_join(struct bd_git_files *files, const char *directory, const char *path)
{
	char *joined;

	if (!directory || !path)
		return NULL;
	if (*path == '/')
		directory = "";

	const bool needs_slash = *directory && directory[strlen(directory) - 1] != '/';

	if (asprintf(&joined, "%s%s%s", directory, needs_slash ? "/" : "", path) >= 0)
		return joined;
	bd_git_fail(files, -ENOMEM, "");
	return NULL;
}

char *bd_git_real_path(struct bd_git_files *files, const char *path)
{
	char directory[sizeof("/proc/thread-self/fd/2147483647")];

	sprintf(directory, "/proc/thread-self/fd/%d", files->dir_fd);

	char *joined = bd_git_join(files, directory, path);
	char *real = joined ? realpath(joined, NULL) : NULL;

	/* What is absent is no failure, unless that is /proc. */
	if (joined && !real && errno != ENOENT)
		bd_git_fail(files, -errno, path);
	else if (joined && !real && *path != '/' && access(directory, F_OK))
		bd_git_fail(files, -ENOTSUP, directory);
	free(joined);
	return real;
}

/* More than the stat promised is asked for, so that one read usually shows the end. */
static long read_whole(int fd, char **text, size_t expected)
{
	size_t size = 0, capacity = 0;

	while (size <= BD_GIT_MAX_FILE) {
		if (!BD_ARRAY_FIT(*text, (size > expected ? size : expected) + 1, capacity))
			return -ENOMEM;

		const long got =
			bd_syscall3(SYS_read, fd, (long)(*text + size), capacity - size - 1);

		if (got < 0)
			return got;
		size += got;
		(*text)[size] = '\0';
		if (!got || size == expected)
			return size;
	}
	return -EFBIG;
}

static long read_regular(int dir_fd, const char *path, int flags, char **text)
{
	const bool follows = !(flags & BD_GIT_NO_FOLLOW);
	struct stat status;
	long result;

	if (fstatat(dir_fd, path, &status, follows ? 0 : AT_SYMLINK_NOFOLLOW)) {
		const bool is_absent = errno == ENOENT || errno == ENOTDIR ||
				       (errno == EACCES && flags & BD_GIT_IF_REACHABLE);

		return is_absent ? 0 : -errno;
	}
	if (!S_ISREG(status.st_mode))
		return 0;
	if (status.st_size > BD_GIT_MAX_FILE)
		return -EFBIG;

	/* It may have become a FIFO since. */
	const int how = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (follows ? 0 : O_NOFOLLOW);
	const int fd = bd_syscall3(SYS_openat, dir_fd, (long)path, how);

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	result = read_whole(fd, text, status.st_size);
	bd_close(fd);
	return result;
}

char *bd_git_read(struct bd_git_files *files, const char *directory, const char *path, int flags,
		  size_t *size)
{
	char *joined = files->error ? NULL : bd_git_join(files, directory, path), *text = NULL;
	const long result = joined ? read_regular(files->dir_fd, joined, flags, &text) : 0;

	if (result < 0) {
		bd_git_fail(files, result, joined);
		free(text);
		text = NULL;
	} else if (size) {
		*size = result;
	}
	free(joined);
	return text;
}

size_t bd_git_bom_length(const char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
}
