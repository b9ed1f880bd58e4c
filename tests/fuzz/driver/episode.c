// SPDX-License-Identifier: MIT
/* One episode: a process that shuts itself in, and plays rounds under a hail of signals. */

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fuzz.h"

#define ROUNDS 64
#define ROUNDS_PER_REOPENING 16
#define ROUNDS_PER_FILTER 8
#define FILE_SIZE_LIMIT (1 << 18)

struct episode episode;
__thread uint64_t random_state;

/* One signal restarts calls and one ends them, so nothing blocks for long. */
static const int timer_signals[] = { SIGUSR1, SIGUSR2 };
static __thread timer_t timers[COUNT_OF(timer_signals)];
static __thread uint64_t timer_random_state;

/* Each signal sets off the next, so that a slow guest still has time between them. */
static void arm_timer(void)
{
	const long microseconds = 64L << random_below(&timer_random_state, 8);
	const struct itimerspec once = { .it_value.tv_nsec = 1000 * microseconds };

	timer_settime(timers[random_below(&timer_random_state, COUNT_OF(timers))], 0, &once, NULL);
}

static void on_signal(int signal)
{
	const int saved = errno;

	(void)signal;
	COUNT(signals, 1);
	arm_timer();
	errno = saved;
}

void signals_start(void)
{
	for (size_t i = 0; i < COUNT_OF(timers); i++) {
		const struct sigaction action = { .sa_handler = on_signal,
						  .sa_flags = i ? SA_RESTART : 0 };
		struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
					  .sigev_signo = timer_signals[i],
					  ._sigev_un._tid = gettid() };

		EXPECT_EQ(sigaction(timer_signals[i], &action, NULL), 0);
		EXPECT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timers[i]), 0);
	}
	timer_random_state = random_next(&random_state);
	arm_timer();
}

static void set_limit(int resource, rlim_t value)
{
	const struct rlimit limit = { value, value };

	MUST(setrlimit(resource, &limit));
}

static void set_up(void)
{
	struct batchdev_info info = { .flags = BATCHDEV_BIND_WRITE };

	MUST(dup2(raw_open_unbound(), DEVICE_FD));
	MUST(ioctl(DEVICE_FD, BATCHDEV_IOC_BIND, &info));
	MUST(dup2(raw_open_unbound(), CONTROL_FD));
	ops_map_arena();
	files_map_names();
	if (episode.raced)
		files_confine_writes();
	write_map_memory();
	ring_set_up();
	set_limit(RLIMIT_NOFILE, OWN_FD_LIMIT);
	set_limit(RLIMIT_FSIZE, FILE_SIZE_LIMIT);
	set_limit(RLIMIT_CORE, 0);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	/* Nothing inherited is left for an op to act on. */
	MUST(close_range(FOREIGN_FD + 1, ~0U, 0));
	MUST(close_range(0, DIRECTORY_FD - 1, 0));
}

void episode_run(uint64_t seed, uint64_t number)
{
	random_state = random_stream(seed, number);
	episode.raced = number % 3 == 2;
	set_up();
	signals_start();
	if (episode.raced)
		race_start();

	for (int round = 0; round < ROUNDS; round++) {
		if (round % ROUNDS_PER_REOPENING == 0)
			ops_reopen_descriptors();
		if (number % 2 && one_in(ROUNDS_PER_FILTER))
			filters_add();
		if (one_in(2))
			write_round();
		else
			ring_round();
		if (!episode.raced)
			files_check_numbers();
		control_round();
		COUNT(rounds, 1);
	}
	/* A raced episode just exits, wherever its other thread is. */
	if (!episode.raced) {
		files_count_short_paths();
		ops_reopen_descriptors();
		finale_run(number - number / 3);
	}
	_exit(0);
}
