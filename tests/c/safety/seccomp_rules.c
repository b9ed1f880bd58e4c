// SPDX-License-Identifier: MIT
/* Which ops of a library batch stay in the driver under a filter, and what the others cost. */

#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "support/fdinfo.h"
#include "support/filter.h"
#include "support/observers.h"
#include "support/process.h"
#include "support/running.h"

#define OPS 1000
/* So many allowed calls lie between two that are handed back, that the library keeps on. */
#define PADDING 16

static bool uses_driver(void)
{
	return case_backend != BATCHDEV_BACKEND_EMULATOR;
}

/* Before each write(), the library makes an ioctl(). */
static long crossings_of_submits(long submits)
{
	return case_backend == BATCHDEV_BACKEND_WRITE ? 2 * submits : submits;
}

static void add_padding(struct batchdev_batch *batch, int count)
{
	for (int i = 0; i < count; i++)
		ADD_CALL(batch, SYS_getppid);
}

enum place {
	IN_DRIVER,
	HANDED_BACK,
};

/* Make a call in a batch, with its arguments given and then computed. Returns its result. */
static long call_in_batch(enum place place, long nr, long first, long second, long third)
{
	const struct fdinfo before = fdinfo_of_library();
	struct batchdev_batch *batch = batchdev_new();
	const int a = batchdev_add(batch, batchdev_int(first), batchdev_int(0));
	const int b = batchdev_add(batch, batchdev_int(second), batchdev_int(0));

	add_padding(batch, PADDING);

	const int given = ADD_CALL(batch, nr, first, second, third);

	add_padding(batch, PADDING);

	const int computed =
		BATCHDEV_SYSCALL(batch, nr, batchdev_ref(a), batchdev_ref(b), batchdev_int(third));

	run_batch(batch);

	const struct fdinfo after = fdinfo_of_library();
	const long result = batchdev_get_result(batch, given);

	CHECK_EQ(batchdev_get_result(batch, computed), result);
	batchdev_free(batch);
	if (uses_driver()) {
		CHECK_EQ(after.handbacks - before.handbacks, place == HANDED_BACK ? 2 : 0);
		CHECK_EQ(after.calls - before.calls, 2 * PADDING + (place == IN_DRIVER ? 2 : 0));
		CHECK_EQ(after.declines, 0);
	}
	return result;
}

static long compare(enum place place, long nr, long first, long second, long third)
{
	const long result = call_in_batch(place, nr, first, second, third);

	CHECK_EQ(result, OR_ERRNO(syscall(nr, first, second, third)));
	return result;
}

static int new_file(void)
{
	return MUST(memfd_create("file", 0));
}

CASE(rule_on_an_argument, ON_BACKENDS | ON_WORKERS)
{
	const int file = new_file();

	install_filter(
		FILTER({ .nr = SYS_lseek, .action = REFUSE, .word = ARGUMENT(1), .value = 13 }), 0);
	CHECK_EQ(compare(HANDED_BACK, SYS_lseek, file, 12, SEEK_SET), 12);
	CHECK_EQ(compare(HANDED_BACK, SYS_lseek, file, 13, SEEK_SET), -REFUSAL);
	CHECK_EQ(compare(IN_DRIVER, SYS_ftruncate, file, 13, 0), 0);
	CHECK_EQ(lseek(file, 0, SEEK_CUR), 12);
}

CASE(rule_sees_all_six_arguments, ON_BACKENDS | ON_WORKERS)
{
	struct rule rules[BATCHDEV_MAX_ARGS];
	struct batchdev_batch *batch = batchdev_new();
	struct filter filter;

	for (unsigned int i = 0; i < COUNT_OF(rules); i++) {
		long args[BATCHDEV_MAX_ARGS] = { 0 };

		rules[i] = (struct rule){ .nr = SYS_getppid,
					  .action = SECCOMP_RET_ERRNO | (REFUSAL + i),
					  .word = ARGUMENT(i),
					  .value = args[i] = 13 };
		add_call(batch, SYS_getppid, args);
	}
	add_padding(batch, 1);
	install_filter(compile_rules(&filter, rules, COUNT_OF(rules)), 0);
	run_batch(batch);
	for (int i = 0; i < BATCHDEV_MAX_ARGS; i++)
		CHECK_EQ(batchdev_get_result(batch, i), -(REFUSAL + i));
	CHECK_EQ(batchdev_get_result(batch, BATCHDEV_MAX_ARGS),
		 syscall(SYS_getppid, 0, 0, 0, 0, 0, 0));
}

