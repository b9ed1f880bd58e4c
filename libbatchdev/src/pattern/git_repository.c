// SPDX-License-Identifier: MIT

#include "git_repository.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "git_config.h"

void bd_repository_free(struct bd_repository *repository)
{
	free(repository->work_tree);
	free(repository->git_directory);
	free(repository->common_directory);
	*repository = (struct bd_repository){ 0 };
}

/* What can't be reached is no part of a repository, as to git. Any other error is a failure. */
static bool look_up(struct bd_git_files *files, const char *path, struct stat *status)
{
	if (!fstatat(files->dir_fd, path, status, AT_SYMLINK_NOFOLLOW))
		return true;
	if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
		bd_git_fail(files, -errno, path);
	return false;
}

static bool has_entry(struct bd_git_files *files, const char *directory, const char *name)
{
	char *path = bd_git_join(files, directory, name);
	const bool exists = path && look_up(files, path, &(struct stat){ 0 });

	free(path);
	return exists;
}

/* The path in a file of one line, which starts with the label; or else the default. */
static char *read_path(struct bd_git_files *files, const char *directory, const char *name,
		       const char *label, const char *fallback)
{
	char *text = bd_git_read(files, directory, name, BD_GIT_IF_REACHABLE, NULL);
	const bool has_path = text && !strncmp(text, label, strlen(label));

	for (size_t end = has_path ? strlen(text) : 0; end && strchr("\r\n", text[end - 1]);)
		text[--end] = '\0';

	char *path = bd_git_join(files, directory, has_path ? text + strlen(label) : fallback);

	free(text);
	return path;
}

/* In a submodule or a linked worktree, .git is a file that says where the directory is. */
static struct bd_repository open_repository(struct bd_git_files *files, const char *work_tree,
					    const char *dot_git)
{
	struct bd_repository found = {
		.work_tree = bd_git_join(files, "", work_tree),
		.git_directory = read_path(files, work_tree, dot_git, "gitdir: ", dot_git),
	};

	if (has_entry(files, found.git_directory, "HEAD"))
		found.common_directory = read_path(files, found.git_directory, "commondir", "", "");
	if (!has_entry(files, found.common_directory, "objects") ||
	    !has_entry(files, found.common_directory, "refs"))
		bd_repository_free(&found);
	return found;
}

struct bd_repository bd_repository_at(struct bd_git_files *files, const char *directory)
{
	return open_repository(files, directory, ".git");
}

/* The variable's path, or else the fallback, with no links. NULL if it leads nowhere. */
static char *resolve(const struct bd_git_files *files, const char *variable, const char *fallback)
{
	const char *path = bd_git_getenv(files, variable) ?: fallback;

	return path ? realpath(path, NULL) : NULL;
}

static bool is_ceiling(struct bd_git_files *files, const char *directory)
{
	char *list = bd_git_join(files, "", bd_git_getenv(files, "GIT_CEILING_DIRECTORIES"));
	bool is_listed = false;

	for (char *rest = list, *path; !is_listed && (path = strsep(&rest, ":"));) {
		char *real = *path == '/' ? realpath(path, NULL) : NULL;

		is_listed = real && !strcmp(real, directory);
		free(real);
	}
	free(list);
	return is_listed;
}

/* Shorten the path to its parent's, and return whether git would look there. */
static bool go_up(struct bd_git_files *files, char *path)
{
	const char *across = bd_git_getenv(files, "GIT_DISCOVERY_ACROSS_FILESYSTEM") ?: "false";
	struct stat below, above;

	if (!path[1] || !look_up(files, path, &below))
		return false;

	char *slash = strrchr(path, '/');

	slash[slash == path] = '\0';
	return look_up(files, path, &above) &&
	       (above.st_dev == below.st_dev || bd_git_is_true(across)) && !is_ceiling(files, path);
}

/* The variables describe one work tree, so they do nothing to a path outside it. */
struct bd_repository bd_repository_find(struct bd_git_files *files, const char *real_path)
{
	char *git_directory = resolve(files, "GIT_DIR", NULL);
	char *work_tree = git_directory ? resolve(files, "GIT_WORK_TREE", ".") : NULL;
	char *path = bd_git_join(files, "", real_path);
	struct bd_repository found = { 0 };

	while (path) {
		const bool is_named = work_tree && !strcmp(path, work_tree);

		found = open_repository(files, path, is_named ? git_directory : ".git");
		if (found.work_tree || !go_up(files, path))
			break;
	}
	free(git_directory);
	free(work_tree);
	free(path);
	return found;
}
