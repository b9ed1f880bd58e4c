// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Our implementation of the design of sys_batch (github.com/c-blake/batch), as a
 * baseline. ftrace diverts system call 183 here, in process context, so the
 * calls in a batch may sleep.
 */

#include "symbols.c"

#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>

#include "shared/call_table.h"
#include "sys_batch.h"

#define SB_MAX_CALLS (1UL << 20)

/* Calling through this, as the original does, also avoids our hook on the dispatcher. */
static const sys_call_ptr_t *sb_handlers __ro_after_init;

/* The kernel's copies of the caller's two arrays, and where those are. */
struct sb_batch {
	struct sys_batch_call *calls;
	long *results;
	unsigned long user_calls;
	unsigned long user_results;
	unsigned long count;
};

/* Our copy of the word at a user address, if that lies in one of the arrays. */
static long *sb_copy_of(const struct sb_batch *batch, unsigned long address)
{
	unsigned long offset = address - batch->user_results;

	if (offset <= batch->count * sizeof(*batch->results) - sizeof(long))
		return (void *)batch->results + offset;
	offset = address - batch->user_calls;
	if (offset <= batch->count * sizeof(*batch->calls) - sizeof(long))
		return (void *)batch->calls + offset;
	return NULL;
}

static long sb_copy_word(const struct sb_batch *batch, unsigned long to, unsigned long from)
{
	long *copy = sb_copy_of(batch, from);
	long word;

	if (copy)
		word = *copy;
	else if (get_user(word, (long __user *)from))
		return -EFAULT;

	copy = sb_copy_of(batch, to);
	if (copy)
		*copy = word;
	return put_user(word, (long __user *)to);
}

static __always_inline long sb_call(struct pt_regs *regs, const struct sys_batch_call *call)
{
	const unsigned int argc = call->argc;
	unsigned int nr = call->nr;
	long result;

	if (nr >= NR_syscalls || argc > SYS_BATCH_MAX_ARGS)
		return -ENOSYS;
	nr = array_index_nospec(nr, NR_syscalls);
	if (!bd_call_runs(nr))
		return -ENOSYS;

	regs->orig_ax = nr;
	regs->di = argc > 0 ? call->arg[0] : 0;
	regs->si = argc > 1 ? call->arg[1] : 0;
	regs->dx = argc > 2 ? call->arg[2] : 0;
	regs->r10 = argc > 3 ? call->arg[3] : 0;
	regs->r8 = argc > 4 ? call->arg[4] : 0;
	regs->r9 = argc > 5 ? call->arg[5] : 0;
	result = sb_handlers[nr](regs);
	/* This design can't restart a call. */
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK ? -EINTR : result;
}

/* Returns the index of the op that ended the batch. */
static long sb_interpret(const struct sb_batch *batch)
{
	struct pt_regs regs;

	bd_arch_clear_regs(&regs);
	for (unsigned long i = 0; i < batch->count; i++) {
		const struct sys_batch_call *call = &batch->calls[i];
		long result, jump;

		if (call->nr == SYS_BATCH_NR_COPY) {
			result = sb_copy_word(batch, call->arg[0], call->arg[1]);
			if (result)
				batch->results[i] = result;
			continue;
		}
		result = sb_call(&regs, call);
		batch->results[i] = result;
		if (IS_ERR_VALUE(result))
			jump = call->jump_failed;
		else
			jump = result ? call->jump_positive : call->jump_zero;
		if (jump < 0)
			return i;
		i += jump;
	}
	return batch->count - 1;
}

static long sb_run(unsigned long user_results, unsigned long user_calls, unsigned long count)
{
	struct sb_batch batch = { .user_calls = user_calls, .user_results = user_results,
				  .count = count };
	long last = -EFAULT;

	if (!user_calls)
		return -EFAULT;
	if (!count)
		return 0;
	if (count > SB_MAX_CALLS)
		return -E2BIG;
	batch.calls = kvcalloc(count, sizeof(*batch.calls) + sizeof(*batch.results), GFP_KERNEL);
	if (!batch.calls)
		return -ENOMEM;
	batch.results = (long *)(batch.calls + count);

	if (!copy_from_user(batch.calls, (void __user *)user_calls, count * sizeof(*batch.calls))) {
		last = sb_interpret(&batch);
		if (copy_to_user((void __user *)user_results, batch.results, count * sizeof(long)))
			last = -EFAULT;
	}
	kvfree(batch.calls);
	return last;
}

/* Runs in place of the dispatcher, holding the module. */
static long sb_entry(const struct pt_regs *regs)
{
	const long result = sb_run(regs->di, regs->si, regs->dx);

	module_put(THIS_MODULE);
	return result;
}

static void notrace sb_divert(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			      struct ftrace_regs *fregs)
{
	const struct pt_regs *regs = (void *)ftrace_regs_get_argument(fregs, 0);

	/* The driver calls the dispatcher too, but with registers of its own. */
	if (regs->orig_ax == SYS_BATCH_NR && regs == current_pt_regs() &&
	    try_module_get(THIS_MODULE))
		ftrace_regs_set_instruction_pointer(fregs, (unsigned long)sb_entry);
}

static struct ftrace_ops sb_hook = {
	.func = sb_divert,
	.flags = FTRACE_OPS_FL_IPMODIFY,
};

static int __init sb_init(void)
{
	/* The handler of slot 183 itself is built without ftrace. */
	char dispatcher[] = BD_ARCH_DISPATCH_NAME;
	void *table;
	int error;

	BUILD_BUG_ON(NR_syscalls > BD_CALL_TABLE_SIZE);
	if (bd_symbols_init() || !bd_symbols_find("sys_call_table", &table))
		return -ENODEV;
	sb_handlers = table;

	error = ftrace_set_filter(&sb_hook, dispatcher, strlen(dispatcher), 1);
	if (!error)
		error = register_ftrace_function(&sb_hook);
	if (error)
		ftrace_free_filter(&sb_hook);
	return error;
}

static void __exit sb_exit(void)
{
	/* This also waits for tasks that have put the module but not yet left its text. */
	unregister_ftrace_function(&sb_hook);
	ftrace_free_filter(&sb_hook);
}

module_init(sb_init);
module_exit(sb_exit);

MODULE_DESCRIPTION("Benchmark baseline: the sys_batch design as system call 183");
MODULE_LICENSE("Dual MIT/GPL");
