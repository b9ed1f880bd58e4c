/* SPDX-License-Identifier: MIT */
/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

#include "support/check.h"

static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

/* A number below the limit, or 0 if that is 0. */
static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
	return (random_next(state) >> 32) * limit >> 32;
}

/* The state of one of a seed's many streams, so that each can be replayed alone. */
static inline uint64_t random_stream(uint64_t seed, uint64_t stream)
{
	uint64_t state = random_next(&seed) + stream;

	return random_next(&state);
}

/* The command line of a seeded program: how much to do, the seed, and the first stream. */
struct seeded_run {
	uint64_t amount, seed, first;
};

/* With no seed given, it draws one. */
static inline struct seeded_run seeded_run_of(int argc, char **argv, const char *usage)
{
	uint64_t numbers[3] = { 0 };
	bool valid = argc >= 2 && argc <= 4;

	MUST(getrandom(&numbers[1], sizeof(uint32_t), 0));
	for (int i = 1; valid && i < argc; i++) {
		char *end;

		numbers[i - 1] = strtoull(argv[i], &end, 10);
		valid = *argv[i] >= '0' && *argv[i] <= '9' && !*end;
	}
	if (!valid)
		FAIL("usage: %s %s", argv[0], usage);
	return (struct seeded_run){ numbers[0], numbers[1], numbers[2] };
}

#endif
