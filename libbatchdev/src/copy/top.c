// SPDX-License-Identifier: MIT

#include "top.h"

#include <stdio.h>
#include <stdlib.h>

#include "directory.h"

/* Trade *fd for the directory of this name in it, or for an error. */
static void step(struct bd_copier *copier, int *fd, const char *name)
{
	const int next = bd_copier_open(copier, (struct bd_place){ *fd, name }, BD_OPEN_PLACE, 0);

	bd_close(*fd);
	*fd = next;
}

/* Put the child's name in this directory before *path. 1 if that was found, 0 if not, or an error.
 */
static int prepend_name(struct bd_copier *copier, int parent, struct bd_identity child, char **path)
{
	const int fd = bd_copier_open(copier, (struct bd_place){ parent, "." }, O_RDONLY, 0);
	struct bd_entries entries = { 0 };
	int result = fd < 0 ? fd : bd_list_directory(copier, fd, &entries, SIZE_MAX);

	for (size_t index = 0; !result && index < entries.count; index++) {
		const char *name = entries.names[index];
		struct stat status;
		char *longer;

		if ((bd_entry_type(name) != DT_DIR && bd_entry_type(name) != DT_UNKNOWN) ||
		    bd_copier_stat(copier, (struct bd_place){ fd, name }, &status,
				   AT_SYMLINK_NOFOLLOW) ||
		    !bd_is_same(child, &status))
			continue;
		result = asprintf(&longer, "%s/%s", name, *path) < 0 ? -ENOMEM : 1;
		if (result > 0) {
			free(*path);
			*path = longer;
		}
	}
	bd_close(fd);
	bd_entries_destroy(&entries);
	return result == -EACCES ? 0 : result;
}

/* As bd_is_within(). Given a path, it puts the way down before that, or as much as is known. */
static int go_up_to(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer,
		    char **path)
{
	struct bd_identity below = { 0 };
	struct stat status;
	int fd = bd_copier_open(copier, directory, BD_OPEN_PLACE, 0);

	for (bool is_first = true; fd >= 0; step(copier, &fd, ".."), is_first = false) {
		int end = bd_copier_fstat(copier, fd, &status);

		if (!end && path && !is_first && (end = prepend_name(copier, fd, below, path)) == 0)
			**path = '\0';
		/* The root is its own parent. */
		if (end < 0 || bd_is_same(outer, &status) || bd_is_same(below, &status)) {
			bd_close(fd);
			return end < 0 ? end : bd_is_same(outer, &status);
		}
		below = bd_identity_of(&status);
	}
	/* No traversal could come down through a directory that may not be searched. */
	return fd == -EACCES ? 0 : fd;
}

int bd_is_within(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer)
{
	return go_up_to(copier, directory, outer, NULL);
}

static bool goes_up(const char *path)
{
	for (const char *dots = path; (dots = strstr(dots, "..")); dots++) {
		if ((dots == path || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
			return true;
	}
	return false;
}

int bd_top_check_unreached(struct bd_copier *copier, const struct bd_top *top,
			   struct bd_place place, struct bd_identity outer, const char *missing)
{
	int reached = top->may_be_within ? 0 : bd_is_within(copier, place, outer);

	if (reached > 0 && top->filter->selection) {
		char *path = strdup(goes_up(missing) ? "" : missing);

		reached = path ? go_up_to(copier, place, outer, &path) : -ENOMEM;
		if (reached > 0)
			reached = bd_filter_reaches(top->filter, top->from.dir_fd, top->from.path,
						    path);
		free(path);
	}
	return reached > 0 ? -EINVAL : reached;
}

/* rest is the path from this name on. Returns 1 if it made the directory, and 0 if that was there.
 */
static int make_missing(struct bd_copier *copier, struct bd_top *top, struct bd_place place,
			const char *rest, bool is_last)
{
	struct stat status;
	int error = bd_copier_stat(copier, place, &status, AT_SYMLINK_NOFOLLOW);

	if (error != -ENOENT)
		return error;
	error = bd_top_check_unreached(copier, top, (struct bd_place){ place.dir_fd, "." },
				       top->source, rest);
	if (!error && top->only_checks) {
		top->is_new = true;
		return -ENOENT;
	}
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
	error = top->may_exist ? bd_top_check_unreached(copier, top, (struct bd_place){ fd, "." },
							top->source, "")
			       : -EEXIST;
	if (error)
		bd_close(fd);
	return error ? error : fd;
}
