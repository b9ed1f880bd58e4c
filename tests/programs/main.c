// SPDX-License-Identifier: MIT
/* Compare every backend with the model: programs COUNT [SEED [FIRST_TRIAL]] */

#include <inttypes.h>
#include <stdio.h>

#include "program.h"
#include "support/random.h"
#include "support/fdinfo.h"

static uint64_t random_state;

uint32_t draw(uint32_t limit)
{
	return random_below(&random_state, limit);
}

int main(int argc, char **argv)
{
	const struct seeded_run run = seeded_run_of(argc, argv, "PROGRAMS [SEED [FIRST_TRIAL]]");
	const bool in_guest = getenv("BATCHDEV_GUEST");

	printf("seed %" PRIu64 ", on %s\n", run.seed,
	       in_guest ? "all three backends" : "the emulator");
	fflush(stdout);
	trials_start(in_guest, true);
	for (uint64_t trial = run.first; totals.programs < run.amount; trial++) {
		random_state = random_stream(run.seed, trial);

		const char *differs = trial_run();

		if (differs)
			FAIL("seed %" PRIu64 ", trial %" PRIu64 ", %s", run.seed, trial, differs);
	}
	trials_finish();

	const struct fdinfo driver = fdinfo_of_library();

	printf("%" PRIu64 " programs, %" PRIu64 " long, %" PRIu64 " ops, %" PRIu64 " runs, %" PRIu64
	       " abandoned, %" PRIu64 " queued, %" PRIu64 " on workers, %" PRIu64
	       " calls, %ld in the driver, %ld handed back\n",
	       totals.programs, totals.long_programs, totals.ops, totals.runs, totals.abandoned,
	       totals.queued, totals.on_workers, totals.calls, driver.calls, driver.handbacks);
	CHECK_EQ(driver.declines, 0);
	return 0;
}
