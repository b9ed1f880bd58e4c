/* SPDX-License-Identifier: MIT */
/* Children, threads and small files. Anything unexpected fails the case. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>
#include <unistd.h>

#include "check.h"

#define NOBODY 65534

/* Generous, as a guest on a busy machine can stand still for seconds. */
#define PATIENCE_MS 30000

long now_ms(void);
void sleep_ms(long milliseconds);

#define AWAIT(condition)                                                            \
	for (const long limit_ = now_ms() + PATIENCE_MS; !(condition); sleep_ms(1)) \
		if (now_ms() > limit_)                                              \
	FAIL("never came true: %s", #condition)

/* Run these statements in a forked child, and give its process ID. */
#define SPAWN(...)                                 \
	({                                         \
		const pid_t child_ = MUST(fork()); \
		if (!child_) {                     \
			__VA_ARGS__;               \
			_exit(0);                  \
		}                                  \
		child_;                            \
	})

int wait_status(pid_t child);
void expect_success(pid_t child);
void expect_death(pid_t child, int signal);

pthread_t start_thread(void *(*run)(void *), void *argument);
void join_thread(pthread_t thread);

/* The letter in /proc/TID/stat, such as S for asleep; 0 if the thread is gone. */
char thread_state(pid_t tid);

void handle_signal(int signal, void (*handler)(int), int flags);
void pin_to_first_cpu(void);
void become_nobody(void);

/* Zeroed memory that children share. */
void *shared_memory(size_t size);

/* Mount on a new directory of the type's name, in a namespace that ends with the case. */
void mount_privately(const char *type);

bool file_exists(const char *path);
void write_text(const char *path, const char *text);
/* The start of a file, good until this thread's next call. */
const char *read_text(const char *path);
int count_occurrences(const char *text, const char *part);

#endif