static siginfo_t trapped;

static void note_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	trapped = *info;
}

/* What a filter is told of any call that goes through syscall(). */
static const siginfo_t *trap_a_call(void)
{
	handle_traps(note_trap);
	filter_call(SYS_getsid, SECCOMP_RET_TRAP);
	syscall(SYS_getsid, 0);
	CHECK_EQ(trapped.si_syscall, SYS_getsid);
	return &trapped;
}

CASE(batch_does_not_pass_for_a_trusted_call_site, ON_BACKENDS | ON_WORKERS)
{
	const uint32_t site = (uintptr_t)trap_a_call()->si_call_addr;
	const int file = new_file();

	install_filter(FILTER({ .nr = SYS_lseek,
				.action = SECCOMP_RET_ALLOW,
				.word = CALL_SITE,
				.value = site },
			      { .nr = SYS_lseek, .action = REFUSE }),
		       0);
	CHECK_EQ(call_in_batch(HANDED_BACK, SYS_lseek, file, 1, SEEK_CUR), -REFUSAL);
	CHECK_EQ(syscall(SYS_lseek, file, 0, SEEK_CUR), 0);
}

/* The kernel keeps a second set of numbers, for 32-bit calls. Here the two sets differ. */
CASE(rule_on_the_architecture, ON_BACKENDS | ON_WORKERS)
{
	const uint32_t native = trap_a_call()->si_arch;
	const int file = new_file();

	install_filter(
		FILTER({ .nr = SYS_lseek, .action = REFUSE, .word = ARCHITECTURE, .value = native },
		       { .nr = SYS_ftruncate,
			 .action = SECCOMP_RET_ALLOW,
			 .word = ARCHITECTURE,
			 .value = native },
		       { .nr = SYS_ftruncate, .action = REFUSE }),
		0);
	CHECK_EQ(compare(HANDED_BACK, SYS_lseek, file, 1, SEEK_SET), -REFUSAL);
	CHECK_EQ(compare(IN_DRIVER, SYS_ftruncate, file, 1, 0), 0);
}

CASE(every_filter_of_a_stack_counts, ON_BACKENDS | ON_WORKERS)
{
	const int file = new_file();

	filter_call(SYS_lseek, REFUSE);
	filter_call(SYS_ftruncate, SECCOMP_RET_ERRNO | EXDEV);
	install_filter(FILTER({ .nr = SYS_lseek, .action = SECCOMP_RET_ALLOW },
			      { .nr = SYS_ftruncate, .action = SECCOMP_RET_ERRNO | EMLINK },
			      { .nr = SYS_fchmod, .action = REFUSE }),
		       0);
	filter_call(ANY_CALL, SECCOMP_RET_ALLOW);
	CHECK_EQ(compare(HANDED_BACK, SYS_lseek, file, 1, SEEK_SET), -REFUSAL);
	CHECK_EQ(compare(HANDED_BACK, SYS_ftruncate, file, 1, 0), -EMLINK);
	CHECK_EQ(compare(HANDED_BACK, SYS_fchmod, file, 0, 0), -REFUSAL);
	CHECK_EQ(compare(IN_DRIVER, SYS_fsync, file, 0, 0), 0);
}

CASE(child_inherits_the_filter, ON_BACKENDS)
{
	const int file = new_file();

	filter_call(SYS_lseek, REFUSE);
	warm_up();
	expect_success(SPAWN(CHECK_EQ(compare(HANDED_BACK, SYS_lseek, file, 1, 0), -REFUSAL)));
}

static void *seek_under_own_filter(void *file)
{
	filter_call(SYS_lseek, REFUSE);
	CHECK_EQ(compare(HANDED_BACK, SYS_lseek, *(int *)file, 1, SEEK_SET), -REFUSAL);
	return NULL;
}

CASE(threads_on_one_descriptor_keep_their_own_filters, ON_BACKENDS)
{
	int file = new_file();

	filter_call(SYS_linkat, REFUSE);
	for (int round = 0; round < 2; round++) {
		CHECK_EQ(compare(IN_DRIVER, SYS_lseek, file, 2, SEEK_SET), 2);
		join_thread(start_thread(seek_under_own_filter, &file));
	}
}

