// SPDX-License-Identifier: MIT

#include "commands.h"

#include <getopt.h>
#include <locale.h>
#include <stdio.h>

#include "output.h"
#include "prefetch/launch.h"
#include "run_prefetcher.h"

/* As with env, so that they differ from the command's own. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static const char help[] =
	"usage: batchdev run [-v] [--path DIR]... [--] COMMAND [ARGUMENT]...\n"
	"\n"
	"Run a command unchanged, and fetch into the kernel's caches what it will want next.\n"
	"\n"
	"  -v, --verbose  afterwards, say what was fetched and how much of it was used\n"
	"  --path DIR     fetch all of DIR, for a command that can't be followed\n";

static void complain(const char *name, const char *subject, int error)
{
	setlocale(LC_ALL, "");
	bd_complain(name, subject, strerror(error));
}

/* An installation has it beside bin/, and the Python package beside its copy of the command. */
static char *find_library(void)
{
	static const char *const places[] = { "../lib/batchdev/preload.so", "preload.so" };
	static char path[PATH_MAX + 32];
	char *library = NULL;
	const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
	char *slash = length > 0 ? memrchr(path, '/', length) : NULL;

	for (size_t i = 0; slash && !library && i < sizeof(places) / sizeof(places[0]); i++) {
		strcpy(slash + 1, places[i]);
		library = realpath(path, NULL);
	}
	return library;
}

static const char *obstacle_to(const char *library, const char *command)
{
	static char found[PATH_MAX];

	if (!library)
		return "preload.so is not installed";
	/* LD_PRELOAD has no way to quote these. */
	if (strpbrk(library, " :$"))
		return "batchdev is installed under a path with a space, a colon or a dollar sign";
	if (!bd_can_preload(library, bd_find_program(command, found)))
		return "it is locked, or built for another processor or with AddressSanitizer";
	return NULL;
}

/* Last in the list, as another library there may need to be first. */
static void preload(const char *library, const char *ring)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char *list;

	if (setenv(BD_RING_VARIABLE, ring, true) || strstr(others, library) ||
	    asprintf(&list, "%s%s%s", others, *others ? ":" : "", library) < 0)
		return;
	setenv("LD_PRELOAD", list, true);
	free(list);
}

static int become(const char *name, struct bd_run_settings *settings, char **command)
{
	char *library = find_library(), ring[BD_RING_NAME_SIZE];

	settings->obstacle = obstacle_to(library, *command);

	const int error = bd_start_prefetcher(settings, ring);

	if (error && settings->is_verbose)
		(void)fprintf(stderr, "%s: nothing can be fetched: %s\n", name,
			      error == -ECHILD	 ? "the command is process 1"
			      : error == -EAGAIN ? "the limit on processes is too near"
						 : strerror(-error));
	if (!error && !settings->obstacle)
		preload(library, ring);
	free(library);
	execvp(*command, command);

	const int failure = errno;

	if (!error)
		bd_silence_prefetcher();
	complain(name, *command, failure);
	return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int add_tree(const char *name, char **tree, const char *path)
{
	struct stat status;
	int error = ENAMETOOLONG;

	if (!(*tree = realpath(path, NULL)) || stat(*tree, &status))
		error = errno;
	else if (!S_ISDIR(status.st_mode))
		error = ENOTDIR;
	else if (strlen(*tree) < BD_HINT_PATH)
		return 0;
	complain(name, path, error);
	return EXIT_OWN_FAILURE;
}

int bd_run_command(int count, char **words)
{
	static const struct option options[] = { BD_COMMON_OPTIONS,
						 { "verbose", no_argument, NULL, 'v' },
						 { "path", required_argument, NULL,
						   BD_FIRST_OWN_OPTION },
						 { 0 } };
	char *trees[count], **tree = trees;
	struct bd_run_settings settings = { .trees = trees };

	for (int option; (option = getopt_long(count, words, "+hv", options, NULL)) != -1;) {
		if (option == 'v')
			settings.is_verbose = true;
		else if (option != BD_FIRST_OWN_OPTION)
			return bd_answer_common_option(option == 'h' ? BD_OPTION_HELP : option,
						       words[0], help)
				       ? EXIT_OWN_FAILURE
				       : 0;
		else if (add_tree(words[0], tree++, optarg))
			return EXIT_OWN_FAILURE;
	}
	*tree = NULL;
	if (optind < count)
		return become(words[0], &settings, words + optind);
	bd_refuse_usage(words[0], NULL, "a command is needed");
	return EXIT_OWN_FAILURE;
}
