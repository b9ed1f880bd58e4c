// SPDX-License-Identifier: MIT
/*
 * Each action of a filter meets a batched call as it does a direct one, whenever the filter was
 * set, and whether it is the first or on top of another. The calls around it stay in the driver.
 */

#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support/fdinfo.h"
#include "support/filter.h"
#include "support/observers.h"
#include "support/process.h"
#include "support/running.h"

#define ANSWER 77
#define ACTION_DATA 42
/* So many allowed calls lie between two that are handed back, that the library keeps on. */
#define PADDING 16

enum moment {
	BEFORE,
	BY_AN_OP,
	BY_ANOTHER_THREAD,
	MOMENTS,
};

enum supervisor {
	NO_SUPERVISOR,
	LISTENER_THAT_ANSWERS,
	LISTENER_THAT_CONSENTS,
	TRACER,
};

/* What became of the judged call, a mkdirat. */
struct fate {
	long result;
	/* How often a handler, a listener or a tracer was shown it. */
	int sightings;
	bool took_effect;
	bool next_call_ran;
	int fatal_signal;
};

static struct {
	uint32_t action;
	enum supervisor supervisor;
	enum moment moment;
	bool stacked, batched;
} trial;

static struct fate *fate;
static const struct sock_fprog *program;
static volatile long listener;
static volatile pid_t *caller;

static unsigned int install_flags(void)
{
	const bool listens = trial.supervisor == LISTENER_THAT_ANSWERS ||
			     trial.supervisor == LISTENER_THAT_CONSENTS;

	return SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
	       (listens ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0);
}

static void install(void)
{
	listener = install_filter(program, install_flags());
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	CHECK_EQ(signal, SIGSYS);
	CHECK_EQ(info->si_syscall, SYS_mkdirat);
	CHECK_EQ(info->si_errno, ACTION_DATA);
	CHECK_EQ((int)answer_trapped_call(context, ANSWER), AT_FDCWD);
	fate->sightings++;
}