/* Whatever the filter says of them, they are not made. */
CASE(refused_calls_still_give_enosys, ON_BACKENDS | ON_WORKERS)
{
	struct batchdev_batch *batch = batchdev_new();

	ADD_CALL(batch, SYS_execve);
	ADD_CALL(batch, SYS_execveat, -1);
	ADD_CALL(batch, SYS_clone3);
	ADD_CALL(batch, SYS_exit_group, 1);
	warm_up();
	filter_call_on_all_threads(SYS_execve, SECCOMP_RET_KILL_PROCESS);
	filter_call_on_all_threads(SYS_execveat, REFUSE);
	CHECK_EQ(run_batch(batch).calls, 0);
	for (int op = 0; op < batchdev_count(batch); op++)
		CHECK_EQ(batchdev_get_result(batch, op), -ENOSYS);
}

/* OPS calls that each move an offset by one, but for those that is_denied() picks. */
static struct batchdev_report run_with_denials(bool (*is_denied)(int op))
{
	struct batchdev_batch *batch = batchdev_new();
	const int file = new_file();
	long offset = 0;

	for (int op = 0; op < OPS; op++)
		ADD_CALL(batch, is_denied(op) ? SYS_ftruncate : SYS_lseek, file, 1, SEEK_CUR);
	filter_call(SYS_ftruncate, REFUSE);

	const struct batchdev_report report = run_batch(batch);

	for (int op = 0; op < OPS; op++)
		CHECK_EQ(batchdev_get_result(batch, op), is_denied(op) ? -REFUSAL : ++offset);
	CHECK_EQ(lseek(file, 0, SEEK_END), 0);
	CHECK_EQ(report.calls, OPS);
	CHECK_EQ(report.backend, case_backend);
	return report;
}

static bool in_the_middle(int op)
{
	return op == OPS / 2;
}

CASE(one_denied_call_in_a_thousand_costs_a_few_crossings, ON_PATHS | ON_RING_WORKER)
{
	const struct batchdev_report report = run_with_denials(in_the_middle);
	const struct fdinfo info = fdinfo_of_library();

	CHECK_EQ(info.calls, OPS - 1);
	CHECK_EQ(info.handbacks, 1);
	if (case_on_worker)
		return;
	CHECK_EQ(report.reason, BATCHDEV_REASON_NONE);
	CHECK_EQ(info.entries, 2);
	CHECK_EQ(report.crossings, crossings_of_submits(2) + 1);
}

static bool always(int op)
{
	return op >= 0;
}

static bool every_other(int op)
{
	return op % 2;
}

static void expect_about_one_crossing_an_op(bool (*is_denied)(int op))
{
	const struct batchdev_report report = run_with_denials(is_denied);

	CHECK_LE(fdinfo_of_library().handbacks, OPS / 40);
	if (!case_on_worker)
		CHECK_LE(report.crossings, OPS + OPS / 20);
}

CASE(batch_that_is_all_denied_costs_about_one_crossing_an_op, ON_PATHS | ON_RING_WORKER)
{
	expect_about_one_crossing_an_op(always);
}

CASE(batch_that_is_half_denied_costs_about_one_crossing_an_op, ON_PATHS | ON_RING_WORKER)
{
	expect_about_one_crossing_an_op(every_other);
}

static bool in_the_first_tenth(int op)
{
	return op < OPS / 10;
}

CASE(driver_takes_over_again_after_many_denials, ON_PATHS | ON_RING_WORKER)
{
	run_with_denials(in_the_first_tenth);
	CHECK_GE(fdinfo_of_library().calls, OPS - 3 * OPS / 10);
}

static void run_observed(void (*start_observer)(void), const char *reason)
{
	struct batchdev_batch *batch = batchdev_new();

	filter_call(SYS_ftruncate, REFUSE);

	const struct stall stall = add_stall(batch);
	const int allowed = ADD_CALL(batch, SYS_fchdir, -13);
	const int denied = ADD_CALL(batch, SYS_ftruncate, -13);

	expect_decline(run_and_meanwhile(batch, &stall, start_observer), reason);
	CHECK_EQ(batchdev_get_result(batch, allowed), -EBADF);
	CHECK_EQ(batchdev_get_result(batch, denied), -REFUSAL);
}

static void start_strace(void)
{
	attach_strace("fchdir");
}

