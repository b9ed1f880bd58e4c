// SPDX-License-Identifier: MIT
/* Running: backends, reports, long batches, and giving a run up. */

#include <sys/time.h>

#include "library.h"

static volatile sig_atomic_t interrupt;

static void raise_interrupt(int signal)
{
	(void)signal;
	interrupt = 1;
}

CASE(the_report_and_the_driver_agree, ON_BACKENDS)
{
	const int crossings[] = { [BATCHDEV_BACKEND_RING] = 1,
				  [BATCHDEV_BACKEND_WRITE] = 2,
				  [BATCHDEV_BACKEND_EMULATOR] = 100 };
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .report = &report };
	BATCH(batch);

	add_getpids(batch, 100);
	for (int run = 1; run <= 3; run++) {
		CHECK_EQ(batchdev_run(batch, &options), 0);
		check_getpids(batch);
		CHECK_EQ(report.backend, case_backend);
		CHECK_EQ(report.calls, run * 100);
		CHECK_EQ(report.crossings, run * crossings[case_backend]);
	}
	CHECK_EQ(batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL), case_backend);
	CHECK_EQ(fdinfo_of_library().calls, case_backend == BATCHDEV_BACKEND_EMULATOR ? 0 : 300);
}

CASE(auto_takes_the_ring_from_six_ops, ONCE_IN_GUEST)
{
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { BATCHDEV_BACKEND_AUTO, .report = &report };
	BATCH(batch);

	add_getpids(batch, 5);
	CHECK_EQ(batchdev_run(batch, &options), 0);
	CHECK_EQ(report.reason, BATCHDEV_REASON_SMALL_BATCH);
	CHECK_EQ(fdinfo_find_device(), -1);

	add_getpids(batch, 1);
	CHECK_EQ(batchdev_run(batch, &options), 0);
	CHECK_EQ(report.backend, BATCHDEV_BACKEND_RING);
	CHECK_EQ(fdinfo_of_library().calls, 6);
}

CASE(without_the_device_only_auto_falls_back, ONCE_IN_GUEST)
{
	struct batchdev_report report = { 0 };
	struct batchdev_options options = { .report = &report };
	BATCH(batch);

	MUST(chroot("."));
	add_getpids(batch, 10);
	for (options.backend = BATCHDEV_BACKEND_RING; options.backend <= BATCHDEV_BACKEND_WRITE;
	     options.backend++) {
		CHECK_EQ(batchdev_run(batch, &options), -ENOENT);
		CHECK_EQ(report.calls, 0);
	}
	options.backend = BATCHDEV_BACKEND_AUTO;
	CHECK_EQ(batchdev_run(batch, &options), 0);
	check_getpids(batch);
	CHECK_EQ(report.reason, BATCHDEV_REASON_NO_DEVICE);
}

CASE(bad_options_are_refused, ONCE)
{
	enum batchdev_reason reason;
	BATCH(batch);

	MUST(setenv("BATCHDEV_BACKEND", "rign", 1));
	add_getpids(batch, 1);
	CHECK_EQ(batchdev_run(batch, NULL), -EINVAL);
	CHECK_EQ(batchdev_probe(BATCHDEV_BACKEND_DEFAULT, &reason), -EINVAL);
	CHECK_EQ(reason, BATCHDEV_REASON_BAD_BACKEND);
	CHECK_EQ(batchdev_run(batch, &(struct batchdev_options){ .backend = 99 }), -EINVAL);
	CHECK_EQ(batchdev_run(batch, &(struct batchdev_options){ BATCHDEV_BACKEND_AUTO,
								 .flags = 1U << 31 }),
		 -EINVAL);
	CHECK_EQ(batchdev_get_status(batch, 0), BATCHDEV_STATUS_NOT_RUN);
}