static void answer_notification(void)
{
	struct seccomp_notif request = { 0 };
	struct seccomp_notif_resp response = { 0 };

	AWAIT(listener);
	MUST(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request));
	CHECK_EQ(request.pid, *caller);
	CHECK_EQ(request.data.nr, SYS_mkdirat);
	CHECK_STREQ((const char *)request.data.args[1], "judged");
	CHECK(file_exists("before") && !file_exists("judged") && !file_exists("after"));
	fate->sightings++;
	response.id = request.id;
	if (trial.supervisor == LISTENER_THAT_CONSENTS)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		response.val = ANSWER;
	MUST(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

static void call_directly(void)
{
	*caller = gettid();
	MUST(symlink(".", "before"));
	install();
	fate->result = OR_ERRNO(syscall(SYS_mkdirat, AT_FDCWD, "judged", 0700));
	MUST(symlink(".", "after"));
}

static void add_padding(struct batchdev_batch *batch)
{
	for (int i = 0; i < PADDING; i++)
		ADD_CALL(batch, SYS_getppid);
}

static void add_install(struct batchdev_batch *batch)
{
	const int installed = ADD_CALL(batch, SYS_seccomp, SECCOMP_SET_MODE_FILTER, install_flags(),
				       (long)program);

	batchdev_store(batch, batchdev_int((intptr_t)&listener), batchdev_ref(installed),
		       sizeof(listener));
}

static void expect_only_judged_call_outside(const struct batchdev_report *report)
{
	const struct fdinfo info = fdinfo_of_library();
	const int handbacks = (trial.action != SECCOMP_RET_ALLOW) + (trial.moment == BY_AN_OP);

	CHECK_EQ(report->backend, case_backend);
	CHECK_EQ(info.declines, 0);
	CHECK_EQ(info.handbacks, handbacks);
	CHECK_EQ(info.calls, report->calls - handbacks);
}

static void call_in_batch(void)
{
	struct batchdev_batch *batch = batchdev_new();
	struct stall stall;

	warm_up();
	batchdev_store(batch, batchdev_int((intptr_t)caller),
		       batchdev_ref(ADD_CALL(batch, SYS_gettid)), sizeof(*caller));
	ADD_CALL(batch, SYS_symlinkat, (long)".", AT_FDCWD, (long)"before");
	add_padding(batch);
	if (trial.moment == BY_ANOTHER_THREAD) {
		stall = add_stall(batch);
	} else if (trial.moment == BY_AN_OP) {
		add_install(batch);
		add_padding(batch);
	} else {
		install();
	}

	const int judged = ADD_CALL(batch, SYS_mkdirat, AT_FDCWD, (long)"judged", 0700);

	ADD_CALL(batch, SYS_symlinkat, (long)".", AT_FDCWD, (long)"after");
	add_padding(batch);

	const struct batchdev_report report = trial.moment == BY_ANOTHER_THREAD
						      ? run_and_meanwhile(batch, &stall, install)
						      : run_batch(batch);

	fate->result = batchdev_get_result(batch, judged);
	if (case_backend != BATCHDEV_BACKEND_EMULATOR)
		expect_only_judged_call_outside(&report);
}

static void *make_calls(void *unused)
{
	if (trial.batched)
		call_in_batch();
	else
		call_directly();
	return unused;
}

/* The calls are another thread's, so that this one can listen, or outlive it. */
static void play(void)
{
	program = FILTER({ .nr = SYS_mkdirat, .action = trial.action });
	if (trial.stacked)
		filter_call(SYS_linkat, REFUSE);
	handle_traps(on_trap);

	const pthread_t thread = start_thread(make_calls, NULL);

	if (install_flags() & SECCOMP_FILTER_FLAG_NEW_LISTENER)
		answer_notification();
	if (trial.action == SECCOMP_RET_KILL_THREAD) {
		AWAIT(*caller && !thread_state(*caller));
		return;
	}
	join_thread(thread);
}

/* It stops at no call but those that the filter picks, so the gate stays open. */
static int trace(pid_t child)
{
	for (;;) {
		int status, signal = 0;
		const pid_t thread = MUST(waitpid(-1, &status, __WALL));
		unsigned long data;

		if (!WIFSTOPPED(status)) {
			if (thread == child)
				return status;
			continue;
		}
		if (status >> 16 == PTRACE_EVENT_SECCOMP) {
			MUST(ptrace(PTRACE_GETEVENTMSG, thread, 0, &data));
			CHECK_EQ(data, ACTION_DATA);
			CHECK(file_exists("before") && !file_exists("judged"));
			fate->sightings++;
		} else if (WSTOPSIG(status) == SIGSTOP) {
			MUST(ptrace(PTRACE_SETOPTIONS, thread, 0,
				    PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE));
		} else if (WSTOPSIG(status) != SIGTRAP) {
			signal = WSTOPSIG(status);
		}
		/* It may have been ended meanwhile, with its process. */
		CHECK(!ptrace(PTRACE_CONT, thread, 0, signal) || errno == ESRCH);
	}
}

static int play_in_child(void)
{
	if (trial.supervisor != TRACER)
		return wait_status(SPAWN(play()));
	return trace(SPAWN(MUST(ptrace(PTRACE_TRACEME, 0, 0, 0)); raise(SIGSTOP); play()));
}

static void expect_fate(const struct fate *due)
{
	*fate = (struct fate){ .result = BATCHDEV_NOT_RUN };
	*caller = 0;

	const int status = play_in_child();

	fate->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	fate->took_effect = !remove("judged");
	fate->next_call_ran = !remove("after");
	if ((status && !fate->fatal_signal) || fate->result != due->result ||
	    fate->sightings != due->sightings || fate->took_effect != due->took_effect ||
	    fate->next_call_ran != due->next_call_ran || fate->fatal_signal != due->fatal_signal)
		FAIL("%s, moment %d, stacked %d: result %ld, seen %d, effect %d, next %d, status %#x",
		     trial.batched ? "batched" : "direct", trial.moment, trial.stacked,
		     fate->result, fate->sightings, fate->took_effect, fate->next_call_ran, status);
	MUST(remove("before"));
}

#define TRIALS (2 * (1 + MOMENTS))

static void compare(uint32_t action, enum supervisor supervisor, struct fate due)
{
	MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
	fate = shared_memory(sizeof(*fate));
	caller = shared_memory(sizeof(*caller));
	trial.action = action;
	trial.supervisor = supervisor;
	for (int stacked = 0; stacked < 2; stacked++) {
		trial.stacked = stacked;
		trial.batched = false;
		expect_fate(&due);
		trial.batched = true;
		for (int moment = 0; moment < MOMENTS; moment++) {
			trial.moment = moment;
			expect_fate(&due);
		}
	}
}

static struct fate runs(int sightings)
{
	return (struct fate){ .sightings = sightings, .took_effect = true, .next_call_ran = true };
}

static struct fate gives(long result, int sightings)
{
	return (struct fate){ .result = result, .sightings = sightings, .next_call_ran = true };
}

static struct fate never_returns(int fatal_signal)
{
	return (struct fate){ .result = BATCHDEV_NOT_RUN, .fatal_signal = fatal_signal };
}

CASE(allow, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_ALLOW, NO_SUPERVISOR, runs(0));
}

