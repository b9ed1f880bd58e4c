/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The batch language: order, references, jumps and in-line ops. The driver's two
 * submission paths and the library's emulator each compile this file, after
 * defining struct bd_host, READ_ONCE, likely, unlikely and these hooks:
 *
 * bd_host_pending(host, machine)	0, or the state in which to stop before this op
 * bd_host_fetch(host, &op, result)	point op to where it can be read; false if it can't be
 * bd_host_get_result(from, copy)	false if it is out of reach
 * bd_host_put_result(to, value, status)	likewise
 * bd_host_clamp(index, size)		index, kept below size even under speculation
 * bd_host_runs(class)			whether calls of this class are made here
 * bd_host_call(host, nr, args)		make a system call
 * bd_host_failed(host, error)		0, or the state in which to stop with no result
 * bd_host_load(), bd_host_store()	touch the caller's memory; 0 or a negative errno
 *
 * A host that defines BD_HOST_HAS_SHORT_PATHS has three more:
 *
 * bd_host_call_short(host, nr, args)	make a call that may take a short path
 * bd_host_holds_file(host)		whether the next call has to be made so, whatever its class
 * bd_host_let_go(host)			finish what a short path has put off
 *
 * A host that defines BD_HOST_ASKS_FILTER makes calls that no filter or tracer sees, and has these:
 *
 * bd_host_is_filtered()		whether it will ask a filter about each call of these ops
 * bd_host_filter_allows(nr)		if so, whether this one may be made here
 * bd_host_gate(machine, filtered)	0, or the state in which to stop as others must see the op
 *
 * Another thread may rewrite the ops meanwhile, so a field is used as it was when read and checked.
 */
#ifndef BD_INTERPRETER_H
#define BD_INTERPRETER_H

#include "call_table.h"
#include "machine.h"

#ifndef BD_HOST_HAS_SHORT_PATHS
#define bd_host_holds_file(host) ((void)(host), false)
#define bd_host_call_short bd_host_call
#define bd_host_let_go(host) ((void)(host))
#define bd_is_plain(step, class) ((void)(step), bd_host_runs(class))
#else
/* In a register: the compiler would rather load it for each op. */
#define bd_is_plain(step, class)                                \
	({                                                      \
		__asm__("" : "+r"((step)->plain_class));        \
		(class) == (step)->plain_class;                 \
	})
#endif

#ifndef BD_HOST_ASKS_FILTER
#define bd_host_is_filtered() false
#define bd_host_gate(machine, filtered) ((void)(machine), (void)(filtered), 0)
#define bd_host_filter_allows(nr) ((void)(nr), true)
#endif

#ifndef __KERNEL__
#define __uninitialized
#endif

#define BD_MAX_ERRNO 4095
#define BD_NO_CLASS 0xff

/* No state of the ABI: the op has its result, so go on. */
#define BD_CONTINUE 0

/* An op's nr, references and flags are read as one word, so one test shows a plain call. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
enum { BD_NR_SHIFT = 0, BD_REFERENCES_SHIFT = 16, BD_FLAGS_SHIFT = 24 };
#else
enum { BD_NR_SHIFT = 16, BD_REFERENCES_SHIFT = 8, BD_FLAGS_SHIFT = 0 };
#endif
#define BD_NR(nr) ((__u32)(nr) << BD_NR_SHIFT)
#define BD_REFERENCES(references) ((__u32)(references) << BD_REFERENCES_SHIFT)
#define BD_FLAGS(flags) ((__u32)(flags) << BD_FLAGS_SHIFT)

typedef __u32 __attribute__((__may_alias__)) bd_head_word;

/* The op in hand. */
struct bd_step {
	const struct batchdev_op *op;
	struct batchdev_result *result;
	const struct batchdev_result *first_result;
	__u32 head;
	__u64 args[BATCHDEV_MAX_ARGS];
	__u32 skip;
	/* The class of call that goes straight to its handler. */
	unsigned char plain_class;
	bool filtered;
};

