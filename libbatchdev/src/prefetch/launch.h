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
#define BD_PROC_START 512
#define BD_MOST_DESCRIPTORS 1024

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
	/* The stack may be small, and only a process's first thread comes here. */
	static char status[8192];
	const long length = bd_read_start("/proc/self/status", status, sizeof(status) - 1);
	long count = 0;

	status[length < 0 ? 0 : length] = '\0';
	for (const char *line = status;
	     (line = strstr(line + 1, "\nSeccomp")) && strchr(line, ':');)
		count += atol(strchr(line, ':') + 1);
	return count;
}

static inline bool bd_is_program(const char *path, struct stat *status)
{
	return bd_stat(path, status) && S_ISREG(status->st_mode) && status->st_mode & 0111;
}

/* Where execvp() would find it, as near as matters. NULL if nowhere. */
static inline const char *bd_find_program(const char *name, char found[PATH_MAX])
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat status = { 0 };

	if (strchr(name, '/'))
		return name;
	for (;; directory++) {
		const size_t length = strcspn(directory, ":");

		if (length + strlen(name) + 2 <= PATH_MAX) {
			strcpy(stpcpy(mempcpy(found, directory, length), length ? "/" : ""), name);
			if (bd_is_program(found, &status))
				return found;
		}
		if (!*(directory += length))
			return NULL;
	}
}

/* Returns the end of the name. Unlike sprintf(), it is safe in a signal handler. */
static inline char *bd_name_descriptor(char *name, const char *directory, unsigned int fd)
{
	char digits[12] = { 0 }, *first = digits + sizeof(digits) - 1;

	do
		*--first = (char)('0' + fd % 10);
	while (fd /= 10);
	return stpcpy(stpcpy(name, directory), first);
}

/* Where the start of a file of /proc has this word, or NULL. */
static inline const char *bd_find_word(const char *path, const char *word, char text[BD_PROC_START])
{
	const long length = bd_read_start(path, text, BD_PROC_START - 1);

	text[length < 0 ? 0 : length] = '\0';
	return strstr(text, word);
}

/* Closing a file drops this process's POSIX locks on it. Says yes if it can't tell quickly. */
static inline bool bd_may_have_locked(const struct stat *file)
{
	char text[BD_PROC_START], name[40];
	const char *size = bd_find_word("/proc/self/status", "\nFDSize:", text);
	const long count = size ? atol(size + strlen("\nFDSize:")) : LONG_MAX;
	struct stat other = { 0 };

	if (count > BD_MOST_DESCRIPTORS)
		return true;
	for (long fd = 0; fd < count; fd++) {
		bd_name_descriptor(name, "/proc/self/fdinfo/", fd);
		/* The status of just any descriptor could wait for a server. */
		if (bd_find_word(name, "\nlock:", text) &&
		    !bd_syscall6(SYS_newfstatat, fd, (long)"", (long)&other, AT_EMPTY_PATH, 0, 0) &&
		    other.st_ino == file->st_ino && other.st_dev == file->st_dev)
			return true;
	}
	return false;
}

/* Returns how many whole items there were. */
static inline size_t bd_read_items(long fd, void *items, size_t size, size_t count, uint64_t offset)
{
	const long length =
		bd_syscall6(SYS_pread64, fd, (long)items, (long)(size * count), (long)offset, 0, 0);

	return length < 0 ? 0 : length / size;
}

/* AddressSanitizer's library refuses to start unless it is the first. */
static inline bool bd_needs_sanitizer(long fd, const Elf64_Ehdr *header)
{
	Elf64_Phdr segments[16] = { 0 };
	Elf64_Dyn tags[64] = { 0 };
	const size_t count =
		bd_read_items(fd, segments, sizeof(*segments),
			      header->e_phnum < 16 ? header->e_phnum : 16, header->e_phoff);
	uint64_t address = 0;
	char name[32] = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_DYNAMIC)
			bd_read_items(fd, tags, sizeof(*tags), 63, segments[i].p_offset);
	}
	for (const Elf64_Dyn *tag = tags; tag->d_tag != DT_NULL; tag++) {
		if (tag->d_tag == DT_STRTAB || (tag == tags && tag->d_tag == DT_NEEDED))
			address += tag->d_un.d_val;
	}
	for (size_t i = 0; i < count; i++) {
		const uint64_t within = address - segments[i].p_vaddr;

		if (segments[i].p_type == PT_LOAD && within < segments[i].p_filesz)
			bd_read_items(fd, name, 1, sizeof(name) - 1, segments[i].p_offset + within);
	}
	return strstr(name, "libasan.") || strstr(name, "libclang_rt.asan");
}

/*
 * The loader complains aloud of a library that it can't read, as after a chroot or a change of
 * user, and of one for another processor. The program may be NULL.
 */
static inline bool bd_can_preload(const char *library, const char *program)
{
	Elf64_Ehdr ours = { 0 }, theirs = { 0 };
	struct stat status = { 0 };

	/* This goes by the real user, whose rights the program will have. */
	if (access(library, R_OK) || bd_read_start(library, &ours, sizeof(ours)) != sizeof(ours))
		return false;
	if (!program || !bd_is_program(program, &status))
		return true;
	if (bd_may_have_locked(&status))
		return false;

	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)program, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return true;

	const bool can = !bd_read_items(fd, &theirs, sizeof(theirs), 1, 0) ||
			 memcmp(theirs.e_ident, ELFMAG, SELFMAG) != 0 ||
			 (theirs.e_ident[EI_CLASS] == ours.e_ident[EI_CLASS] &&
			  theirs.e_machine == ours.e_machine && !bd_needs_sanitizer(fd, &theirs));

	bd_syscall3(SYS_close, fd, 0, 0);
	return can;
}

#endif
