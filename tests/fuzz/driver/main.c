// SPDX-License-Identifier: MIT
/* The supervisor: fuzz_driver SECONDS [SEED [FIRST_EPISODE]] */

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fuzz.h"

#define NOBODY 65534
#define TICK_MS 30
/* In ticks, not seconds, so that a host which stalls the whole guest is no hang. */
#define HANG_TICKS 3000
#define REPORT_SECONDS 60
/* A short run goes on, if it must, until it has reached everything. */
#define PATIENCE_EPISODES 400

struct tally *tally;

static const char *const entrance_names[] = { "write", "doorbell", "ioctl", "mmap" };
static const char *const state_names[STATE_COUNT] = {
	"new",		 "running",	"done",	    "paused",  "signalled", "interrupted",
	"restart-block", "handed-back", "declined", "invalid", "fault",
};
static const int wanted_errors[ENTRANCE_COUNT][8] = {
	[BY_WRITE] = { EINVAL, EFAULT, E2BIG, EINTR, EPERM, EBADFD },
	[BY_DOORBELL] = { EINVAL, ENOENT, EBUSY, EINTR, EPERM, EBADFD },
	[BY_IOCTL] = { EINVAL, EFAULT, E2BIG, ENOTTY, ENOSPC, EPERM, EBADFD },
	[BY_MMAP] = { EINVAL, ENOENT, EPERM, EBADFD },
};

static const char *const short_names[SHORT_KINDS] = { "stats", "reads", "accesses", "readlinks" };

static bool is_reachable(enum entrance entrance, int state)
{
	/* A ring's memory is the driver's own, so it can't be taken away. */
	return entrance == BY_WRITE ||
	       (state != BATCHDEV_STATE_RUNNING && state != BATCHDEV_STATE_FAULT);
}

static bool has_reached_everything(void)
{
	bool reached = tally->rewrites && tally->polls && tally->full_queues &&
		       tally->short_missing && tally->filtered_ops && tally->doubted_ops;

	for (int kind = 0; kind < SHORT_KINDS; kind++)
		reached &= tally->short_taken[kind] && tally->short_declined[kind];
	for (int entrance = 0; entrance < ENTRANCE_COUNT; entrance++) {
		for (const int *error = wanted_errors[entrance]; *error; error++)
			reached &= tally->errors[entrance][*error] > 0;
		for (int state = 1; entrance <= BY_DOORBELL && state < STATE_COUNT; state++)
			reached &= !is_reachable(entrance, state) || tally->states[entrance][state];
	}
	return reached;
}

static void print_totals(long seconds, uint64_t episodes)
{
	printf("%ld s: %" PRIu64 " episodes, %" PRIu64 " rounds, %" PRIu64 " ops checked, %" PRIu64
	       " signals, %" PRIu64 " rewrites, %" PRIu64 " polling doorbells, %" PRIu64
	       " full queues, %" PRIu64 " devices closed by ops\n",
	       seconds, episodes, tally->rounds, tally->ops, tally->signals, tally->rewrites,
	       tally->polls, tally->full_queues, tally->closed_devices);
	printf("\t short paths:");
	for (int kind = 0; kind < SHORT_KINDS; kind++)
		printf(" %" PRIu64 " %s, %" PRIu64 " declined;", tally->short_taken[kind],
		       short_names[kind], tally->short_declined[kind]);
	printf(" %" PRIu64 " names missing\n", tally->short_missing);
	printf("\t under filters: %" PRIu64 " calls made, %" PRIu64 " handed back\n",
	       tally->filtered_ops, tally->doubted_ops);
}

static void print_answers(enum entrance entrance)
{
	printf("%-8s success %" PRIu64, entrance_names[entrance], tally->errors[entrance][0]);
	for (int error = 1; error < ERRNO_COUNT; error++) {
		if (tally->errors[entrance][error])
			printf(", %s %" PRIu64, strerrorname_np(error),
			       tally->errors[entrance][error]);
	}
	for (int state = 1; entrance <= BY_DOORBELL && state < STATE_COUNT; state++) {
		if (is_reachable(entrance, state))
			printf("%s%s %" PRIu64, state > 2 - (entrance == BY_WRITE) ? ", " : "\n\t ",
			       state_names[state], tally->states[entrance][state]);
	}
	putchar('\n');
}