static __always_inline __u16 bd_nr(const struct bd_step *step)
{
	return step->head >> BD_NR_SHIFT;
}

static __always_inline bool bd_is_errno(__s64 value)
{
	return (__u64)value >= (__u64)-BD_MAX_ERRNO;
}

static __always_inline int bd_set_result(struct bd_step *step, __s64 value, __u64 status,
				     unsigned int jump)
{
	if (unlikely(!bd_host_put_result(step->result, value, status)))
		return BATCHDEV_STATE_FAULT;
	step->skip = READ_ONCE(step->op->skip[jump]);
	return BD_CONTINUE;
}

static __always_inline int bd_set_call_result(struct bd_step *step, __s64 value)
{
	if (value > 0)
		return bd_set_result(step, value, BATCHDEV_STATUS_OK, BATCHDEV_JUMP_POSITIVE);
	if (value == 0)
		return bd_set_result(step, value, BATCHDEV_STATUS_OK, BATCHDEV_JUMP_ZERO);
	if (bd_is_errno(value))
		return bd_set_result(step, value, BATCHDEV_STATUS_FAILED, BATCHDEV_JUMP_FAILED);
	return bd_set_result(step, value, BATCHDEV_STATUS_OK, BATCHDEV_JUMP_POSITIVE);
}

static __always_inline int bd_set_value_result(struct bd_step *step, __s64 value)
{
	if (value < 0)
		return bd_set_result(step, value, BATCHDEV_STATUS_OK, BATCHDEV_JUMP_FAILED);
	return bd_set_call_result(step, value);
}

/* Give the op in hand a result that took no system call. */
static __always_inline int bd_uncounted(struct bd_machine *machine, int state)
{
	if (likely(state == BD_CONTINUE))
		machine->progress.calls--;
	return state;
}

static __always_inline int bd_returned(struct bd_host *host, struct bd_step *step, __s64 value)
{
	/* The commonest result, so it is tested first. */
	if (value == 0)
		return bd_set_call_result(step, 0);
	if (unlikely(value < 0)) {
		int state = bd_host_failed(host, value);

		if (state)
			return state;
		if (value == -EINTR && (READ_ONCE(step->op->flags) & BATCHDEV_OP_RETRY))
			return BATCHDEV_STATE_SIGNALLED;
	}
	return bd_set_call_result(step, value);
}

static __always_inline bool bd_needs_real_filter(const struct bd_step *step, unsigned long nr)
{
	return step->filtered && unlikely(!bd_host_filter_allows(nr));
}

static __always_inline int bd_call(struct bd_host *host, struct bd_step *step, unsigned long nr)
{
	if (bd_needs_real_filter(step, nr))
		return BATCHDEV_STATE_HANDED_BACK;
	return bd_returned(host, step, bd_host_call(host, nr, step->args));
}

static __always_inline int bd_call_short(struct bd_host *host, struct bd_step *step,
					 unsigned long nr)
{
	__s64 value;

	if (bd_needs_real_filter(step, nr))
		return BATCHDEV_STATE_HANDED_BACK;
	value = bd_host_call_short(host, nr, step->args);
	step->plain_class = bd_host_holds_file(host) ? BD_NO_CLASS : BD_CALL_RUN;
	return bd_returned(host, step, value);
}

static __always_inline bool bd_is_access_size(__u64 size)
{
	return likely(size == 8) || size == 4 || size == 2 || size == 1;
}

