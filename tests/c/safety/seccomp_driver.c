// SPDX-License-Identifier: MIT
/* What the device itself answers under seccomp, with no library to make up for it. */

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "shared/call_table.h"
#include "support/filter.h"
#include "support/process.h"
#include "support/raw.h"

#define PARAMETER "/sys/module/batchdev/parameters/under_seccomp"
#define PROVED "/sys/module/batchdev/parameters/seccomp_proved"
#define CAPACITY 1000

static struct raw_batch batch;
static struct batchdev_progress *progress;

static void open_batch(void)
{
	raw_batch_init(&batch, raw_open(), case_backend, CAPACITY);
	progress = &batch.submission->progress;
}

static struct batchdev_op *add_mkdir(const char *name)
{
	return RAW_ADD(&batch, SYS_mkdirat, AT_FDCWD, (uintptr_t)name, 0700);
}

static void expect_stop(unsigned int state, uint32_t cursor)
{
	CHECK_EQ(progress->state, state);
	CHECK_EQ(progress->cursor, cursor);
	CHECK_EQ(progress->gate,
		 state == BATCHDEV_STATE_DECLINED ? BATCHDEV_GATE_SECCOMP : BATCHDEV_GATE_OPEN);
}

static void run_until(unsigned int state, uint32_t cursor)
{
	CHECK_EQ(raw_run(&batch), 0);
	expect_stop(state, cursor);
}

CASE(denied_op_is_handed_back_and_the_batch_goes_on, ON_PATHS)
{
	open_batch();
	RAW_ADD(&batch, SYS_getpid);
	add_mkdir("denied");
	RAW_ADD(&batch, SYS_getppid);
	filter_call(SYS_mkdirat, REFUSE);
	run_until(BATCHDEV_STATE_HANDED_BACK, 1);
	CHECK_EQ(batch.results[0].value, getpid());
	progress->cursor++;
	CHECK_EQ(raw_submit(&batch), 0);
	expect_stop(BATCHDEV_STATE_DONE, 3);
	CHECK_EQ(batch.results[2].value, getppid());
	CHECK_EQ(progress->calls, 2);
	CHECK(!file_exists("denied"));
}

CASE(denied_op_with_a_reference_is_handed_back, ON_PATHS)
{
	open_batch();
	RAW_ADD(&batch, BATCHDEV_NR_ADD, 0600, 0100);
	RAW_ADD(&batch, SYS_mkdirat, AT_FDCWD, (uintptr_t) "denied", 1)->references = 1 << 2;
	filter_call(SYS_mkdirat, REFUSE);
	run_until(BATCHDEV_STATE_HANDED_BACK, 1);
	CHECK(!file_exists("denied"));
}

CASE(denied_op_that_would_not_run_stops_nothing, ON_PATHS)
{
	open_batch();
	RAW_ADD(&batch, SYS_fsync, -1)->skip[BATCHDEV_JUMP_FAILED] = 1;
	add_mkdir("passed over");
	RAW_ADD(&batch, SYS_mkdirat, 2, (uintptr_t) "has no directory", 0700)->references = 1;
	filter_call(SYS_mkdirat, REFUSE);
	run_until(BATCHDEV_STATE_DONE, 3);
	CHECK_EQ(batch.results[1].status, BATCHDEV_STATUS_NOT_RUN);
	CHECK_EQ(batch.results[2].status, BATCHDEV_STATUS_NOT_RUN);
}

CASE(denied_clean_up_op_is_handed_back, ON_PATHS)
{
	open_batch();
	add_mkdir("no clean-up");
	RAW_ADD(&batch, SYS_getpid)->flags = BATCHDEV_OP_CLEANUP;
	add_mkdir("denied")->flags = BATCHDEV_OP_CLEANUP;
	batch.submission->flags = BATCHDEV_SUBMIT_CLEANUP;
	filter_call(SYS_mkdirat, REFUSE);
	run_until(BATCHDEV_STATE_HANDED_BACK, 2);
	CHECK_EQ(batch.results[1].value, getpid());
	CHECK(!file_exists("no clean-up") && !file_exists("denied"));
}

/* The arguments are of no use to any call, should one be made after all. */
static void submit_alone(unsigned int nr)
{
	batch.submission->count = 0;
	RAW_ADD(&batch, nr, -1, -1, -1, -1, -1, -1);
	CHECK_EQ(raw_run(&batch), 0);
}

