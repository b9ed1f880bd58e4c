// SPDX-License-Identifier: MIT

#include "top.h"

#include <stdlib.h>

#include "directory.h"
#include "tree/directory.h"

/* Trade *fd for the directory of this name in it, or for an error. */
static void step(struct bd_copier *copier, int *fd, const char *name)
{
	const int next = bd_copier_open(copier, (struct bd_place){ *fd, name }, BD_OPEN_PLACE, 0);

	bd_close(*fd);
	*fd = next;
}

static bool is_excluded(const struct bd_pattern *exclude, const char *name)
{
	return exclude && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
	       bd_patterns_match(exclude, name);
}

/* 1 if the child's name in this directory is left out, 0 if not, or an error. */
static int excludes_child(struct bd_copier *copier, int parent, struct bd_identity child,
			  const struct bd_pattern *exclude)
{
	const int fd = bd_copier_open(copier, (struct bd_place){ parent, "." }, O_RDONLY, 0);
	int size = fd, found = 0;

	while (!found && size >= 0 &&
	       (size = BD_DO(copier, getdents64, fd, (uintptr_t)copier->buffer, BD_COPY_BUFFER)) >
		       0) {
		const struct bd_dirent *entry;
		struct stat status;

		for (int at = 0; !found && at < size; at += entry->size) {
			entry = (const void *)(copier->buffer + at);
			found = is_excluded(exclude, entry->name) &&
				!bd_copier_stat(copier, (struct bd_place){ fd, entry->name },
						&status, AT_SYMLINK_NOFOLLOW) &&
				bd_is_same(child, &status);
		}
	}
	if (fd >= 0)
		bd_close(fd);
	return size < 0 && size != -EACCES ? size : found;
}

/* As bd_is_within(), but 0 too if a name on the way down is left out. */
static int is_reached(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer,
		      const struct bd_pattern *exclude)
{
	struct bd_identity below = { 0 };
	struct stat status;
	int fd = bd_copier_open(copier, directory, BD_OPEN_PLACE, 0);

	for (bool is_first = true; fd >= 0; step(copier, &fd, ".."), is_first = false) {
		int end = bd_copier_fstat(copier, fd, &status);

		if (!end && exclude && !is_first)
			end = excludes_child(copier, fd, below, exclude);
		/* The root is its own parent. */
		if (end || bd_is_same(outer, &status) || bd_is_same(below, &status)) {
			bd_close(fd);
			return end < 0 ? end : !end && bd_is_same(outer, &status);
		}
		below = bd_identity_of(&status);
	}
	/* No traversal could come down through a directory that may not be searched. */
	return fd == -EACCES ? 0 : fd;
}

int bd_is_within(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer)
{
	return is_reached(copier, directory, outer, NULL);
}

static int check_unreached(struct bd_copier *copier, const struct bd_top *top, int fd)
{
	const struct bd_place place = { fd, "." };
	int reached = top->may_be_within ? 0 : bd_is_within(copier, place, top->source);

	if (reached > 0 && top->exclude)
		reached = is_reached(copier, place, top->source, top->exclude);
	return reached > 0 ? -EINVAL : reached;
}

/* Whether one of these names is left out, and none after it leads back up. */
static bool excludes_any(const struct bd_top *top, const char *names)
{
	bool found = false;

	for (size_t length; *(names += strspn(names, "/")); names += length) {
		char name[NAME_MAX + 1] = "";

		length = strcspn(names, "/");
		memcpy(name, names, bd_min(length, NAME_MAX));
		found = (found && strcmp(name, "..") != 0) || is_excluded(top->exclude, name);
	}
	return found;
}

/* rest is the path from this name on. Returns 1 if it made the directory, and 0 if that was there.
 */
static int make_missing(struct bd_copier *copier, const struct bd_top *top, struct bd_place place,
			const char *rest, bool is_last)
{
	struct stat status;
	int error = bd_copier_stat(copier, place, &status, AT_SYMLINK_NOFOLLOW);

	if (error != -ENOENT)
		return error;
	error = excludes_any(top, rest) ? 0 : check_unreached(copier, top, place.dir_fd);
	if (!error)
		error = is_last ? bd_make_directory(copier, top->from, place)
				: BD_DO(copier, mkdirat, place.dir_fd, (uintptr_t)place.path,
					BD_RWX_BITS);
	if (error)
		return error == -EEXIST ? 0 : error;
	return 1;
}

static int make_each(struct bd_copier *copier, struct bd_top *top, int fd, char *names)
{
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest), *next; name && fd >= 0; name = next) {
		do
			next = strtok_r(NULL, "/", &rest);
		while (next && !strcmp(next, "."));

		const int made = make_missing(copier, top, (struct bd_place){ fd, name },
					      top->to.path + (name - names), !next);

		if (made < 0) {
			bd_close(fd);
			return made;
		}
		top->is_new |= made && !next;
		step(copier, &fd, name);
		if (!next && (fd == -ENOTDIR || fd == -ENOENT))
			return -EEXIST;
	}
	return fd;
}

static int identify_source(struct bd_copier *copier, struct bd_top *top)
{
	const int fd = bd_copier_open(copier, top->from, O_RDONLY | O_DIRECTORY, 0);
	struct stat status;

	if (fd < 0)
		return fd;

	const int error = bd_copier_fstat(copier, fd, &status);

	bd_close(fd);
	top->source = bd_identity_of(&status);
	return error;
}

int bd_top_make(struct bd_copier *copier, struct bd_top *top)
{
	int error = identify_source(copier, top);

	if (error || !*top->to.path)
		return error ? error : -ENOENT;

	const struct bd_place start = { top->to.dir_fd, *top->to.path == '/' ? "/" : "." };
	char *names = strdup(top->to.path);
	int fd = names ? bd_copier_open(copier, start, BD_OPEN_PLACE, 0) : -ENOMEM;

	if (fd >= 0)
		fd = make_each(copier, top, fd, names);
	free(names);
	if (fd < 0 || top->is_new)
		return fd;
	error = top->may_exist ? check_unreached(copier, top, fd) : -EEXIST;
	if (error)
		bd_close(fd);
	return error ? error : fd;
}