static __always_inline int bd_run_inline(struct bd_host *host, struct bd_step *step)
{
	const bool computed_address = step->head & BD_REFERENCES(1);
	const __u64 *args = step->args;
	__u64 value = 0;
	int error = -EINVAL;

	switch (__builtin_expect(bd_nr(step), BATCHDEV_NR_LOAD)) {
	case BATCHDEV_NR_ADD:
		return bd_set_value_result(step, args[0] + args[1]);
	case BATCHDEV_NR_SUB:
		return bd_set_value_result(step, args[0] - args[1]);
	case BATCHDEV_NR_AND:
		return bd_set_value_result(step, args[0] & args[1]);
	case BATCHDEV_NR_LOAD:
		if (bd_is_access_size(args[1]))
			error = bd_host_load(args[0], &value, args[1], computed_address);
		break;
	case BATCHDEV_NR_STORE:
		/* Another thread may act on what is stored. */
		bd_host_let_go(host);
		if (bd_is_access_size(args[2]))
			error = bd_host_store(args[0], args[1], args[2], computed_address);
		break;
	default:
		return BATCHDEV_STATE_INVALID;
	}
	return error ? bd_set_call_result(step, error) : bd_set_value_result(step, value);
}

/* Replace an argument that is a reference. False if the op can't run; *state may say more. */
static __always_inline bool bd_resolve(struct bd_step *step, unsigned int position, int *state)
{
	const unsigned long earlier_ops = step->result - step->first_result;
	const unsigned long between = step->args[position] - 1;
	struct batchdev_result source;

	if (!(step->head & BD_REFERENCES(1U << position)))
		return true;
	if (unlikely(between >= earlier_ops)) {
		*state = BATCHDEV_STATE_INVALID;
		return false;
	}
	if (!bd_host_get_result(step->result - 1 - bd_host_clamp(between, earlier_ops), &source)) {
		*state = BATCHDEV_STATE_FAULT;
		return false;
	}
	step->args[position] = source.value;
	return bd_is_usable(&source, step->head >> BD_FLAGS_SHIFT);
}

/* Unrolled, so that the arguments stay in registers. Mostly only the first is a reference. */
static __always_inline bool bd_resolve_all(struct bd_step *step, int *state)
{
	return bd_resolve(step, 0, state) &&
	       (likely(!(step->head & BD_REFERENCES(0xfe))) ||
		(bd_resolve(step, 1, state) && bd_resolve(step, 2, state) &&
		 bd_resolve(step, 3, state) && bd_resolve(step, 4, state) &&
		 bd_resolve(step, 5, state)));
}

static __always_inline int bd_execute_beyond_table(struct bd_machine *machine, struct bd_host *host,
						   struct bd_step *step)
{
	const int state = bd_host_gate(machine, step->filtered);

	if (unlikely(state))
		return state;
	if (bd_nr(step) >= BATCHDEV_NR_INLINE)
		return bd_uncounted(machine, bd_run_inline(host, step));
	if (!bd_host_runs(BD_CALL_HANDED_BACK))
		return BATCHDEV_STATE_HANDED_BACK;
	return bd_call(host, step, bd_nr(step));
}

static __always_inline int bd_execute(struct bd_machine *machine, struct bd_host *host,
				      struct bd_step *step)
{
	const __u32 plain = BD_NR(BD_CALL_TABLE_SIZE - 1) | BD_FLAGS(BD_OP_FLAGS);
	const __u32 valid = plain | BD_NR(0xffff) | BD_REFERENCES((1U << BATCHDEV_MAX_ARGS) - 1);
	unsigned long nr;
	int closed;

	step->args[0] = READ_ONCE(step->op->args[0]);
	step->args[1] = READ_ONCE(step->op->args[1]);
	step->args[2] = READ_ONCE(step->op->args[2]);
	step->args[3] = READ_ONCE(step->op->args[3]);
	step->args[4] = READ_ONCE(step->op->args[4]);
	step->args[5] = READ_ONCE(step->op->args[5]);

