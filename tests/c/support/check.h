/* SPDX-License-Identifier: MIT */
/*
 * Named cases and their checks. A program with no main() of its own gets the runner:
 *
 *	CASE(getpid_is_ours, ON_BACKENDS)
 *	{
 *		CHECK_EQ(...);
 *	}
 *
 *	program			run every case
 *	program NAME[/VARIANT]...	run these
 *	program -		run those named on standard input, as cases.py does
 *
 * Each variant of a case runs in a forked child, in an empty directory, with BATCHDEV_BACKEND set.
 * Its process group is killed when it ends, or runs out of time, which CASE_SECONDS can set.
 * Variants that need the driver run only in a guest.
 */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <batchdev/backend.h>
#include <errno.h>
#include <string.h>

enum case_variant {
	ONCE = 1 << 0,
	ONCE_IN_GUEST = 1 << 1,
	ONCE_ON_DEBUG_KERNEL = 1 << 2,
	ON_WRITE = 1 << 3,
	ON_RING = 1 << 4,
	ON_EMULATOR = 1 << 5,
	ON_RING_WORKER = 1 << 6,
	ON_EMULATOR_WORKER = 1 << 7,
	ON_EMULATOR_IN_GUEST = 1 << 8,

	/* Not a variant. It leaves out a case that has no meaning there. */
	NOT_ON_ARM64 = 1 << 15,

	ON_PATHS = ON_WRITE | ON_RING,
	ON_BACKENDS = ON_PATHS | ON_EMULATOR,
	ON_BACKENDS_IN_GUEST = ON_PATHS | ON_EMULATOR_IN_GUEST,
	ON_WORKERS = ON_RING_WORKER | ON_EMULATOR_WORKER,
};

/* The running variant. The backend is BATCHDEV_BACKEND_AUTO in a case that runs once. */
extern enum batchdev_backend case_backend;
extern bool case_on_worker;

bool on_debug_kernel(void);

struct test_case {
	const char *name;
	unsigned int variants;
	void (*run)(void);
	struct test_case *next;
};

void case_register(struct test_case *test);

#define CASE(name, variants)                                                        \
	static void case_##name(void);                                              \
	static __attribute__((constructor)) void register_##name(void)              \
	{                                                                           \
		static struct test_case test = { #name, variants, case_##name, 0 }; \
		case_register(&test);                                               \
	}                                                                           \
	static void case_##name(void)

/* Say where and why, and end the process with status 1. */
__attribute__((noreturn, format(printf, 3, 4))) void check_fail(const char *file, int line,
								const char *format, ...);

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

#define CHECK_COMPARE(a, relation, b, text)                                      \
	({                                                                       \
		const long long left_ = (long long)(a), right_ = (long long)(b); \
		if (!(left_ relation right_))                                    \
			FAIL("%s: %lld against %lld", text, left_, right_);      \
	})
#define CHECK_EQ(a, b) CHECK_COMPARE(a, ==, b, #a " == " #b)
#define CHECK_LE(a, b) CHECK_COMPARE(a, <=, b, #a " <= " #b)
#define CHECK_GE(a, b) CHECK_COMPARE(a, >=, b, #a " >= " #b)

#define CHECK_STREQ(a, b)                                                    \
	({                                                                   \
		const char *left_ = (a), *right_ = (b);                      \
		if (strcmp(left_, right_) != 0)                              \
			FAIL("%s is \"%s\", not \"%s\"", #a, left_, right_); \
	})

/* The value of a C library call, which must not be -1. */
#define MUST(call)                                              \
	({                                                      \
		const __auto_type value_ = (call);              \
		if ((long)value_ == -1)                         \
			FAIL("%s: %s", #call, strerror(errno)); \
		value_;                                         \
	})

/* The value of a C library call, or its negative errno, as a batch would give it. */
#define OR_ERRNO(call)                                \
	({                                            \
		const long returned_ = (long)(call);  \
		returned_ == -1 ? -errno : returned_; \
	})

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
