// SPDX-License-Identifier: MIT

#include "times.h"

#include "base/clock.h"
#include "copy/file.h"

#define COARSEST (BD_COARSEST_STEP * BD_SECOND)
/* The longest tick of the clock that stamps files. */
#define TICK (10 * BD_MILLISECOND)

static int64_t within_coarsest(struct timespec time)
{
	return (time.tv_sec & 1) * BD_SECOND + time.tv_nsec;
}

/* The coarsest step that the time is a multiple of. */
static int64_t step_of(struct timespec time)
{
	int64_t step = 1;

	if (!within_coarsest(time))
		return COARSEST;
	while (step < BD_SECOND && time.tv_nsec % (10 * step) == 0)
		step *= 10;
	return step;
}

/* Give the current directory the last nanosecond of a coarsest step, and see what is lost. */
static int64_t measure_step(struct bd_sync_worker *worker)
{
	struct bd_copier *copier = &worker->copier;
	const struct bd_place place = { worker->cursor.fd, NULL };
	struct stat before, after;

	if (worker->time_step && worker->time_device == worker->cursor.status.st_dev)
		return worker->time_step;
	if (bd_copier_fstat(copier, place.dir_fd, &before))
		return 1;
	after = before;
	after.st_mtim = (struct timespec){ before.st_mtim.tv_sec | 1, BD_SECOND - 1 };
	if (bd_copy_times(copier, &after, place, 0))
		return 1;

	const int error = bd_copier_fstat(copier, place.dir_fd, &after);

	(void)bd_copy_times(copier, &before, place, 0);
	if (error)
		return 1;
	worker->time_device = before.st_dev;
	worker->time_step = COARSEST - within_coarsest(after.st_mtim);
	return worker->time_step;
}

bool bd_sync_has_time(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	const struct timespec wanted = pair->source.status.st_mtim,
			      found = pair->old.status.st_mtim;

	if (wanted.tv_sec >> 1 != found.tv_sec >> 1)
		return false;

	const int64_t lost = within_coarsest(wanted) - within_coarsest(found);

	if (lost <= 0 || lost >= step_of(found))
		return !lost;
	/*
	 * It is rounded down, by the file system or by a program such as tar. No program can round
	 * a ctime, and two of those are hardly both multiples of a microsecond by chance.
	 */
	const int64_t shown = (int64_t)bd_min(step_of(pair->old.status.st_ctim),
					      step_of(worker->cursor.status.st_ctim));

	if (shown > lost && shown >= BD_MICROSECOND && lost < BD_SECOND)
		return true;
	return lost < (bd_sync_is_dry(worker) ? shown : measure_step(worker));
}

void bd_sync_await_next_step(struct bd_sync_worker *worker, const struct stat *source)
{
	const struct timespec written = source->st_mtim;
	const bool is_coarse = !written.tv_nsec && !source->st_ctim.tv_nsec;
	struct timespec now;

	while (!worker->copier.error && !clock_gettime(CLOCK_REALTIME_COARSE, &now) &&
	       written.tv_sec >= now.tv_sec - BD_COARSEST_STEP &&
	       written.tv_sec <= now.tv_sec + 1) {
		const int64_t age =
			(now.tv_sec - written.tv_sec) * BD_SECOND + now.tv_nsec - written.tv_nsec;
		const int64_t step = is_coarse ? COARSEST : measure_step(worker);
		const int64_t left = step - within_coarsest(written) % step - age;
		const struct timespec pause =
			bd_clock_timespec(left > TICK ? TICK : BD_MILLISECOND);

		/* A time in the future is from some other clock. */
		if (left <= 0 || age < -2 * TICK)
			return;
		(void)BD_DO(&worker->copier, nanosleep, (uintptr_t)&pause, 0);
	}
}
