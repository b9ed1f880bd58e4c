// SPDX-License-Identifier: MIT
/* Drawing programs, and building each as a batch. */

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "program.h"

#define DRIVER_PAUSE 1024
#define LIBRARY_WINDOW 4096
#define LOOK_BACK 12

/*
 * Arguments: v any value or reference, a an address in the memory or a POINTER's result,
 * o an offset or an OFFSET's result, z a size, and - a constant that set_constants() gives.
 */
static const struct {
	long nr;
	const char *arguments;
} kinds[KIND_COUNT] = {
	[ADD] = { 0, "vv" },
	[SUB] = { 0, "vv" },
	[AND] = { 0, "vv" },
	[OFFSET] = { 0, "v-" },
	[POINTER] = { 0, "-o" },
	[LOAD] = { 0, "az" },
	[STORE] = { 0, "avz" },
	[GOTO] = { 0, "" },
	[GETUID] = { SYS_getuid, "" },
	[SEEK] = { SYS_lseek, "-v-" },
	[UMASK] = { SYS_umask, "v" },
	[COMPARE] = { SYS_futex, "--vvav" },
	[RELEASE] = { SYS_munmap, "v-" },
	[SET_FLAG] = { SYS_prctl, "-v" },
	[GET_FLAG] = { SYS_prctl, "-a" },
	[UNKNOWN] = { UNKNOWN_CALL, "vvvvvv" },
	[SIGNAL] = { SYS_tgkill, "---" },
	[REFUSED] = { SYS_restart_syscall, "v" },
};

/* The label that stands before each op yet to be added, or 0. */
static int labels[MOST_OPS + 1];

#define ANY_OF(array) (array)[draw(COUNT_OF(array))]

static void set_constants(struct op *op)
{
	static const long refused[] = { SYS_restart_syscall, SYS_execve, -1, 0x40000000, 0xff02 };
	struct batchdev_arg *args = op->args;

	switch (op->kind) {
	case OFFSET:
		args[1].value = OFFSET_MASK;
		break;
	case POINTER:
		args[0].value = one_in(8) ? UNMAPPED_BASE : (intptr_t)fixtures.memory + draw(5);
		break;
	case SEEK:
		args[0].value = fixtures.file;
		args[2].value = SEEK_CUR;
		break;
	case COMPARE:
		args[0] = batchdev_ptr(fixtures.memory);
		args[1].value = FUTEX_CMP_REQUEUE_PRIVATE;
		break;
	case SET_FLAG:
	case GET_FLAG:
		args[0].value =
			op->kind == SET_FLAG ? PR_SET_CHILD_SUBREAPER : PR_GET_CHILD_SUBREAPER;
		break;
	case SIGNAL:
		args[0].value = fixtures.pid;
		args[1].value = fixtures.tid;
		args[2].value = PROGRAM_SIGNAL;
		break;
	case REFUSED:
		op->nr = ANY_OF(refused);
		break;
	default:
		break;
	}
}

static int draw_earlier(int index)
{
	return index - 1 - (int)draw(index > 4 && !one_in(3) ? 4 : index);
}

static struct batchdev_arg draw_value(int index)
{
	static const int64_t edges[] = { -4096,	    -4095,     -516,	   -512,      -EINTR,
					 INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN };

	if (index && one_in(3))
		return batchdev_ref(draw_earlier(index));
	if (one_in(4))
		return batchdev_int(one_in(2) ? ANY_OF(edges)
					      : (int64_t)(draw(1 << 16) * 0x9e3779b97f4a7c15));
	return batchdev_int((int64_t)draw(12) - 3);
}

/* A reference to an op of this kind, if there is one near some earlier op. */
static struct batchdev_arg draw_typed(const struct program *program, int index, enum kind kind,
				      int64_t otherwise)
{
	const int from = index && !one_in(3) ? draw_earlier(index) : -1;

	for (int source = from; source >= 0 && source > from - LOOK_BACK; source--) {
		if (program->ops[source].kind == kind)
			return batchdev_ref(source);
	}
	return batchdev_int(otherwise);
}

static struct batchdev_arg draw_argument(const struct program *program, int index, char sort)
{
	switch (sort) {
	case 'a':
		return draw_typed(program, index, POINTER,
				  (intptr_t)fixtures.memory +
					  (one_in(2) ? 0 : draw(MEMORY_SIZE - 7)));
	case 'o':
		return draw_typed(program, index, OFFSET, draw(OFFSET_MASK));
	case 'z':
		return one_in(16) ? draw_value(index) : batchdev_int(1 << draw(4));
	default:
		return draw_value(index);
	}
}

static int label_of(struct batchdev_batch *batch, int target)
{
	if (target == TO_END)
		return BATCHDEV_END;
	if (!labels[target])
		labels[target] = batchdev_label(batch);
	return labels[target];
}

static void place_label(struct batchdev_batch *batch, int index)
{
	if (labels[index])
		CHECK_EQ(batchdev_place(batch, labels[index]), 0);
	labels[index] = 0;
}

