// SPDX-License-Identifier: MIT
/* Playing a scenario, and writing down all that it does. */

#include "transcript.h"

#include <batchdev/batch.h>
#include <stdio.h>

#include "support/fdinfo.h"

#define PATTERN 0x5a

union output out;
enum batchdev_backend play_backend;

static struct transcript *transcript;
static const struct scenario *playing;
static struct batchdev_batch *batch;
static long steps, interrupted_steps;
/* While the observer looks, the step whose effects those are. */
static const struct line *observed_step;

long digest(const void *bytes, size_t size)
{
	uint64_t hash = size;

	for (const unsigned char *byte = bytes; size--; byte++)
		hash = hash * 1099511628211 + *byte;
	return (long)hash;
}

static const struct line *write_down(struct line line)
{
	CHECK(transcript->length < MOST_LINES);
	transcript->lines[transcript->length] = line;
	return &transcript->lines[transcript->length++];
}

static void surprise(const char *file, int line, const char *what, long value)
{
	printf("%s:%d: unexpected %s: %ld\n", file, line, what, value);
	transcript->surprises++;
}

void see(const char *file, int line, const char *what, long value, bool must_hold)
{
	if (observed_step) {
		file = observed_step->file;
		line = observed_step->number;
	}
	write_down((struct line){ file, line, what, NOT_A_CALL, value });
	if (must_hold && !value)
		surprise(file, line, what, value);
}

long call_in_batch(long nr, const long *args)
{
	const struct batchdev_options options = { .backend = play_backend };
	struct batchdev_arg arguments[BATCHDEV_MAX_ARGS];

	for (int i = 0; i < BATCHDEV_MAX_ARGS; i++)
		arguments[i] = batchdev_int(args[i]);
	batchdev_clear(batch);
	batchdev_syscall(batch, nr, arguments, BATCHDEV_MAX_ARGS);
	CHECK_EQ(batchdev_run(batch, &options), 0);

	const long result = batchdev_get_result(batch, 0);

	CHECK_EQ(batchdev_get_status(batch, 0),
		 result < 0 ? BATCHDEV_STATUS_FAILED : BATCHDEV_STATUS_OK);
	return result;
}

long step(const char *file, int line, int outcome, long nr, const long *args)
{
	memset(&out, PATTERN, sizeof(out));

	const long untouched = digest(&out, sizeof(out));
	const long result = play_backend ? call_in_batch(nr, args)
					 : OR_ERRNO(syscall(nr, args[0], args[1], args[2], args[3],
							    args[4], args[5]));
	const long output = digest(&out, sizeof(out));
	const bool varies = outcome < 0 && result >= 0;

	steps++;
	interrupted_steps += result == -EINTR;
	if (outcome > 0 ? result != -outcome : outcome != ANY_OUTCOME && result < 0)
		surprise(file, line, "result", result);
	observed_step = write_down((struct line){ file, line, "result", nr, varies ? 0 : result });
	see(file, line, "output", varies ? output != untouched : output, false);
	if (playing->observe)
		playing->observe();
	observed_step = NULL;
	return result;
}

/* The driver does not count a call that a signal cut short, since the library records it. */
static void check_that_the_driver_ran_them(const struct fdinfo *before)
{
	const struct fdinfo after = fdinfo_of_library();
	const long calls = after.calls - before->calls;

	CHECK_LE(calls, steps);
	CHECK_GE(calls, steps - interrupted_steps);
	CHECK_EQ(after.handbacks + after.declines, 0);
}

void transcript_record(struct transcript *into, const struct scenario *scenario,
		       enum batchdev_backend backend)
{
	const bool on_driver =
		backend == BATCHDEV_BACKEND_RING || backend == BATCHDEV_BACKEND_WRITE;

	transcript = into;
	playing = scenario;
	play_backend = backend;
	batch = batchdev_new();
	CHECK(batch);
	/* The library opens the device now, before a scenario gives up the right to. */
	if (backend)
		call_in_batch(SYS_getpid, (const long[BATCHDEV_MAX_ARGS]){ 0 });

	const struct fdinfo before = fdinfo_of_library();

	scenario->play();
	if (on_driver && !scenario->sweeps)
		check_that_the_driver_ran_them(&before);
}
