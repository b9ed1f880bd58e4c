/* SPDX-License-Identifier: MIT */
/* Clocks, digests, and helpers that exit on failure. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <err.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof(*(array)))

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline uint64_t digest_word(uint64_t digest, uint64_t word)
{
	digest = (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return digest ^ digest >> 32;
}

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);

/* Zeroed. */
void *allocate(size_t count, size_t size);

/* For libc's results, and for those that are a negative errno. */
long must(long result, const char *what);
long must_not_fail(long result, const char *what);

/* A short file's text, which is good until the next call. */
const char *read_text(const char *path);

/* The number after a label such as "Anonymous:" in a file, or 0 if it has none. */
long read_field(const char *path, const char *label);

#endif