CASE(error, ON_BACKENDS | ON_WORKERS)
{
	compare(REFUSE, NO_SUPERVISOR, gives(-REFUSAL, 0));
}

CASE(faked_success, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_ERRNO | 0, NO_SUPERVISOR, gives(0, 0));
}

CASE(log, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_LOG, NO_SUPERVISOR, runs(0));
}

static void count_log_records(void)
{
	const int log = open_audit_log();
	char record[2048], judged[32], last[32];
	int records = 0;

	compare(SECCOMP_RET_LOG, NO_SUPERVISOR, runs(0));
	/* Its record ends the trail. */
	filter_call(SYS_getppid, SECCOMP_RET_LOG);
	getppid();
	snprintf(judged, sizeof(judged), " syscall=%d ", SYS_mkdirat);
	snprintf(last, sizeof(last), " syscall=%d ", SYS_getppid);
	do {
		record[MUST(recv(log, record, sizeof(record) - 1, 0))] = 0;
		records += strstr(record + NLMSG_HDRLEN, judged) &&
			   strstr(record + NLMSG_HDRLEN, " code=0x7ffc0000");
	} while (!strstr(record + NLMSG_HDRLEN, last));
	CHECK_EQ(records, TRIALS);
}

CASE(log_has_one_record_of_each_call, ON_PATHS)
{
	with_audit(count_log_records);
}

CASE(trap, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_TRAP | ACTION_DATA, NO_SUPERVISOR, gives(ANSWER, 1));
}

CASE(trace, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_TRACE | ACTION_DATA, TRACER, runs(1));
}

CASE(trace_with_no_tracer, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_TRACE, NO_SUPERVISOR, gives(-ENOSYS, 0));
}

CASE(notify_and_answer, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_USER_NOTIF, LISTENER_THAT_ANSWERS, gives(ANSWER, 1));
}

CASE(notify_and_consent, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_USER_NOTIF, LISTENER_THAT_CONSENTS, runs(1));
}

CASE(notify_with_no_listener, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_USER_NOTIF, NO_SUPERVISOR, gives(-ENOSYS, 0));
}

CASE(kill_thread, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_KILL_THREAD, NO_SUPERVISOR, never_returns(0));
}

CASE(kill_process, ON_BACKENDS | ON_WORKERS)
{
	compare(SECCOMP_RET_KILL_PROCESS, NO_SUPERVISOR, never_returns(SIGSYS));
}