static void submit_each_denied_number(void)
{
	const int submit = case_backend == BATCHDEV_BACKEND_WRITE ? SYS_write : SYS_ioctl;

	open_batch();
	install_filter(FILTER({ .nr = submit, .action = SECCOMP_RET_ALLOW },
			      { .nr = SYS_write,
				.action = SECCOMP_RET_ALLOW,
				.word = ARGUMENT(0),
				.value = STDERR_FILENO },
			      { .nr = SYS_exit_group, .action = SECCOMP_RET_ALLOW },
			      { .nr = ANY_CALL, .action = REFUSE }),
		       0);
	for (int nr = 0; nr < BATCHDEV_NR_INLINE; nr += nr < 2 * BD_CALL_TABLE_SIZE ? 1 : 61) {
		const bool refused =
			nr < BD_CALL_TABLE_SIZE && bd_call_classes[nr] == BD_CALL_REFUSED;

		submit_alone(nr);
		if (progress->state !=
		    (refused || nr == submit ? BATCHDEV_STATE_DONE : BATCHDEV_STATE_HANDED_BACK))
			FAIL("call %d left state %d", nr, progress->state);
		if (refused)
			CHECK_EQ(batch.results[0].value, -ENOSYS);
		CHECK_EQ(progress->calls, nr == submit);
	}
}

CASE(no_denied_number_runs, ON_PATHS)
{
	expect_success(SPAWN(submit_each_denied_number()));
}

CASE(allowed_call_that_needs_the_registers_is_still_handed_back, ON_PATHS)
{
	open_batch();
	filter_call(ANY_CALL, SECCOMP_RET_ALLOW);
	submit_alone(SYS_prctl);
	expect_stop(BATCHDEV_STATE_HANDED_BACK, 0);
	submit_alone(BD_CALL_TABLE_SIZE + SYS_getpid);
	expect_stop(BATCHDEV_STATE_HANDED_BACK, 0);
}

static void write_in_strict_mode(struct batchdev_progress *outcome)
{
	open_batch();
	add_mkdir("denied");
	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	CHECK_EQ(raw_run(&batch), 0);
	*outcome = *progress;
	/* It allows no other way to end. */
	syscall(SYS_exit, 0);
}

CASE(strict_mode_is_declined, ON_WRITE)
{
	struct batchdev_progress *outcome = shared_memory(sizeof(*outcome));

	expect_success(SPAWN(write_in_strict_mode(outcome)));
	progress = outcome;
	expect_stop(BATCHDEV_STATE_DECLINED, 0);
	CHECK(!file_exists("denied"));
}

static int stall_fd;
static void (*act)(void);

static void *act_once_stalled(void *unused)
{
	AWAIT(file_exists("before") && thread_state(getpid()) == 'S');
	act();
	MUST(eventfd_write(stall_fd, 1));
	return unused;
}

/* One submit of a mkdir, a read during which another thread acts, and another mkdir. */
static void submit_and_meanwhile(void (*action)(void))
{
	static eventfd_t discarded;

	stall_fd = MUST(eventfd(0, 0));
	act = action;
	add_mkdir("before");
	RAW_ADD(&batch, SYS_read, stall_fd, (uintptr_t)&discarded, sizeof(discarded));
	add_mkdir("after");
	for (int op = 0; op < 3; op++)
		batch.ops[op].flags = BATCHDEV_OP_CLEANUP;

	const pthread_t thread = start_thread(act_once_stalled, NULL);

	CHECK_EQ(raw_submit(&batch), 0);
	join_thread(thread);
	CHECK(!file_exists("after"));
}

static void deny_mkdir(void)
{
	filter_call_on_all_threads(SYS_mkdirat, REFUSE);
}

static void check_late_filter(bool stacked, uint32_t flags)
{
	open_batch();
	batch.submission->flags = flags;
	if (stacked)
		filter_call(SYS_linkat, REFUSE);
	submit_and_meanwhile(deny_mkdir);
	if (!stacked) {
		expect_stop(BATCHDEV_STATE_PAUSED, 2);
		CHECK_EQ(raw_submit(&batch), 0);
	}
	expect_stop(BATCHDEV_STATE_HANDED_BACK, 2);
	CHECK(!file_exists("after"));
}

CASE(first_filter_in_mid_submit_pauses_it, ON_PATHS)
{
	check_late_filter(false, 0);
}