CASE(tracer_still_sees_an_allowed_call, ON_PATHS | ON_RING_WORKER)
{
	run_observed(start_strace, "tracer");
	detach_strace();
	CHECK_EQ(count_occurrences(read_text("trace"), "fchdir(-13"), 1);
}

static void start_audit(void)
{
	AUDIT_CALLS(SYS_fchdir);
}

static void check_audit_trail(void)
{
	const int log = open_audit_log();
	char record[2048], watched[64];
	int records = 0;

	run_observed(start_audit, "audit");
	/* Its record ends the trail. */
	CHECK_EQ(OR_ERRNO(fchdir(log)), -ENOTDIR);
	snprintf(watched, sizeof(watched), "syscall=%d success=no exit=%d ", SYS_fchdir, -EBADF);
	do {
		record[MUST(recv(log, record, sizeof(record) - 1, 0))] = 0;
		records += count_occurrences(record + NLMSG_HDRLEN, watched);
	} while (!strstr(record + NLMSG_HDRLEN, " exit=-20 "));
	CHECK_EQ(records, 1);
}

CASE(audit_still_sees_an_allowed_call, ON_PATHS | ON_RING_WORKER)
{
	with_audit(check_audit_trail);
}

static void check_driver_under_filter(void)
{
	filter_call(SYS_lseek, REFUSE);
	CHECK_EQ(compare(HANDED_BACK, SYS_lseek, new_file(), 1, SEEK_SET), -REFUSAL);
	CHECK_EQ(compare(IN_DRIVER, SYS_fsync, new_file(), 0, 0), 0);
}

CASE(audit_without_rules_changes_nothing, ON_PATHS)
{
	with_audit(check_driver_under_filter);
}

static void run_despite(long nr, uint32_t action)
{
	struct batchdev_batch *batch = batchdev_new();
	volatile long count = 0;

	warm_up();
	filter_call_on_all_threads(nr, action);
	add_increment(batch, &count);

	const int parent = ADD_CALL(batch, SYS_getppid);

	run_batch(batch);
	CHECK_EQ(batchdev_get_result(batch, parent), getppid());
	CHECK_EQ(count, 1);
}

CASE(filter_that_fails_the_submit_loses_nothing, ON_PATHS | ON_RING_WORKER)
{
	expect_success(SPAWN(run_despite(SYS_ioctl, SECCOMP_RET_ERRNO | EPERM)));
	expect_success(SPAWN(run_despite(SYS_ioctl, SECCOMP_RET_ERRNO | EINTR)));
}

CASE(filter_that_fakes_the_submit_loses_nothing, ON_PATHS | ON_RING_WORKER)
{
	run_despite(SYS_ioctl, SECCOMP_RET_ERRNO | 0);
}

CASE(filter_on_write_spares_a_batch_that_does_not_write, ON_BACKENDS)
{
	expect_success(SPAWN(run_despite(SYS_write, SECCOMP_RET_ERRNO | EPERM)));
	expect_success(SPAWN(run_despite(SYS_write, SECCOMP_RET_KILL_PROCESS)));
}

static void expect_probe(enum batchdev_backend wanted, enum batchdev_backend backend,
			 enum batchdev_reason due)
{
	enum batchdev_reason reason;

	CHECK_EQ(batchdev_probe(wanted, &reason), backend);
	CHECK_EQ(reason, due);
}

CASE(probe_says_where_a_batch_would_run, ONCE_IN_GUEST)
{
	filter_call(SYS_linkat, REFUSE);
	expect_probe(BATCHDEV_BACKEND_AUTO, BATCHDEV_BACKEND_RING, BATCHDEV_REASON_NONE);
	expect_probe(BATCHDEV_BACKEND_WRITE, BATCHDEV_BACKEND_WRITE, BATCHDEV_REASON_NONE);
	install_filter(
		FILTER({ .nr = SYS_write, .action = REFUSE, .word = ARGUMENT(0), .value = -1 }), 0);
	expect_probe(BATCHDEV_BACKEND_AUTO, BATCHDEV_BACKEND_RING, BATCHDEV_REASON_NONE);
	expect_probe(BATCHDEV_BACKEND_WRITE, BATCHDEV_BACKEND_EMULATOR, BATCHDEV_REASON_SECCOMP);
	filter_call(SYS_ioctl, REFUSE);
	expect_probe(BATCHDEV_BACKEND_AUTO, BATCHDEV_BACKEND_EMULATOR, BATCHDEV_REASON_SECCOMP);
}
