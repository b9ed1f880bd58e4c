// SPDX-License-Identifier: MIT

#include "commands.h"

#include <getopt.h>
#include <string.h>

#include "du_list.h"
#include "output.h"

static int count_path(void *context, char *path)
{
	struct bd_du_run *run = context;

	/* As GNU prints them, several slashes at the end are one. */
	for (size_t end = strlen(path); end > 2 && !strcmp(path + end - 2, "//");)
		path[--end] = '\0';
	if (bd_du_excludes(&run->settings, path))
		return 0;

	const int error = bd_du_list(run, path);

	bd_flush();
	return error;
}

static int count_paths(struct bd_du_run *run, const char *command, char **paths, int count)
{
	const char *list = run->settings.paths_from;
	char working_directory[] = ".";

	bd_du_run_begin(run, count > 1 || list);

	int error = list    ? bd_du_read_lines(list, '\0', count_path, run)
		    : count ? 0
			    : count_path(run, working_directory);

	for (int i = 0; !error && i < count; i++)
		error = count_path(run, paths[i]);
	if (error && list && error != -ECANCELED) {
		bd_complain(command, list, strerror(-error));
		return 1;
	}
	if (error)
		return bd_explain_ending(command, error);
	if (run->settings.prints_total)
		bd_du_print(&run->settings, run->total, "total");
	return run->has_failed;
}

int bd_du_command(int count, char **words)
{
	struct bd_du_run run = { 0 };
	int status = bd_du_parse(&run.settings, count, words);

	if (status == BD_GO_ON)
		status = count_paths(&run, words[0], words + optind, count - optind);
	bd_inode_set_destroy(&run.du.counted);
	bd_du_forget(&run.settings);
	return status;
}
