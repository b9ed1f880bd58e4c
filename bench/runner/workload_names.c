// SPDX-License-Identifier: MIT
/* Calls on single names in one directory, which is where the driver has short paths. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixtures.h"
#include "support.h"
#include "workload.h"

#define DIRECTORY "d000"
#define BUFFER_SIZE 1024

/* A run has one workload, so they share these. */
static struct unit {
	char name[PATH_SIZE];
	struct stat status;
	char buffer[BUFFER_SIZE];
} * all;
static int directory;
static struct step *planned;
static size_t steps_in_unit;

/* The names are those of the tree's files, but for the prefix: "l" for links to them. */
static void begin(struct step *steps, size_t units, const char *prefix, size_t count)
{
	directory = must(open(DIRECTORY, O_RDONLY | O_DIRECTORY), DIRECTORY);
	all = allocate(units, sizeof(*all));
	planned = steps;
	steps_in_unit = count;
	for (size_t unit = 0; unit < units; unit++)
		snprintf(all[unit].name, PATH_SIZE, "%s%02zu", prefix, unit % FILES_PER_DIRECTORY);
}

static void make_links(size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		if (symlinkat("f00", directory, all[unit].name) && errno != EEXIST)
			err(EXIT_FAILURE, "%s", all[unit].name);
	}
}

#define NAMED(nr, unit, ...) \
	STEP(nr, batchdev_int(directory), batchdev_ptr(all[unit].name), __VA_ARGS__)

static void plan_stats(struct step *steps, size_t units)
{
	for (size_t unit = 0; unit < units; unit++)
		steps[unit] = NAMED(SYS_newfstatat, unit, batchdev_ptr(&all[unit].status),
				    batchdev_int(0));
}

static void stat_missing_plan(struct step *steps, size_t units)
{
	begin(steps, units, "missing", 1);
	plan_stats(steps, units);
}

static void stat_in_cwd_plan(struct step *steps, size_t units)
{
	begin(steps, units, "f", 1);
	must(fchdir(directory), DIRECTORY);
	directory = AT_FDCWD;
	plan_stats(steps, units);
}

/* The short path declines this at the last moment, and the next at the first. */
static void stat_link_plan(struct step *steps, size_t units)
{
	begin(steps, units, "l", 1);
	make_links(units);
	plan_stats(steps, units);
}

static void stat_path_plan(struct step *steps, size_t units)
{
	begin(steps, units, "./f", 1);
	plan_stats(steps, units);
}

static void open_missing_plan(struct step *steps, size_t units)
{
	begin(steps, units, "missing", 1);
	for (size_t unit = 0; unit < units; unit++)
		steps[unit] = NAMED(SYS_openat, unit, batchdev_int(O_RDONLY));
}

static void access_plan(struct step *steps, size_t units)
{
	begin(steps, units, "f", 1);
	for (size_t unit = 0; unit < units; unit++)
		steps[unit] = NAMED(unit % 2 ? SYS_faccessat : SYS_faccessat2, unit,
				    batchdev_int(R_OK), batchdev_int(0));
}

static void readlink_plan(struct step *steps, size_t units)
{
	begin(steps, units, "l", 1);
	make_links(units);
	for (size_t unit = 0; unit < units; unit++)
		steps[unit] = NAMED(SYS_readlinkat, unit, batchdev_ptr(all[unit].buffer),
				    batchdev_int(BUFFER_SIZE));
}

#define CHAIN_STEPS 4

static void fstat_pread_plan(struct step *steps, size_t units)
{
	begin(steps, units, "f", CHAIN_STEPS);
	for (size_t unit = 0; unit < units; unit++, steps += CHAIN_STEPS) {
		const struct batchdev_arg fd = batchdev_ref(unit * CHAIN_STEPS);

		steps[0] = NAMED(SYS_openat, unit, batchdev_int(O_RDONLY | O_NOFOLLOW));
		steps[0].opaque = true;
		steps[1] = STEP(SYS_fstat, fd, batchdev_ptr(&all[unit].status));
		steps[2] = STEP(SYS_pread64, fd, batchdev_ptr(all[unit].buffer),
				batchdev_int(BUFFER_SIZE), batchdev_int(0));
		steps[3] = STEP(SYS_close, fd);
	}
}

static void call_steps(int64_t *results, size_t units)
{
	for (size_t index = 0; index < units * steps_in_unit; index++) {
		const struct batchdev_arg *args = planned[index].args;
		const size_t place = index % steps_in_unit;
		const long first = place ? results[index - place] : directory;

		results[index] = raw(syscall(planned[index].nr, first, args[1].value, args[2].value,
					     args[3].value));
	}
}

static uint64_t clean_up(const int64_t *results, size_t units)
{
	uint64_t digest = 0;

	(void)results;
	for (struct unit *unit = all; unit < all + units; unit++) {
		digest = digest_word(digest, unit->status.st_ino);
		digest = digest_bytes(digest, unit->buffer, strnlen(unit->buffer, PATH_SIZE));
		unit->status.st_ino = 0;
		unit->buffer[0] = '\0';
	}
	return digest;
}

#define WORKLOAD(title, count)                                           \
	const struct workload workload_##title = { .name = #title,       \
						   .steps = (count),     \
						   .plan = title##_plan, \
						   .direct = call_steps, \
						   .clean_up = clean_up }

WORKLOAD(stat_missing, 1);
WORKLOAD(open_missing, 1);
WORKLOAD(stat_in_cwd, 1);
WORKLOAD(stat_link, 1);
WORKLOAD(stat_path, 1);
WORKLOAD(access, 1);
WORKLOAD(readlink, 1);
WORKLOAD(fstat_pread, CHAIN_STEPS);
