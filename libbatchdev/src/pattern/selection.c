// SPDX-License-Identifier: MIT

#include "selection.h"

#include <errno.h>
#include <stdlib.h>

#include "patterns.h"

void bd_selection_free(struct bd_selection *selection)
{
	if (!selection)
		return;
	bd_scope_put(selection->include);
	bd_scope_put(selection->exclude);
	bd_scope_put(selection->gitignore.scope);
	free(selection->failed_path);
	free(selection);
}

static int drop_on_error(struct bd_selection **made, int error)
{
	if (error) {
		bd_selection_free(*made);
		*made = NULL;
	}
	return error;
}

int bd_selection_new(struct bd_selection **made, const char *const *include,
		     const char *const *exclude, bool has_gitignore)
{
	*made = NULL;
	if (!include && !exclude && !has_gitignore)
		return 0;
	if (!(*made = calloc(1, sizeof(**made))))
		return -ENOMEM;
	(*made)->has_gitignore = has_gitignore;
	return drop_on_error(made, bd_patterns_compile(&(*made)->include, include)
					   ?: bd_patterns_compile(&(*made)->exclude, exclude));
}

int bd_selection_below(struct bd_selection **made, const struct bd_selection *parent,
		       const char *name)
{
	struct bd_selection *child = *made = parent ? malloc(sizeof(*child)) : NULL;
	int error = 0;

	if (!child)
		return parent ? -ENOMEM : 0;
	*child = *parent;
	child->failed_path = NULL;

	struct bd_scope **scopes[] = { &child->include, &child->exclude, &child->gitignore.scope };

	for (size_t index = 0; index < sizeof(scopes) / sizeof(scopes[0]); index++) {
		bd_scope_get(*scopes[index]);
		if (name && !error)
			error = bd_scope_descend(scopes[index], name);
	}
	return drop_on_error(made, error);
}

int bd_selection_read(struct bd_selection *selection, int dir_fd, const char *top, unsigned int has,
		      char *const *environment)
{
	struct bd_git_files files = { .dir_fd = dir_fd, .environment = environment };

	if (!selection || !selection->has_gitignore)
		return 0;
	if (top)
		bd_gitignore_start(&selection->gitignore, &files, top);
	else
		bd_gitignore_read(&selection->gitignore, &files, has);
	selection->failed_path = files.failed_path;
	return files.error;
}

unsigned int bd_selection_match(const struct bd_selection *selection, const char *name,
				bool is_directory)
{
	unsigned int result = BD_GIVES | (is_directory ? BD_ENTERS : 0);

	if (selection && selection->include) {
		const unsigned int found = bd_scope_match(selection->include, name, is_directory);

		result &= (found & BD_MATCHES ? BD_GIVES : 0) |
			  (found & BD_MAY_MATCH_BELOW ? BD_ENTERS : 0);
	}
	if (!selection || !result)
		return result;
	if (bd_scope_match(selection->exclude, name, is_directory) & BD_MATCHES ||
	    (selection->has_gitignore &&
	     bd_gitignore_matches(&selection->gitignore, name, is_directory)))
		return 0;
	return result;
}
