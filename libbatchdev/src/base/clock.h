/* SPDX-License-Identifier: MIT */
/* The monotonic clock, in nanoseconds. */
#ifndef BD_CLOCK_H
#define BD_CLOCK_H

#include <stdint.h>
#include <time.h>

#define BD_MICROSECOND INT64_C(1000)
#define BD_MILLISECOND INT64_C(1000000)
#define BD_SECOND INT64_C(1000000000)

static inline int64_t bd_clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * BD_SECOND + now.tv_nsec;
}

static inline struct timespec bd_clock_timespec(int64_t time)
{
	return (struct timespec){ time / BD_SECOND, time % BD_SECOND };
}

#endif
