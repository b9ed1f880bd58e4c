// SPDX-License-Identifier: MIT

#include "commands.h"

#include <batchdev/sync.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"
#include "pattern/patterns.h"
#include "sync/explain.h"

#define COMMAND "batchdev sync"

static const char help[] =
	"usage: batchdev sync [OPTION]... SRC DST\n"
	"\n"
	"Mirror the directory SRC. With a final slash on SRC, DST becomes like it.\n"
	"With none, the directory of SRC's name in DST does.\n"
	"\n"
	"  -n, --dry-run          list the changes, and make none\n"
	"  -v, --verbose          list each change\n"
	"      --delete           after copying, delete what SRC lacks\n"
	"      --allow-empty      do that even if SRC is empty\n"
	"      --exclude=PATTERN  neither copy nor delete what matches\n"
	"      --gitignore        nor what git would ignore\n"
	"  -c, --checksum         compare contents, not times\n"
	"  -x, --one-file-system  enter no other file system\n";

enum {
	OPTION_DELETE = BD_FIRST_OWN_OPTION,
	OPTION_ALLOW_EMPTY,
	OPTION_EXCLUDE,
	OPTION_GITIGNORE
};

struct run {
	struct batchdev_sync_settings settings;
	struct batchdev_filter filter;
	/* There is room for two for each word. */
	const char **patterns;
	size_t pattern_count;
	/* For each word: NULL, or a pattern to free. */
	char **made;
	const char *source;
	/* NULL, or the directory in DST that has its name. */
	char *inside;
	int first_failure;
};

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
	caught = number;
}

static int list_change(void *context, const char *path, enum batchdev_change change)
{
	(void)context;
	bd_print("%-6s ", change == BATCHDEV_CHANGE_COPY     ? "copy"
			  : change == BATCHDEV_CHANGE_UPDATE ? "update"
							     : "delete");
	bd_print_quoted(path);
	bd_print("\n");
	return 0;
}

static int complain(void *context, const char *path, int error)
{
	struct run *run = context;
	const bool is_top = !strcmp(path, run->source);

	bd_complain(COMMAND, path, bd_sync_explain(error, is_top));
	if (is_top && error == -ENODATA)
		bd_complain(COMMAND, NULL, "if that is meant, add --allow-empty");
	if (!run->first_failure)
		run->first_failure = error;
	return 0;
}

static int show_progress(void *context, uint64_t entries, uint64_t bytes)
{
	(void)context;
	bd_flush();
	bd_show_progress("%'" PRIu64 " entries, %'" PRIu64 " MiB copied", entries, bytes >> 20);
	return 0;
}

static int take_option(struct run *run, int option)
{
	switch (option) {
	case 'n':
		run->settings.flags |= BATCHDEV_SYNC_DRY_RUN;
		/* fall through */
	case 'v':
		run->settings.on_change = list_change;
		return BD_GO_ON;
	case 'c':
		run->settings.flags |= BATCHDEV_SYNC_CHECKSUM;
		return BD_GO_ON;
	case 'x':
		run->filter.flags |= BATCHDEV_WALK_ONE_FILE_SYSTEM;
		return BD_GO_ON;
	case OPTION_DELETE:
		run->settings.flags |= BATCHDEV_SYNC_DELETE;
		return BD_GO_ON;
	case OPTION_ALLOW_EMPTY:
		run->settings.flags |= BATCHDEV_SYNC_ALLOW_EMPTY;
		return BD_GO_ON;
	case OPTION_GITIGNORE:
		run->filter.flags |= BATCHDEV_WALK_GITIGNORE;
		return BD_GO_ON;
	case OPTION_EXCLUDE:
		run->filter.exclude = run->patterns;
		run->patterns[run->pattern_count++] = optarg;
		if (!bd_pattern_fault(optarg))
			return BD_GO_ON;
		return bd_refuse_usage(COMMAND, optarg, bd_pattern_fault(optarg));
	default:
		return bd_answer_common_option(option, COMMAND, help);
	}
}

