// SPDX-License-Identifier: MIT
/* Clocks, sleeps and timers. */

#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/timex.h>

#include "differential.h"

#define NO_CLOCK 1000
#define DAY 86400

static const struct timespec millisecond = { .tv_nsec = 1000000 }, malformed = { .tv_nsec = -1 };
static const struct itimerspec daily = { .it_interval.tv_sec = DAY, .it_value.tv_sec = DAY };

static long nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return nanoseconds(time);
}

static bool is_today(long seconds)
{
	return seconds > time(NULL) - DAY && seconds < time(NULL) + DAY;
}

SCENARIO(clocks, .observe = NULL)
{
	struct timex query = { 0 };
	long start = now();

	VARIES(clock_gettime, CLOCK_MONOTONIC, &out);
	HOLDS(start <= nanoseconds(OUT(struct timespec)) &&
	      nanoseconds(OUT(struct timespec)) <= now());
	FAILS(EINVAL, clock_gettime, NO_CLOCK, &out);
	OK(clock_getres, CLOCK_MONOTONIC, &out);
	FAILS(EINVAL, clock_getres, NO_CLOCK, &out);
	VARIES(gettimeofday, &out, NULL);
	HOLDS(is_today(OUT(struct timeval).tv_sec));
	FAILS(EFAULT, gettimeofday, NO_MEMORY, NULL);
	VARIES(times, &out);
	FAILS(EFAULT, times, NO_MEMORY);
	VARIES(adjtimex, &query);
	HOLDS(is_today(query.time.tv_sec));
	FAILS(EFAULT, adjtimex, NO_MEMORY);

	start = now();
	OK(nanosleep, &millisecond, &out);
	FAILS(EINVAL, nanosleep, &malformed, &out);
	OK(clock_nanosleep, CLOCK_MONOTONIC, 0, &millisecond, &out);
	FAILS(EINVAL, clock_nanosleep, NO_CLOCK, 0, &millisecond, &out);
	HOLDS(now() - start >= 2 * nanoseconds(millisecond));
}

SCENARIO(timers, .observe = NULL)
{
	const struct itimerval interval = { .it_interval.tv_sec = DAY, .it_value.tv_sec = DAY };
	const struct itimerval never = { 0 };
	const struct sigevent silent = { .sigev_notify = SIGEV_NONE };
	int id = -1;

	OK(setitimer, ITIMER_REAL, &interval, &out);
	FAILS(EINVAL, setitimer, NO_CLOCK, &interval, &out);
	VARIES(getitimer, ITIMER_REAL, &out);
	HOLDS(OUT(struct itimerval).it_interval.tv_sec == DAY);
	FAILS(EINVAL, getitimer, NO_CLOCK, &out);
	VARIES(setitimer, ITIMER_REAL, &never, &out);
	HOLDS(OUT(struct itimerval).it_value.tv_sec > DAY / 2);

	OK(timer_create, CLOCK_MONOTONIC, &silent, &id);
	FAILS(EINVAL, timer_create, NO_CLOCK, &silent, &out);
	OK(timer_settime, id, 0, &daily, &out);
	FAILS(EINVAL, timer_settime, id, 0, NULL, &out);
	VARIES(timer_gettime, id, &out);
	HOLDS(OUT(struct itimerspec).it_interval.tv_sec == DAY);
	OK(timer_getoverrun, id);
	OK(timer_delete, id);
	FAILS(EINVAL, timer_gettime, id, &out);
	FAILS(EINVAL, timer_getoverrun, id);
	FAILS(EINVAL, timer_delete, id);
}

SCENARIO(timer_descriptors, .observe = NULL)
{
	const struct itimerspec soon = { .it_value = millisecond };
	const long fd = OK(timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC);

	FAILS(EINVAL, timerfd_create, NO_CLOCK, 0);
	OK(timerfd_settime, fd, 0, &soon, &out);
	FAILS(EINVAL, timerfd_settime, fd, NO_FLAGS, &soon, &out);
	OK(read, fd, &out, sizeof(out));
	OK(timerfd_gettime, fd, &out);
	FAILS(EBADF, timerfd_gettime, NO_FD, &out);
}
