// SPDX-License-Identifier: MIT
/* Step the caller's only child, and its threads, from one system call to the next. */
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define CALL_STOP (SIGTRAP | 0x80)

/* What tracer_next() returns in place of a status. trial.py has the same. */
enum {
	AT_CALL = -1,
	AT_PAUSE = -2
};

/* A call that is about to be made. trial.py has the same struct. */
struct call {
	int64_t thread, number, args[6];
};

static pid_t child, stopped;

static void require(bool holds, const char *what)
{
	if (!holds) {
		perror(what);
		abort();
	}
}

static void move_registers(int request, int set, void *registers, size_t size)
{
	struct iovec vector = { registers, size };

	require(!ptrace(request, stopped, (long)set, &vector), "registers");
}

#define GET(registers) \
	move_registers(PTRACE_GETREGSET, NT_PRSTATUS, &(registers), sizeof(registers))
#define SET(registers) \
	move_registers(PTRACE_SETREGSET, NT_PRSTATUS, &(registers), sizeof(registers))

#ifdef __x86_64__
#define RESULT rax
#define THIRD_ARG rdx
#define FIFTH_ARG r8

static void skip_call(void)
{
	struct user_regs_struct registers;

	GET(registers);
	registers.orig_rax = -1;
	SET(registers);
}
#else
#define RESULT regs[0]
#define THIRD_ARG regs[2]
#define FIFTH_ARG regs[4]

static void skip_call(void)
{
	int number = -1;

	move_registers(PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
}
#endif

static void finish_call(void)
{
	int status;

	require(!ptrace(PTRACE_SYSCALL, stopped, 0L, 0L), "resume");
	require(waitpid(stopped, &status, __WALL) == stopped && WSTOPSIG(status) == CALL_STOP,
		"wait");
}

static void set_arg(int position, int64_t value)
{
	struct user_regs_struct registers;

	GET(registers);
	*(position == 2 ? &registers.THIRD_ARG : &registers.FIFTH_ARG) = value;
	SET(registers);
}

/* In the child, which pauses from then on by raising SIGUSR1. */
void tracer_submit(void)
{
	require(!ptrace(PTRACE_TRACEME, 0, 0L, 0L) && !raise(SIGSTOP), "PTRACE_TRACEME");
}

void tracer_begin(pid_t pid)
{
	const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;

	child = stopped = pid;
	require(waitpid(pid, NULL, 0) == pid && !ptrace(PTRACE_SETOPTIONS, pid, 0L, options),
		"begin");
}

/* Go on to the next pause, or call if one is asked for. If the child ends, returns its status. */
int tracer_next(struct call *call)
{
	for (long deliver = 0;;) {
		struct __ptrace_syscall_info info;
		int status;

		/* This fails if the thread has been killed meanwhile. */
		ptrace(call ? PTRACE_SYSCALL : PTRACE_CONT, stopped, 0L, deliver);
		do {
			stopped = waitpid(-1, &status, __WALL);
			require(stopped > 0, "waitpid");
			if (stopped == child && !WIFSTOPPED(status))
				return status;
		} while (!WIFSTOPPED(status));

		deliver = WSTOPSIG(status);
		if (deliver == SIGUSR1)
			return AT_PAUSE;
		if (deliver == SIGSTOP || deliver == SIGTRAP || deliver == CALL_STOP)
			deliver = 0;
		if (call && WSTOPSIG(status) == CALL_STOP &&
		    ptrace(PTRACE_GET_SYSCALL_INFO, stopped, sizeof(info), &info) > 0 &&
		    info.op == PTRACE_SYSCALL_INFO_ENTRY) {
			call->thread = stopped;
			call->number = (int64_t)info.entry.nr;
			memcpy(call->args, info.entry.args, sizeof(call->args));
			return AT_CALL;
		}
	}
}

/* Make this call answer with an errno, after it has taken effect or in place of that. */
void tracer_fail(int error, bool takes_effect)
{
	struct user_regs_struct registers;

	if (!takes_effect)
		skip_call();
	finish_call();
	GET(registers);
	registers.RESULT = -error;
	SET(registers);
}

/* Make this call with a smaller count, which is its argument 2 or 4. */
void tracer_shorten(const struct call *call, int position, int64_t count)
{
	set_arg(position, count);
	finish_call();
	set_arg(position, call->args[position]);
}
