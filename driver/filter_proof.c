// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Proof that struct bd_filter fits the running kernel. A thread of our own stacks known
 * filters, and after each the bitmap must hold exactly the calls that they all allow outright.
 */

#include <linux/completion.h>
#include <linux/filter.h>
#include <linux/hash.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <linux/slab.h>

#include <asm/syscall.h>

#include "filter.h"
#include "filter_proof.h"
#include "shared/call_table.h"
#include "symbols.h"

#define BD_PROOF_FILTERS 2

#define BD_LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define BD_RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define BD_UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)

/* What a filter can do with a call. Only the first may set the call's bit. */
static const struct sock_filter bd_proof_rules[][2] __initconst = {
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_ALLOW) },
	{ BD_LOAD(args), BD_RETURN(SECCOMP_RET_ALLOW) },
	{ BD_LOAD(instruction_pointer), BD_RETURN(SECCOMP_RET_ALLOW) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_LOG) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_TRACE) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_USER_NOTIF) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_ERRNO) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_TRAP) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_KILL_THREAD) },
	{ BD_LOAD(nr), BD_RETURN(SECCOMP_RET_KILL_PROCESS) },
};

/* What seccomp() is given. */
struct bd_proof_filter {
	struct sock_fprog header;
	struct bd_proof_program {
		struct sock_filter start[3];
		struct {
			struct sock_filter test;
			struct sock_filter rule[2];
		} calls[NR_syscalls];
		struct sock_filter end;
	} program;
};

struct bd_proof {
	struct bd_proof_filter filter;
	/* Room for it in the address space of the process that loads the module. */
	struct bd_proof_filter __user *user;
	struct mm_struct *mm;
	struct completion done;
	int error;
};

/* About half of the calls are allowed, in a pattern that fits at no other offset. */
static unsigned int __init bd_proof_rule(unsigned int depth, unsigned int nr)
{
	const unsigned int draw = hash_32(hash_32(nr + 1, 16) * (nr + 1 + depth), 16);

	return draw % 2 ? 0 : draw / 2 % ARRAY_SIZE(bd_proof_rules);
}

static void __init bd_proof_write_program(struct bd_proof_program *program, unsigned int depth)
{
	unsigned int nr;

	/* Refusing all else keeps the bitmap of 32-bit calls from passing for this one. */
	program->start[0] = (struct sock_filter)BD_LOAD(arch);
	program->start[1] = (struct sock_filter)BD_UNLESS_EQUAL_SKIP(syscall_get_arch(current), 1);
	program->start[2] = (struct sock_filter)BD_LOAD(nr);
	for (nr = 0; nr < NR_syscalls; nr++) {
		program->calls[nr].test = (struct sock_filter)BD_UNLESS_EQUAL_SKIP(nr, 2);
		memcpy(program->calls[nr].rule, bd_proof_rules[bd_proof_rule(depth, nr)],
		       sizeof(program->calls[nr].rule));
	}
	program->end = (struct sock_filter)BD_RETURN(SECCOMP_RET_KILL_PROCESS);
}

static int __init bd_proof_attach(struct bd_proof *proof, unsigned int depth)
{
	const u64 args[] = { SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
			     (unsigned long)&proof->user->header, 0, 0, 0 };
	struct bd_proof_filter *filter = &proof->filter;
	struct pt_regs regs;

	filter->header.len = sizeof(filter->program) / sizeof(struct sock_filter);
	filter->header.filter = proof->user->program.start;
	bd_proof_write_program(&filter->program, depth);
	if (copy_to_user(proof->user, filter, sizeof(*filter)))
		return -EFAULT;
	bd_arch_clear_regs(&regs);
	return bd_run_handler(&regs, __NR_seccomp, args);
}

static int __init bd_proof_check(unsigned int last_depth)
{
	struct bd_filter found;
	unsigned int nr, depth;

	if (copy_from_kernel_nofault(&found, bd_filter_current(), sizeof(found)))
		return -EFAULT;
	for (nr = 0; nr < min(NR_syscalls, BD_CALL_TABLE_SIZE); nr++) {
		bool allowed = true;

		for (depth = 0; depth <= last_depth; depth++)
			allowed &= !bd_proof_rule(depth, nr);
		/* The kernel exempts a few calls from all filters, but none that the driver runs. */
		if (bd_call_runs(nr) && test_bit(nr, found.allow_native) != allowed)
			return -EPROTO;
	}
	return 0;
}

static int __init bd_proof_thread(void *argument)
{
	struct bd_proof *proof = argument;
	unsigned int depth;

	task_set_no_new_privs(current);
	kthread_use_mm(proof->mm);
	for (depth = 0; depth < BD_PROOF_FILTERS && !proof->error; depth++)
		proof->error = bd_proof_attach(proof, depth) ?: bd_proof_check(depth);
	kthread_unuse_mm(proof->mm);
	kthread_complete_and_exit(&proof->done, 0);
}

/* A filter stays for life, so it takes a thread that then ends. */
static int __init bd_proof_run(struct bd_proof *proof)
{
	const struct task_struct *thread;

	init_completion(&proof->done);
	thread = kthread_run(bd_proof_thread, proof, KBUILD_MODNAME);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	wait_for_completion(&proof->done);
	return proof->error;
}

/* Returns 0 if it fits, -EPROTO if not, or the errno that kept us from finding out. */
int __init bd_filter_prove(void)
{
	const size_t size = sizeof(struct bd_proof_filter);
	struct bd_proof *proof;
	unsigned long address;
	int error = -ENOMEM;

	if (!current->mm)
		return -EINVAL;
	address = vm_mmap(NULL, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0);
	if (IS_ERR_VALUE(address))
		return address;
	proof = kvzalloc(sizeof(*proof), GFP_KERNEL);
	if (proof) {
		proof->user = (void __user *)address;
		proof->mm = current->mm;
		error = bd_proof_run(proof);
		kvfree(proof);
	}
	vm_munmap(address, size);
	return error;
}
