/* SPDX-License-Identifier: MIT */
/*
 * What the command and the preloaded library both ask when a program starts. Only calls that the
 * loader makes too are used, so a seccomp filter that lets the program start allows them.
 */
#ifndef BD_PREFETCH_LAUNCH_H
#define BD_PREFETCH_LAUNCH_H

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/syscall.h"

/* "FILTERS:INODE:PATH": bd_count_filters() at the start, and the file that holds the ring. */
#define BD_RING_VARIABLE "BATCHDEV_RUN"

static inline bool bd_stat(const char *path, struct stat *status)
{
	return !bd_syscall6(SYS_newfstatat, AT_FDCWD, (long)path, (long)status, 0, 0, 0);
}

static inline long bd_read_start(const char *path, void *data, size_t size)
{
	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fd;

	const long length = bd_syscall3(SYS_read, fd, (long)data, (long)size);

	bd_syscall3(SYS_close, fd, 0, 0);
	return length;
}

/* It grows when a seccomp filter is added, though before Linux 5.9 only with the first. */
static inline long bd_count_filters(void)
{
	char status[8192];
	const long length = bd_read_start("/proc/self/status", status, sizeof(status) - 1);
	long count = 0;

	status[length < 0 ? 0 : length] = '\0';
	for (const char *line = status;
	     (line = strstr(line + 1, "\nSeccomp")) && strchr(line, ':');)
		count += atol(strchr(line, ':') + 1);
	return count;
}

static inline bool bd_is_program(const char *path)
{
	struct stat status = { 0 };

	return bd_stat(path, &status) && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

/* Where execvp() would find it, as near as matters. NULL if nowhere. */
static inline const char *bd_find_program(const char *name, char found[PATH_MAX])
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return name;
	for (;; directory++) {
		const size_t length = strcspn(directory, ":");

		if (length + strlen(name) + 2 <= PATH_MAX) {
			strcpy(stpcpy(mempcpy(found, directory, length), length ? "/" : ""), name);
			if (bd_is_program(found))
				return found;
		}
		if (!*(directory += length))
			return NULL;
	}
}

/*
 * The loader complains aloud of a library that it can't read, as after a chroot or a change of
 * user, and of one for another processor. The program may be NULL.
 */
static inline bool bd_can_preload(const char *library, const char *program)
{
	Elf64_Ehdr ours, theirs;

	/* This goes by the real user, whose rights the program will have. */
	if (access(library, R_OK) || bd_read_start(library, &ours, sizeof(ours)) != sizeof(ours))
		return false;
	return !program || !bd_is_program(program) ||
	       bd_read_start(program, &theirs, sizeof(theirs)) != sizeof(theirs) ||
	       memcmp(theirs.e_ident, ELFMAG, SELFMAG) != 0 ||
	       (theirs.e_ident[EI_CLASS] == ours.e_ident[EI_CLASS] &&
		theirs.e_machine == ours.e_machine);
}

#endif