CASE(first_filter_in_mid_clean_up_pauses_it, ON_PATHS)
{
	check_late_filter(false, BATCHDEV_SUBMIT_CLEANUP);
}

CASE(second_filter_in_mid_submit_holds_for_the_next_op, ON_PATHS)
{
	check_late_filter(true, 0);
}

CASE(second_filter_in_mid_clean_up_holds_for_the_next_op, ON_PATHS)
{
	check_late_filter(true, BATCHDEV_SUBMIT_CLEANUP);
}

static void *write_op_after_a_filter(void *faults)
{
	const int fd = *(int *)faults;
	const size_t size = getpagesize();
	struct batchdev_op *page = shared_memory(size);
	struct uffdio_copy copy = { (uintptr_t)batch.ops, (uintptr_t)page, size, 0, 0 };
	struct uffd_msg fault;

	MUST(read(fd, &fault, sizeof(fault)));
	deny_mkdir();
	*page = (struct batchdev_op){ .nr = SYS_mkdirat,
				      .args = { AT_FDCWD, (uintptr_t) "after" } };
	MUST(ioctl(fd, UFFDIO_COPY, &copy));
	return NULL;
}

/* The filter comes while the driver waits for the page that holds the op. */
CASE(op_written_after_a_first_filter_meets_it, ON_WRITE)
{
	int faults = MUST(syscall(SYS_userfaultfd, 0));

	open_batch();
	add_mkdir("discarded");

	struct uffdio_register range = { .range = { (uintptr_t)batch.ops, getpagesize() },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	MUST(madvise(batch.ops, getpagesize(), MADV_DONTNEED));
	MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(ioctl(faults, UFFDIO_REGISTER, &range));

	const pthread_t thread = start_thread(write_op_after_a_filter, &faults);

	run_until(BATCHDEV_STATE_HANDED_BACK, 0);
	join_thread(thread);
	CHECK(!file_exists("after"));
}

/* The first entry shows that the doorbell is polling, and the second comes after the filter. */
static void *queue_around_a_filter(void *unused)
{
	AWAIT(*batch.ring.cq_tail == 1);
	deny_mkdir();
	batch.submission->count = 0;
	*progress = (struct batchdev_progress){ 0 };
	add_mkdir("after");
	*batch.ring.cq_head = 1;
	__atomic_store_n(batch.ring.sq_tail, 2, __ATOMIC_RELEASE);
	return unused;
}

static void check_filter_into_poll(void)
{
	open_batch();
	add_mkdir("before");
	*batch.ring.sq_tail = 1;

	const pthread_t thread = start_thread(queue_around_a_filter, NULL);

	do
		CHECK_EQ(raw_doorbell(&batch.ring, 0, 10 * 1000 * 1000), 1);
	while (progress->state != BATCHDEV_STATE_HANDED_BACK && !file_exists("after"));
	join_thread(thread);
	CHECK(file_exists("before") && !file_exists("after"));
	expect_stop(BATCHDEV_STATE_HANDED_BACK, 0);
}

CASE(first_filter_reaches_a_polling_doorbell, ON_RING)
{
	check_filter_into_poll();
}

CASE(second_filter_reaches_a_polling_doorbell, ON_RING)
{
	filter_call(SYS_linkat, REFUSE);
	check_filter_into_poll();
}

static int counted_file;
static long size_once_filtered;

static long size_of_counted_file(void)
{
	struct stat status;

	MUST(fstat(counted_file, &status));
	return status.st_size;
}

static void *stack_filters(void *harmless_filters)
{
	AWAIT(size_of_counted_file());
	for (int i = 0; i < *(int *)harmless_filters; i++)
		filter_call_on_all_threads(SYS_linkat, REFUSE);
	filter_call_on_all_threads(SYS_writev, REFUSE);
	size_once_filtered = size_of_counted_file();
	return NULL;
}

static void race_with_filters(int harmless_filters)
{
	const struct iovec byte = { "x", 1 };

	counted_file = MUST(memfd_create("counted", 0));
	open_batch();
	for (int op = 0; op < CAPACITY; op++)
		RAW_ADD(&batch, SYS_writev, counted_file, (uintptr_t)&byte, 1);

	const pthread_t thread = start_thread(stack_filters, &harmless_filters);

	do
		CHECK_EQ(raw_run(&batch), 0);
	while (progress->state == BATCHDEV_STATE_DONE);
	join_thread(thread);
	CHECK_EQ(progress->state, BATCHDEV_STATE_HANDED_BACK);
	/* As with direct calls, one may have been under way. */
	CHECK_LE(size_of_counted_file(), size_once_filtered + 1);
}

CASE(filters_that_race_with_a_busy_batch_hold_at_once, ON_PATHS)
{
	for (int harmless_filters = 0; harmless_filters < 8; harmless_filters++)
		expect_success(SPAWN(race_with_filters(harmless_filters)));
}

static struct batchdev_info bind_with(uint32_t flags)
{
	struct batchdev_info info = { .flags = flags };
	const int fd = raw_open_unbound();

	MUST(ioctl(fd, BATCHDEV_IOC_BIND, &info));
	close(fd);
	return info;
}

CASE(layout_is_proved, ONCE_IN_GUEST)
{
	CHECK_STREQ(read_text(PROVED), "Y\n");
	CHECK_STREQ(read_text(PARAMETER), "Y\n");
	CHECK(bind_with(0).features & BATCHDEV_FEATURE_SECCOMP);
}

CASE(bind_reports_an_open_gate_unless_write_is_in_doubt, ONCE_IN_GUEST)
{
	filter_call(SYS_linkat, REFUSE);
	CHECK_EQ(bind_with(0).gate, BATCHDEV_GATE_OPEN);
	CHECK_EQ(bind_with(BATCHDEV_BIND_WRITE).gate, BATCHDEV_GATE_OPEN);
	install_filter(
		FILTER({ .nr = SYS_write, .action = REFUSE, .word = ARGUMENT(0), .value = -1 }), 0);
	CHECK_EQ(bind_with(0).gate, BATCHDEV_GATE_OPEN);
	CHECK_EQ(bind_with(BATCHDEV_BIND_WRITE).gate, BATCHDEV_GATE_SECCOMP);
}

static void expect_all_declined(void)
{
	CHECK_EQ(bind_with(0).gate, BATCHDEV_GATE_SECCOMP);
	CHECK(!(bind_with(0).features & BATCHDEV_FEATURE_SECCOMP));
	submit_alone(SYS_getpid);
	expect_stop(BATCHDEV_STATE_DECLINED, 0);
}

/* In a child, so that no failure leaves the parameter off. */
static void with_parameter_restored(void (*check)(void))
{
	const int status = wait_status(SPAWN(check()));

	write_text(PARAMETER, "Y");
	CHECK_EQ(status, 0);
}

static void switch_off(void)
{
	write_text(PARAMETER, "N");
}

static void switch_off_and_on(void)
{
	open_batch();
	switch_off();
	submit_alone(SYS_getpid);
	expect_stop(BATCHDEV_STATE_DONE, 1);
	filter_call(ANY_CALL, SECCOMP_RET_ALLOW);
	expect_all_declined();
	CHECK_STREQ(read_text(PROVED), "Y\n");
	write_text(PARAMETER, "Y");
	submit_alone(SYS_getpid);
	expect_stop(BATCHDEV_STATE_DONE, 1);
}

CASE(parameter_closes_the_gate, ON_PATHS)
{
	with_parameter_restored(switch_off_and_on);
}

static void meet_first_filter_while_off(void)
{
	open_batch();
	switch_off();
	submit_and_meanwhile(deny_mkdir);
	expect_stop(BATCHDEV_STATE_DECLINED, 2);
}

CASE(first_filter_in_mid_submit_is_declined_with_the_parameter_off, ON_PATHS)
{
	with_parameter_restored(meet_first_filter_while_off);
}

/* `make test-guards` also runs this on drivers that have the kernel's layout wrong. */
CASE(driver_is_right_about_filters_or_declines, ON_PATHS)
{
	const bool proved = !strcmp(read_text(PROVED), "Y\n");

	/* It must not overrule the proof. */
	write_text(PARAMETER, "Y");
	open_batch();
	install_filter(FILTER({ .nr = SYS_getpid, .action = REFUSE },
			      { .nr = SYS_getuid, .action = REFUSE }),
		       0);
	if (!proved) {
		expect_all_declined();
		return;
	}
	submit_alone(SYS_getpid);
	expect_stop(BATCHDEV_STATE_HANDED_BACK, 0);
	submit_alone(SYS_getuid);
	expect_stop(BATCHDEV_STATE_HANDED_BACK, 0);
	submit_alone(SYS_getppid);
	expect_stop(BATCHDEV_STATE_DONE, 1);
}