	if (unlikely(step->head & ~plain)) {
		int state = BD_CONTINUE;

		if (unlikely(step->head & ~valid))
			return BATCHDEV_STATE_INVALID;
		if (unlikely(!bd_resolve_all(step, &state))) {
			if (state == BD_CONTINUE)
				state = bd_set_result(step, BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN,
						  BATCHDEV_JUMP_FAILED);
			return bd_uncounted(machine, state);
		}
		if (unlikely(step->head & BD_NR(0x10000 - BD_CALL_TABLE_SIZE)))
			return bd_execute_beyond_table(machine, host, step);
	}
	/* Only now, with the call fixed: reading an op can wait for as long as a thread likes. */
	closed = bd_host_gate(machine, step->filtered);
	if (unlikely(closed))
		return closed;
	nr = (step->head >> BD_NR_SHIFT) & (BD_CALL_TABLE_SIZE - 1);
	/* Or the compiler keeps it in two widths. */
	__asm__("" : "+r"(nr));
	if (likely(bd_is_plain(step, bd_call_classes[nr])))
		return bd_call(host, step, nr);
	/* Read afresh, so that the test above needs no register. */
	switch (READ_ONCE(bd_call_classes[nr])) {
	case BD_CALL_HANDED_BACK:
		return BATCHDEV_STATE_HANDED_BACK;
	case BD_CALL_REFUSED:
		return bd_uncounted(machine, bd_set_call_result(step, -ENOSYS));
	default:
		return bd_call_short(host, step, nr);
	}
}

static __always_inline int bd_pass_over(struct bd_machine *machine, struct bd_step *step)
{
	if (!bd_host_put_result(step->result, BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN))
		return BATCHDEV_STATE_FAULT;
	if (step->skip)
		step->skip--;
	return bd_uncounted(machine, BD_CONTINUE);
}

static __always_inline int bd_advance(struct bd_machine *machine, struct bd_host *host,
				      struct bd_step *step, const struct batchdev_op *op,
				      bool cleanup)
{
	int state;

	if (unlikely(step->skip))
		return bd_pass_over(machine, step);

	state = bd_host_pending(host, machine);
	if (unlikely(state))
		return state;

	step->op = op;
	if (unlikely(!bd_host_fetch(host, &step->op, step->result)))
		return BATCHDEV_STATE_FAULT;
	step->head = READ_ONCE(*(const bd_head_word *)step->op);
	if (cleanup && !(step->head & BD_FLAGS(BATCHDEV_OP_CLEANUP)))
		return bd_pass_over(machine, step);

	state = bd_execute(machine, host, step);
	if (cleanup)
		step->skip = 0;
	return state;
}

static __always_inline void bd_loop(struct bd_machine *machine, struct bd_host *host, __u32 end,
				    bool cleanup, bool filtered)
{
	struct batchdev_progress *progress = &machine->progress;
	const struct batchdev_op *op = machine->ops + progress->cursor;
	const struct batchdev_result *last = machine->results + end;
	struct bd_step step __uninitialized;
	int state = BD_CONTINUE;
	__u32 cursor;

	step.first_result = machine->results;
	step.result = machine->results + progress->cursor;
	step.skip = progress->skip;
	step.plain_class = BD_CALL_RUN;
	step.filtered = filtered;
	for (; step.result != last; op++, step.result++) {
		state = bd_advance(machine, host, &step, op, cleanup);
		if (unlikely(state != BD_CONTINUE))
			break;
	}

	/* Count every op here, and take back those that made no call: they are the rare ones. */
	cursor = step.result - step.first_result;
	progress->calls += cursor - progress->cursor;
	progress->cursor = cursor;
	progress->skip = step.skip;
	if (state == BD_CONTINUE)
		state = cursor == machine->count ? BATCHDEV_STATE_DONE : BATCHDEV_STATE_PAUSED;
	progress->state = state;
}

/* Run from the cursor up to op number end, or until something stops the batch. */
static __always_inline void bd_interpret(struct bd_machine *machine, struct bd_host *host,
					 __u32 end)
{
	/* A loop for each case, so that the commonest pays for neither of the others. */
	if (unlikely(machine->flags & BATCHDEV_SUBMIT_CLEANUP))
		bd_loop(machine, host, end, true, bd_host_is_filtered());
	else if (bd_host_is_filtered())
		bd_loop(machine, host, end, false, true);
	else
		bd_loop(machine, host, end, false, false);
	bd_host_let_go(host);
}

#endif