CASE(references_reach_across_a_long_batch_on_each_run, ON_BACKENDS)
{
	int64_t step;
	BATCH(batch);
	const int first = batchdev_load(batch, PTR(&step), sizeof(step));
	int last = first;

	while (batchdev_count(batch) < 20000)
		last = batchdev_add(batch, REF(last), REF(first));
	for (step = 1; step <= 3; step++) {
		CHECK_EQ(batchdev_run(batch, NULL), 0);
		CHECK_EQ(batchdev_get_result(batch, last), 20000 * step);
	}
}

CASE(many_prepared_batches_share_few_rings, ON_BACKENDS)
{
	struct batchdev_batch *batches[50];

	for (int i = 0; i < 50; i++) {
		batches[i] = batchdev_new();
		batchdev_add(batches[i], INT(i), INT(1));
	}
	for (int run = 0; run < 150; run++) {
		CHECK_EQ(batchdev_run(batches[run % 50], NULL), 0);
		CHECK_EQ(batchdev_get_result(batches[run % 50], 0), run % 50 + 1);
	}
	CHECK_LE(fdinfo_of_library().rings, 8);
	for (int i = 0; i < 50; i++)
		batchdev_free(batches[i]);
}

static int interrupt_when_started_fd;

static void interrupt_once_started(int signal)
{
	if (bytes_waiting(interrupt_when_started_fd))
		raise_interrupt(signal);
}

CASE(an_interrupt_abandons_a_blocked_run_and_cleans_up, ON_BACKENDS)
{
	const struct sigaction action = { .sa_handler = interrupt_once_started };
	const struct batchdev_options options = { .interrupt = &interrupt };
	int started[2], never[2];
	char byte;
	BATCH(batch);

	MUST(pipe(started));
	MUST(pipe(never));
	interrupt_when_started_fd = started[0];
	MUST(sigaction(SIGALRM, &action, NULL));
	MUST(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL));

	const int opened = add_blocking_ops(batch, started[1], never[0]);

	/* The second run finds its ops in the ring already. */
	for (int run = 0; run < 2; run++) {
		CHECK_EQ(batchdev_run(batch, &options), -ECANCELED);
		check_abandoned(batch, opened);
		CHECK_EQ(read(started[0], &byte, 1), 1);
		CHECK_EQ(bytes_waiting(started[0]), 0);
		interrupt = 0;
	}
}

CASE(abandoning_closes_once_what_two_branches_would_close, ON_BACKENDS)
{
	const struct batchdev_options options = { .interrupt = &interrupt };
	BATCH(batch);
	const int opened = batchdev_open(batch, "/dev/null", O_RDONLY, 0);

	signal(SIGUSR1, raise_interrupt);
	BATCHDEV_SYSCALL(batch, SYS_kill, INT(getpid()), INT(SIGUSR1));

	const int first = batchdev_close(batch, REF(opened));

	batchdev_goto(batch, BATCHDEV_END);

	const int second = batchdev_close(batch, REF(opened));

	CHECK_EQ(batchdev_run(batch, &options), -ECANCELED);
	CHECK_EQ(batchdev_get_result(batch, first), 0);
	CHECK_EQ(batchdev_get_status(batch, second), BATCHDEV_STATUS_NOT_RUN);
}

static int stop_at_third_check(void *context, bool signalled)
{
	static int checks;

	(void)signalled;
	CHECK_EQ(batchdev_run(context, NULL), -EBUSY);
	return ++checks == 3;
}

CASE(a_long_run_is_checked_on_its_way, ON_BACKENDS)
{
	struct batchdev_report report = { 0 };
	BATCH(batch);
	const struct batchdev_options options = { .check = stop_at_third_check,
						  .context = batch,
						  .report = &report };

	add_getpids(batch, 10000);
	CHECK_EQ(batchdev_run(batch, &options), -ECANCELED);
	CHECK_EQ(report.calls, 3 * 1024);
	CHECK_EQ(batchdev_get_result(batch, 3 * 1024 - 1), getpid());
	CHECK_EQ(batchdev_get_status(batch, 3 * 1024), BATCHDEV_STATUS_NOT_RUN);
}
