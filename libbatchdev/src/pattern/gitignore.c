// SPDX-License-Identifier: MIT

#include "gitignore.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "git_config.h"
#include "git_repository.h"
#include "git_rules.h"

bool bd_gitignore_matches(const struct bd_gitignore *ignore, const char *name, bool is_directory)
{
	if (*name == '.' &&
	    (ignore->ignores_case ? bd_git_is_word(name, ".git") : !strcmp(name, ".git")))
		return true;
	return ignore->ignores_all ||
	       bd_scope_match(ignore->scope, name, is_directory) & BD_MATCHES;
}

static void add_file(struct bd_gitignore *ignore, struct bd_git_files *files, const char *directory,
		     const char *name, int flags)
{
	size_t size;
	char *path = bd_git_join(files, directory, name);
	char *text = bd_git_read(files, "", path, flags, &size);

	if (text && size)
		bd_git_fail(files,
			    bd_git_rules_add(&ignore->scope, text, size, ignore->ignores_case),
			    path);
	free(text);
	free(path);
}

/* The rules of an outer repository do not hold in this one. */
static void enter_repository(struct bd_gitignore *ignore, struct bd_git_files *files,
			     const struct bd_repository *repository)
{
	const struct bd_git_config config =
		bd_git_config_read(files, repository->git_directory, repository->common_directory);

	bd_scope_put(ignore->scope);
	*ignore = (struct bd_gitignore){ .ignores_case = config.ignores_case };
	add_file(ignore, files, repository->work_tree, config.excludes_file, BD_GIT_IF_REACHABLE);
	add_file(ignore, files, repository->common_directory, "info/exclude", 0);
	free(config.excludes_file);
}

void bd_gitignore_read(struct bd_gitignore *ignore, struct bd_git_files *files, unsigned int has)
{
	if (has & BD_HAS_DOT_GIT) {
		struct bd_repository repository = bd_repository_at(files, "");

		if (repository.work_tree)
			enter_repository(ignore, files, &repository);
		bd_repository_free(&repository);
	}
	if (has & BD_HAS_GITIGNORE)
		add_file(ignore, files, "", ".gitignore", BD_GIT_NO_FOLLOW);
}

/* Go down the path from its first `start` bytes, reading the rules of each directory on the way. */
static void descend(struct bd_gitignore *ignore, struct bd_git_files *files, char *path,
		    size_t start)
{
	for (char *name = path + start + (path[start] == '/'); *name && !ignore->ignores_all;) {
		char *end = strchrnul(name, '/');
		const char first = *name, last = *end;

		*name = '\0';
		add_file(ignore, files, path, ".gitignore", BD_GIT_NO_FOLLOW);
		*name = first;
		*end = '\0';
		ignore->ignores_all = bd_gitignore_matches(ignore, name, true);
		bd_git_fail(files, bd_scope_descend(&ignore->scope, name), "");
		*end = last;
		name = end + !!last;
	}
}

/* The path may be from another directory than the current one, but /proc may not be mounted. */
static char *real_path_of_top(struct bd_git_files *files, const char *path)
{
	struct stat named, held;

	if (!stat(path, &named) && !fstat(files->dir_fd, &held) && named.st_dev == held.st_dev &&
	    named.st_ino == held.st_ino) {
		char *real_path = realpath(path, NULL);

		if (real_path)
			return real_path;
	}
	return bd_git_real_path(files, "");
}

void bd_gitignore_start(struct bd_gitignore *ignore, struct bd_git_files *files, const char *path)
{
	struct bd_repository repository = { 0 };
	char *real_path = NULL;

	if (!bd_git_getenv(files, "GIT_DIR"))
		repository = bd_repository_at(files, "");
	if (!repository.work_tree && (real_path = real_path_of_top(files, path)))
		repository = bd_repository_find(files, real_path);
	if (repository.work_tree) {
		enter_repository(ignore, files, &repository);
		if (real_path)
			descend(ignore, files, real_path, strlen(repository.work_tree));
	}
	if (!ignore->ignores_all)
		bd_gitignore_read(ignore, files, BD_HAS_GITIGNORE);
	bd_repository_free(&repository);
	free(real_path);
}