static void drop_privileges(void)
{
	struct stat device;

	if (geteuid())
		return;
	MUST(stat(RAW_DEVICE, &device));
	MUST(setgroups(1, &device.st_gid));
	MUST(setresgid(NOBODY, NOBODY, NOBODY));
	MUST(setresuid(NOBODY, NOBODY, NOBODY));
	/* Or its own fdinfo is closed to it. */
	MUST(prctl(PR_SET_DUMPABLE, 1));
}

static bool has_ended(int pid_fd, int milliseconds)
{
	struct pollfd ended = { .fd = pid_fd, .events = POLLIN };

	return MUST(poll(&ended, 1, milliseconds));
}

/* Stop and continue the episode until it ends. Returns what went wrong, or NULL. */
static const char *supervise(pid_t child)
{
	const int pid_fd = MUST(syscall(SYS_pidfd_open, child, 0));
	uint64_t rounds = 0;
	int status;

	for (int idle = 0; !has_ended(pid_fd, TICK_MS); idle++) {
		if (rounds != tally->rounds) {
			rounds = tally->rounds;
			idle = 0;
		} else if (idle == HANG_TICKS) {
			kill(child, SIGKILL);
			return "it hangs";
		}
		MUST(kill(child, SIGSTOP));
		has_ended(pid_fd, idle % 2);
		MUST(kill(child, SIGCONT));
	}
	close(pid_fd);
	MUST(waitpid(child, &status, 0));
	if (tally->violation[0])
		return tally->violation;
	if (WIFSIGNALED(status))
		return strsignal(WTERMSIG(status));
	return status ? "it could not be set up" : NULL;
}

static const char *run_episode(uint64_t seed, uint64_t number)
{
	/* Every way of playing an episode comes round to both. */
	files_create(number % 5 < 2);

	const pid_t child = MUST(fork());

	if (!child) {
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
		episode_run(seed, number);
	}

	const char *trouble = supervise(child);

	files_remove();
	return trouble;
}

static long seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static bool fuzz(long seconds, uint64_t seed, uint64_t first)
{
	const long start = seconds_now();
	const char *trouble = NULL;
	long elapsed = 0, reported = 0;
	uint64_t episodes = 0;

	while (!trouble &&
	       (elapsed < seconds || (!has_reached_everything() && episodes < PATIENCE_EPISODES))) {
		if (elapsed - reported >= REPORT_SECONDS)
			print_totals(reported = elapsed, episodes);
		trouble = run_episode(seed, first + episodes++);
		elapsed = seconds_now() - start;
	}
	print_totals(elapsed, episodes);
	for (int entrance = 0; entrance < ENTRANCE_COUNT; entrance++)
		print_answers(entrance);
	if (trouble)
		printf("FAILED: seed %" PRIu64 ", episode %" PRIu64 ": %s\n", seed,
		       first + episodes - 1, trouble);
	else
		puts(has_reached_everything()
			     ? "clean, and every state and errno was reached"
			     : "FAILED: a state, an errno or a short path was never reached");
	return !trouble && has_reached_everything();
}

int main(int argc, char **argv)
{
	const struct seeded_run run = seeded_run_of(argc, argv, "SECONDS [SEED [FIRST_EPISODE]]");
	const long seconds = (long)run.amount;

	setvbuf(stdout, NULL, _IOLBF, 0);
	files_mount();
	drop_privileges();
	printf("fuzzing for %ld s as user %d, seed %" PRIu64 "\n", seconds, geteuid(), run.seed);

	tally = MUST(mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			  -1, 0));
	MUST(dup2(raw_open(), FOREIGN_FD));
	return !fuzz(seconds, run.seed, run.first);
}
