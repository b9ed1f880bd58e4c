// SPDX-License-Identifier: MIT

#include "top.h"

#include <stdlib.h>

/* Trade *fd for the directory of this name in it, or for an error. */
static void step(struct bd_copier *copier, int *fd, const char *name)
{
	const int next = bd_copier_open(copier, (struct bd_place){ *fd, name }, BD_OPEN_PLACE, 0);

	bd_close(*fd);
	*fd = next;
}

int bd_is_within(struct bd_copier *copier, struct bd_place directory, struct bd_identity outer)
{
	struct bd_identity below = { 0 };
	struct stat status;
	int fd = bd_copier_open(copier, directory, BD_OPEN_PLACE, 0);

	for (; fd >= 0; step(copier, &fd, "..")) {
		const int error = bd_copier_fstat(copier, fd, &status);

		/* The root is its own parent. */
		if (error || bd_is_same(outer, &status) || bd_is_same(below, &status)) {
			bd_close(fd);
			return error ? error : bd_is_same(outer, &status);
		}
		below = bd_identity_of(&status);
	}
	/* No traversal could come down through a directory that may not be searched. */
	return fd == -EACCES ? 0 : fd;
}

static int check_outside(struct bd_copier *copier, struct bd_place place, struct bd_identity source)
{
	const int within = bd_is_within(copier, place, source);

	return within > 0 ? -EINVAL : within;
}

/* Returns 1 if it made the directory, and 0 if the name was taken. */
static int make_missing(struct bd_copier *copier, struct bd_place place, mode_t mode,
			struct bd_identity source)
{
	struct stat status;
	int error = bd_copier_stat(copier, place, &status, AT_SYMLINK_NOFOLLOW);

	if (error != -ENOENT)
		return error;
	error = check_outside(copier, (struct bd_place){ place.dir_fd, "." }, source);
	if (!error)
		error = BD_DO(copier, mkdirat, place.dir_fd, (uintptr_t)place.path, mode);
	if (error)
		return error == -EEXIST ? 0 : error;
	return 1;
}

static int make_each(struct bd_copier *copier, int fd, char *names, struct bd_identity source,
		     bool *is_new)
{
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest), *next; name && fd >= 0; name = next) {
		next = strtok_r(NULL, "/", &rest);

		const int made = make_missing(copier, (struct bd_place){ fd, name },
					      next ? BD_RWX_BITS : S_IRWXU, source);

		if (made < 0) {
			bd_close(fd);
			return made;
		}
		*is_new = made || (*is_new && !strcmp(name, "."));
		step(copier, &fd, name);
		if (!next && (fd == -ENOTDIR || fd == -ENOENT))
			return -EEXIST;
	}
	return fd;
}

int bd_top_make(struct bd_copier *copier, struct bd_place top, struct bd_identity source,
		bool may_exist)
{
	if (!*top.path)
		return -ENOENT;

	const struct bd_place start = { top.dir_fd, *top.path == '/' ? "/" : "." };
	char *names = strdup(top.path);
	bool is_new = false;
	int fd = names ? bd_copier_open(copier, start, BD_OPEN_PLACE, 0) : -ENOMEM;

	if (fd >= 0)
		fd = make_each(copier, fd, names, source, &is_new);
	free(names);
	if (fd < 0 || is_new)
		return fd;

	const int error =
		may_exist ? check_outside(copier, (struct bd_place){ fd, "." }, source) : -EEXIST;

	if (error)
		bd_close(fd);
	return error ? error : fd;
}
