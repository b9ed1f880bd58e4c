// SPDX-License-Identifier: MIT
/* Compare a backend with direct calls: differential BACKEND [SCENARIO] */

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "transcript.h"

#define CALL_NUMBERS 512

static struct scenario *scenarios;
static bool succeeded[CALL_NUMBERS], failed[CALL_NUMBERS];
static long step_count;

void scenario_register(struct scenario *scenario)
{
	scenario->next = scenarios;
	scenarios = scenario;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

/* Each play has the same directory name, so that paths can be compared. */
static bool play(struct transcript *transcript, const struct scenario *scenario,
		 enum batchdev_backend backend)
{
	int status;

	transcript->length = transcript->surprises = 0;
	MUST(mkdir("play", 0777));

	const pid_t child = MUST(fork());

	if (!child) {
		MUST(chdir("play"));
		MUST(close_range(STDERR_FILENO + 1, ~0U, 0));
		transcript_record(transcript, scenario, backend);
		_exit(0);
	}
	MUST(waitpid(child, &status, 0));
	MUST(nftw("play", remove_entry, 16, FTW_DEPTH | FTW_PHYS));
	if (status)
		printf("%s: the %s play ended with status %#x\n", scenario->name,
		       backend ? "batched" : "direct", status);
	return !status && !(transcript->surprises && getenv("BATCHDEV_GUEST"));
}

static bool agree(const struct transcript *direct, const struct transcript *batched)
{
	for (size_t i = 0; i < direct->length && i < batched->length; i++) {
		const struct line *line = &direct->lines[i];

		if (line->value != batched->lines[i].value) {
			printf("%s:%d: %s is %ld when direct and %ld when batched (line %zu)\n",
			       line->file, line->number, line->what, line->value,
			       batched->lines[i].value, i);
			return false;
		}
	}
	return direct->length == batched->length;
}

static void count_calls(const struct transcript *transcript)
{
	for (size_t i = 0; i < transcript->length; i++) {
		const struct line *line = &transcript->lines[i];

		if (line->nr == NOT_A_CALL)
			continue;
		step_count++;
		if (line->value != -ENOSYS && line->nr < CALL_NUMBERS)
			(line->value < 0 ? failed : succeeded)[line->nr] = true;
	}
}

static void print_counts(void)
{
	int either = 0, both = 0;

	for (int nr = 0; nr < CALL_NUMBERS; nr++) {
		either += succeeded[nr] || failed[nr];
		both += succeeded[nr] && failed[nr];
	}
	printf("%ld steps, %d different calls, %d of them in both success and failure\n",
	       step_count, either, both);
}

static enum batchdev_backend backend_named(const char *name)
{
	for (int backend = BATCHDEV_BACKEND_RING; backend <= BATCHDEV_BACKEND_EMULATOR; backend++) {
		if (!strcmp(name, batchdev_backend_name(backend)))
			return backend;
	}
	FAIL("no such backend: %s", name);
}

/* It runs in the current directory. A sweep runs only if it is named. */
int main(int argc, char **argv)
{
	if (argc < 2)
		FAIL("usage: %s BACKEND [SCENARIO]", argv[0]);

	const enum batchdev_backend backend = backend_named(argv[1]);
	struct transcript *plays = MUST(mmap(NULL, 2 * sizeof(*plays), PROT_READ | PROT_WRITE,
					     MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	int played = 0, failures = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	umask(022);
	for (const struct scenario *scenario = scenarios; scenario; scenario = scenario->next) {
		if (argc > 2 ? strcmp(argv[2], scenario->name) != 0 : scenario->sweeps)
			continue;

		const bool passed = play(&plays[0], scenario, BATCHDEV_BACKEND_DEFAULT) &&
				    play(&plays[1], scenario, backend) &&
				    agree(&plays[0], &plays[1]);

		if (!passed)
			printf("FAILED %s\n", scenario->name);
		else
			count_calls(&plays[1]);
		failures += !passed;
		played++;
	}
	CHECK(played);
	print_counts();
	return failures > 0;
}
