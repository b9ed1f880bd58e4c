/* SPDX-License-Identifier: MIT */
/*
 * A scenario is a list of system calls. It is played twice, each time by a new process in an empty
 * directory: once with direct calls and once with each call in a batch. The two transcripts, which
 * hold each call's result, what it wrote to `out`, and what the observer saw after it, must agree.
 *
 * A step also names its outcome, so that two plays can't agree by failing alike. That is enforced
 * in guests only, as a host's kernel, file system and privileges may be anything.
 */
#ifndef DIFFERENTIAL_H
#define DIFFERENTIAL_H

#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "support/arch.h"
#include "support/check.h"

#define PAGE ((long)getpagesize())
#define NOBODY 65534
#define NO_FD 99
#define NO_PID 0x7fff0001
#define NO_MEMORY 8
#define NO_FLAGS 0x7f000000

/* For a call's output. It is filled with a pattern before each step. */
extern union output {
	char bytes[1024];
	int ints[2];
	long longs[2];
} out;

#define OUT(type) (*(type *)&out)

struct scenario {
	const char *name;
	void (*play)(void);
	/* Looks, with direct calls and SEE(), at what the last step may have changed. */
	void (*observe)(void);
	/* It tries every number, so it runs only in guests, and only if it is named. */
	bool sweeps;
	struct scenario *next;
};

void scenario_register(struct scenario *scenario);

#define SCENARIO(title, ...)                                                       \
	static void play_##title(void);                                            \
	static __attribute__((constructor)) void register_##title(void)            \
	{                                                                          \
		static struct scenario it = { #title, play_##title, __VA_ARGS__ }; \
		scenario_register(&it);                                            \
	}                                                                          \
	static void play_##title(void)

/* Outcomes, besides an errno. */
enum {
	SAME_SUCCESS = 0,
	VARYING_SUCCESS = -1,
	ANY_OUTCOME = -2,
};

long step(const char *file, int line, int outcome, long nr, const long *args);
void see(const char *file, int line, const char *what, long value, bool must_hold);
long digest(const void *bytes, size_t size);

/* The backend of this play, or BATCHDEV_BACKEND_DEFAULT if its calls are direct. */
extern enum batchdev_backend play_backend;
long call_in_batch(long nr, const long *args);

#define SIX(none, a, b, c, d, e, f, ...) \
	(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define STEP(outcome, nr, ...)                \
	step(__FILE__, __LINE__, outcome, nr, \
	     (const long[]){ SIX(0 __VA_OPT__(, ) __VA_ARGS__, 0, 0, 0, 0, 0, 0) })

/* It succeeds, with the same value and output each time. */
#define OK(name, ...) STEP(SAME_SUCCESS, SYS_##name __VA_OPT__(, ) __VA_ARGS__)
/* It succeeds, and gives a time, an address or an id. */
#define VARIES(name, ...) STEP(VARYING_SUCCESS, SYS_##name __VA_OPT__(, ) __VA_ARGS__)
#define FAILS(error, name, ...) STEP(error, SYS_##name __VA_OPT__(, ) __VA_ARGS__)
/* The outcome depends on the kernel, but not on batching. */
#define EITHER(name, ...) STEP(ANY_OUTCOME, SYS_##name __VA_OPT__(, ) __VA_ARGS__)

#define SEE(value) see(__FILE__, __LINE__, #value, (long)(value), false)
#define HOLDS(condition) see(__FILE__, __LINE__, #condition, !!(condition), true)

/* observers.c */
void observe_descriptors(void);
/* The files named f, g, d and l, and the descriptors. */
void observe_files(void);
/* Make the file f, holding the ten digits, and return a descriptor at its start. */
int make_file(void);
/* Whether `out` holds what lstat() says of this name. */
bool is_status_of(const char *name);
/* When f was last modified. */
long modified(void);

/* directories.c: the steps of a listing by getdents64, or by its forerunner. */
void list_directory_by(long nr);

/* signals.c: until stop_interrupting(), every blocking call ends with EINTR. */
void start_interrupting(void);
void stop_interrupting(void);

#endif
