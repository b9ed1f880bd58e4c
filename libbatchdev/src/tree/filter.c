// SPDX-License-Identifier: MIT

#include "filter.h"

#include <batchdev/scan.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/syscall.h"

static bool is_valid(const struct batchdev_filter *given, bool is_search)
{
	const uint32_t flags = BATCHDEV_WALK_ONE_FILE_SYSTEM | BATCHDEV_WALK_GITIGNORE |
			       (is_search ? BATCHDEV_SCAN_STAT : 0);

	return !(given->flags & ~flags) &&
	       (is_search || !(given->include || given->max_depth || given->types)) &&
	       !(given->reserved[0] | given->reserved[1] | given->reserved[2] | given->reserved[3]);
}

int bd_filter_init(struct bd_filter *filter, const struct batchdev_filter *given, bool is_search)
{
	static const struct batchdev_filter none;

	given = given ? given : &none;
	*filter = (struct bd_filter){
		.max_depth = given->max_depth ? given->max_depth : SIZE_MAX,
		.types = given->types ? given->types : BD_EVERY_TYPE,
		.one_file_system = given->flags & BATCHDEV_WALK_ONE_FILE_SYSTEM,
	};
	if (!is_valid(given, is_search))
		return -EINVAL;

	const bool has_gitignore = given->flags & BATCHDEV_WALK_GITIGNORE;

	if (has_gitignore && !(filter->environment = bd_git_copy_environment()))
		return -ENOMEM;
	return bd_selection_new(&filter->selection, given->include, given->exclude, has_gitignore);
}

void bd_filter_destroy(struct bd_filter *filter)
{
	bd_selection_free(filter->selection);
	free(filter->environment);
	*filter = (struct bd_filter){ 0 };
}

static unsigned int git_files_in(const struct bd_directory *directory)
{
	const struct bd_entries *entries = directory->entries;
	unsigned int has = 0;

	if (!directory->read_to_end)
		return BD_HAS_DOT_GIT | BD_HAS_GITIGNORE;
	for (size_t index = 0; index < entries->count; index++) {
		const char *name = entries->names[index];

		if (name[0] == '.' && name[1] == 'g')
			has |= !strcmp(name, ".git")	     ? BD_HAS_DOT_GIT
			       : !strcmp(name, ".gitignore") ? BD_HAS_GITIGNORE
							     : 0;
	}
	return has;
}

int bd_filter_enter(const struct bd_filter *filter, struct bd_directory *directory, const char *top)
{
	const struct bd_directory *parent = directory->parent;

	while (parent->is_stand_in)
		parent = parent->parent;
	bd_selection_free(directory->selection);

	const int error = bd_selection_below(&directory->selection,
					     top ? filter->selection : parent->selection,
					     top ? NULL : directory->name);

	if (error || !filter->environment)
		return error;
	return bd_selection_read(directory->selection, directory->fd, top, git_files_in(directory),
				 filter->environment);
}

/* Trade *fd for that of a directory in it, or for an error, and read the rules there. */
static int read_next(const struct bd_filter *filter, struct bd_selection *selection, int *fd,
		     const char *name, const char *top)
{
	const int parent = *fd;

	*fd = bd_syscall3(SYS_openat, parent, (long)name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (!top)
		bd_close(parent);
	if (*fd < 0)
		return *fd == -ENOENT ? 0 : *fd;
	return bd_selection_read(selection, *fd, top, BD_HAS_DOT_GIT | BD_HAS_GITIGNORE,
				 filter->environment);
}

int bd_filter_reaches(const struct bd_filter *filter, int dir_fd, const char *top, const char *path)
{
	char *names = strdup(path), *rest = names;
	struct bd_selection *selection = NULL;
	int error = names ? bd_selection_below(&selection, filter->selection, NULL) : -ENOMEM;
	int fd = -ENOENT;
	bool is_reached = true;

	if (!error) {
		fd = dir_fd;
		error = read_next(filter, selection, &fd, top, top);
	}
	for (const char *name; !error && is_reached && (name = strsep(&rest, "/"));) {
		struct bd_selection *parent = selection;

		if (!*name || !strcmp(name, "."))
			continue;
		is_reached = bd_selection_match(parent, name, true) & BD_ENTERS;
		error = bd_selection_below(&selection, parent, name);
		bd_selection_free(parent);
		if (!error && is_reached && fd >= 0)
			error = read_next(filter, selection, &fd, name, NULL);
	}
	bd_close(fd);
	bd_selection_free(selection);
	free(names);
	return error ? error : is_reached;
}