static int parse(struct run *run, int count, char **words)
{
	static const struct option options[] = {
		{ "dry-run", no_argument, NULL, 'n' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "checksum", no_argument, NULL, 'c' },
		{ "one-file-system", no_argument, NULL, 'x' },
		{ "delete", no_argument, NULL, OPTION_DELETE },
		{ "allow-empty", no_argument, NULL, OPTION_ALLOW_EMPTY },
		{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
		{ "gitignore", no_argument, NULL, OPTION_GITIGNORE },
		BD_COMMON_OPTIONS,
		{ 0 },
	};
	int status = BD_GO_ON, option;

	while (status == BD_GO_ON &&
	       (option = getopt_long(count, words, "nvcx", options, NULL)) != -1)
		status = take_option(run, option);
	if (status != BD_GO_ON || (count - optind == 2 && *words[optind] && *words[optind + 1]))
		return status;
	return bd_refuse_usage(COMMAND, NULL, "a source and a destination are needed");
}

static bool is_link(const char *path)
{
	struct stat status;

	return !lstat(path, &status) && S_ISLNK(status.st_mode);
}

/*
 * A pattern that protects less than it would in rsync could cost files. There, one with an inner
 * slash matches at any depth, and each may begin with the name that the source goes by, if any.
 */
static bool widen_patterns(struct run *run, const char *name)
{
	const size_t given = run->pattern_count;

	for (size_t index = 0; index < given; index++) {
		const bool is_anchored = *run->patterns[index] == '/';
		const char *pattern = run->patterns[index] + is_anchored;
		const char *rest = strchr(pattern, '/');

		if (!rest || !rest[1])
			continue;

		char *made = NULL;

		if (asprintf(&made, "**/%s", pattern) < 0)
			return false;
		run->made[index] = made;

		char *first = made + strlen("**/");

		first[rest - pattern] = '\0';
		if (name && !fnmatch(first, name, 0) && !bd_pattern_fault(rest))
			run->patterns[run->pattern_count++] = rest;
		first[rest - pattern] = '/';
		if (!is_anchored)
			run->patterns[index] = made;
	}
	return true;
}

/* As in rsync, a source that ends in a name of its own goes into the destination by that name. */
static int place_inside(struct run *run, const char *destination)
{
	const char *slash = strrchr(run->source, '/'), *name = slash ? slash + 1 : run->source;
	const bool has_slash = destination[strlen(destination) - 1] == '/';
	const bool has_name = *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;

	if (!widen_patterns(run, has_name ? name : NULL))
		return bd_explain_ending(COMMAND, -ENOMEM);
	if (!has_name)
		return BD_GO_ON;
	if (asprintf(&run->inside, "%s%s%s", destination, has_slash ? "" : "/", name) < 0) {
		run->inside = NULL;
		return bd_explain_ending(COMMAND, -ENOMEM);
	}
	if (is_link(run->source))
		bd_complain(COMMAND, run->source,
			    "Is a link; add a slash to mirror what it leads to");
	else if (is_link(run->inside))
		bd_complain(COMMAND, run->inside, "Is a link, and is not written through");
	else
		return BD_GO_ON;
	return 1;
}

/* The file in hand is taken away first. A second signal does not wait for that. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t index = 0; index < sizeof(numbers) / sizeof(*numbers); index++) {
		if (!sigaction(numbers[index], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(numbers[index], &action, NULL);
	}
}

static int mirror(struct run *run, const char *destination)
{
	struct batchdev_tree_progress progress = { .show = show_progress };
	const struct batchdev_options options = { .interrupt = &caught,
						  .progress = isatty(STDERR_FILENO) ? &progress
										    : NULL };

	catch_signals();

	const int result =
		batchdev_sync(AT_FDCWD, run->source, destination, &run->settings, NULL, &options);

	/* A shell ends a loop only for a command that the signal has killed. */
	if (caught) {
		(void)bd_end_output(0);
		(void)raise(caught);
	}
	if (result != run->first_failure)
		return bd_explain_ending(COMMAND, result);
	return result != 0;
}

int bd_sync_command(int count, char **words)
{
	struct run run = { { &run.filter, .on_failure = complain, .context = &run },
			   .patterns = (const char **)calloc(2 * (size_t)count, sizeof(char *)),
			   .made = (char **)calloc(count, sizeof(char *)) };
	int status = run.patterns && run.made ? parse(&run, count, words)
					      : bd_explain_ending(COMMAND, -ENOMEM);

	if (status == BD_GO_ON) {
		run.source = words[optind];
		status = place_inside(&run, words[optind + 1]);
	}
	if (status == BD_GO_ON)
		status = mirror(&run, run.inside ? run.inside : words[optind + 1]);
	for (int index = 0; run.made && index < count; index++)
		free(run.made[index]);
	free((void *)run.made);
	free(run.inside);
	free((void *)run.patterns);
	return status;
}