/* The builder takes only a good, constant size, so any other is set afterwards. */
static int with_size(struct batchdev_batch *batch, int index, const struct op *op,
		     unsigned int position)
{
	const struct batchdev_arg size = op->args[position];

	if (size.is_reference || size.value != 8)
		CHECK_EQ(batchdev_set_arg(batch, index, position, size), 0);
	return index;
}

static int build(struct batchdev_batch *batch, const struct op *op)
{
	const struct batchdev_arg *args = op->args;

	switch (op->kind) {
	case ADD:
	case POINTER:
		return batchdev_add(batch, args[0], args[1]);
	case SUB:
		return batchdev_sub(batch, args[0], args[1]);
	case AND:
	case OFFSET:
		return batchdev_and(batch, args[0], args[1]);
	case LOAD:
		return with_size(batch, batchdev_load(batch, args[0], 8), op, 1);
	case STORE:
		return with_size(batch, batchdev_store(batch, args[0], args[1], 8), op, 2);
	case GOTO:
		return batchdev_goto(batch, label_of(batch, op->targets[BATCHDEV_JUMP_ZERO]));
	default:
		return batchdev_syscall(batch, op->nr, args, strlen(kinds[op->kind].arguments));
	}
}

/* A long program seldom jumps far, or it would seldom get far. */
static int draw_target(int index, int count)
{
	const int left = count - index;

	if (one_in(count < 64 ? 8 : count / 8))
		return one_in(3) ? TO_END : index + 1 + (int)draw(left);
	return index + 1 + (int)draw(left < 4 ? left : 4);
}

static void add_jump(struct program *program, int index, int count)
{
	const unsigned int outcomes = 1 + draw(7);
	const int target = draw_target(index, count);
	struct op *op = &program->ops[index];

	CHECK_EQ(batchdev_jump(program->batch, index, outcomes, label_of(program->batch, target)),
		 0);
	for (size_t outcome = 0; outcome < COUNT_OF(op->targets); outcome++) {
		if (outcomes & (1U << outcome))
			op->targets[outcome] = target;
	}
	if (outcomes & BATCHDEV_ON_FAILED)
		op->flags |= BATCHDEV_OP_MAY_FAIL;
}

/* Ops that stop the driver are left out of some programs, so that it runs until it must pause. */
static enum kind draw_kind(uint32_t stop_odds)
{
	if (stop_odds && one_in(stop_odds))
		return SET_FLAG + draw(SIGNAL - SET_FLAG + 1);
	return one_in(32) ? REFUSED : draw(SET_FLAG);
}

static void extend(struct program *program, int count)
{
	const uint32_t stop_odds = one_in(3) ? 0 : 2 + draw(count);

	for (int index = program->count; index < count; index++) {
		const enum kind kind = draw_kind(stop_odds);
		const char *arguments = kinds[kind].arguments;
		struct op *op = &program->ops[index];

		*op = (struct op){ .kind = kind, .nr = kinds[kind].nr };
		set_constants(op);
		for (int position = 0; arguments[position]; position++) {
			if (arguments[position] != '-')
				op->args[position] =
					draw_argument(program, index, arguments[position]);
		}
		if (kind == GOTO)
			op->targets[BATCHDEV_JUMP_ZERO] = draw_target(index, count);
		place_label(program->batch, index);
		CHECK_EQ(build(program->batch, op), index);
		if (one_in(2))
			CHECK_EQ(batchdev_set_flags(program->batch, index, op->flags = draw(16)),
				 0);
		for (int jumps = 0; jumps < 2 && one_in(6); jumps++)
			add_jump(program, index, count);
	}
	place_label(program->batch, count);
	totals.ops += count - program->count;
	program->count = count;
}

static int draw_count(void)
{
	static const int edges[] = { DRIVER_PAUSE, LIBRARY_WINDOW, 2 * LIBRARY_WINDOW };

	if (draw(500) < 499)
		return (int)draw(one_in(16) ? 160 : 20);
	totals.long_programs++;
	return ANY_OF(edges) + (one_in(3) ? (int)draw(5) - 2 : (int)draw(DRIVER_PAUSE));
}

void program_generate(struct program *program)
{
	if (!program->batch || one_in(4)) {
		batchdev_free(program->batch);
		program->batch = batchdev_new();
		CHECK(program->batch);
	} else {
		batchdev_clear(program->batch);
	}
	program->count = 0;
	extend(program, draw_count());
	totals.programs++;
}

static void change_argument(struct program *program)
{
	const int index = (int)draw(program->count);
	struct op *op = &program->ops[index];
	const char *arguments = kinds[op->kind].arguments;
	const unsigned int position = draw(strlen(arguments));

	if (!arguments[position] || arguments[position] == '-')
		return;
	op->args[position] = draw_argument(program, index, arguments[position]);
	CHECK_EQ(batchdev_set_arg(program->batch, index, position, op->args[position]), 0);
}

/* Or leave it, as an unchanged batch reruns by a path of its own. */
void program_change(struct program *program)
{
	if (!program->count || one_in(4))
		extend(program, program->count + 1 + (int)draw(8));
	else if (!one_in(3))
		for (uint32_t changes = 1 + draw(4); changes; changes--)
			change_argument(program);
}
