// SPDX-License-Identifier: MIT

#include "filter.h"

#include <ucontext.h>
#include <unistd.h>

static void emit(struct filter *filter, uint16_t code, uint32_t operand, uint8_t skip_if_false)
{
	filter->instructions[filter->program.len++] =
		(struct sock_filter)BPF_JUMP(code, operand, 0, skip_if_false);
}

static void emit_rule(struct filter *filter, const struct rule *rule)
{
	if (rule->nr != ANY_CALL) {
		emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
		emit(filter, BPF_JMP | BPF_JEQ | BPF_K, rule->nr, rule->word ? 4 : 1);
	}
	if (rule->word) {
		emit(filter, BPF_LD | BPF_W | BPF_ABS, rule->word, 0);
		emit(filter, BPF_ALU | BPF_AND | BPF_K, ~rule->ignored_bits, 0);
		emit(filter, BPF_JMP | BPF_JEQ | BPF_K, rule->value & ~rule->ignored_bits, 1);
	}
	emit(filter, BPF_RET | BPF_K, rule->action, 0);
}

const struct sock_fprog *compile_rules(struct filter *filter, const struct rule *rules,
				       size_t count)
{
	CHECK_LE(count, MOST_RULES);
	filter->program = (struct sock_fprog){ .filter = filter->instructions };
	for (size_t i = 0; i < count; i++)
		emit_rule(filter, &rules[i]);
	emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0);
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return &filter->program;
}

int install_filter(const struct sock_fprog *program, unsigned int flags)
{
	const long result = MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program));

	/* Otherwise it is a thread that could not be given the filter. */
	CHECK(!result || (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER));
	return (int)result;
}

void filter_call(long nr, unsigned int action)
{
	install_filter(FILTER({ .nr = nr, .action = action }), 0);
}

void filter_call_on_all_threads(long nr, unsigned int action)
{
	install_filter(FILTER({ .nr = nr, .action = action }), SECCOMP_FILTER_FLAG_TSYNC);
}

long answer_trapped_call(void *context, long result)
{
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#ifdef __aarch64__
	const long first_argument = (long)registers->regs[0];

	registers->regs[0] = result;
#else
	const long first_argument = registers->gregs[REG_RDI];

	registers->gregs[REG_RAX] = result;
#endif
	return first_argument;
}

void handle_traps(void (*handler)(int, siginfo_t *, void *))
{
	const struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO };

	MUST(sigaction(SIGSYS, &action, NULL));
}
