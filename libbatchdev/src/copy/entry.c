// SPDX-License-Identifier: MIT

#include "entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "attributes.h"
#include "base/clock.h"
#include "file.h"

/* Someone else must have made a temporary name in the same nanosecond. */
#define MOST_TRIES 8

/* Makes the entry's twin under this name. -EEXIST if that is taken. */
typedef int maker(struct bd_copier *copier, const struct bd_entry *entry, struct bd_place to);

static int make_copy(struct bd_copier *copier, const struct bd_entry *entry, struct bd_place to)
{
	struct bd_source source;
	int error = bd_source_open(copier, entry->from, entry->follows ? 0 : O_NOFOLLOW, &source);

	if (error)
		return error;
	error = bd_copy_to_new(copier, &source, to);
	bd_close(source.fd);
	return error;
}

static int make_link(struct bd_copier *copier, const struct bd_entry *entry, struct bd_place to)
{
	const int error =
		BD_DO(copier, linkat, entry->from.dir_fd, (uintptr_t)entry->from.path, to.dir_fd,
		      (uintptr_t)to.path, entry->follows ? AT_SYMLINK_FOLLOW : 0);
	/* EPERM is for another user's file, and for a file system that has no links. */
	const bool cannot_link = error == -EXDEV || error == -EMLINK || error == -EPERM ||
				 error == -EOPNOTSUPP || error == -ENOSYS;

	return cannot_link ? make_copy(copier, entry, to) : error;
}

static int replace(struct bd_copier *copier, const struct bd_entry *entry, maker *make)
{
	char name[sizeof(".tmp0123456789abcdef")];
	const struct bd_place temporary = { entry->to.dir_fd, name };
	int error = -EEXIST;

	for (int tries = 0; error == -EEXIST && tries < MOST_TRIES; tries++) {
		(void)snprintf(name, sizeof(name), ".tmp%016" PRIx64, (uint64_t)bd_clock_now());
		error = make(copier, entry, temporary);
	}
	if (error == -EEXIST)
		return error;
	if (!error)
		error = BD_DO(copier, renameat2, temporary.dir_fd, (uintptr_t)name,
			      entry->to.dir_fd, (uintptr_t)entry->to.path, 0);
	if (error)
		bd_syscall3(SYS_unlinkat, temporary.dir_fd, (long)name, 0);
	return error;
}

static int make_or_replace(struct bd_copier *copier, const struct bd_entry *entry, maker *make)
{
	struct stat source, old;
	int error = make(copier, entry, entry->to);

	if (error != -EEXIST)
		return error;
	error = bd_copier_stat(copier, entry->from, &source, 0);
	if (error)
		return error;
	/* A link that leads nowhere is just replaced. */
	if (!bd_copier_stat(copier, entry->to, &old, 0)) {
		if (bd_is_same(bd_identity_of(&source), &old))
			return make == make_link ? 0 : -EINVAL;
		error = bd_refusal_of(old.st_mode);
	}
	return error ? error : replace(copier, entry, make);
}

int bd_entry_copy(struct bd_copier *copier, const struct bd_entry *entry)
{
	return make_or_replace(copier, entry, make_copy);
}

int bd_entry_link(struct bd_copier *copier, const struct bd_entry *entry)
{
	return make_or_replace(copier, entry, make_link);
}

int bd_entry_copy_symlink(struct bd_copier *copier, const struct bd_entry *entry)
{
	const struct bd_place from = entry->from, to = entry->to;
	struct stat status;
	int error = bd_copier_stat(copier, from, &status, AT_SYMLINK_NOFOLLOW);
	const int length = error ? error
				 : BD_DO(copier, readlinkat, from.dir_fd, (uintptr_t)from.path,
					 (uintptr_t)copier->buffer, BD_COPY_BUFFER - 1);

	if (length < 0)
		return length;
	copier->buffer[length] = '\0';
	error = BD_DO(copier, symlinkat, (uintptr_t)copier->buffer, to.dir_fd, (uintptr_t)to.path);
	if (!error)
		error = bd_copy_link_xattrs(copier, from, to);
	return error ? error : bd_copy_times(copier, &status, to);
}
