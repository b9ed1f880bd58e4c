// SPDX-License-Identifier: MIT
/* What a program means, worked out from the manual, with no system call and none of our code. */

#include "program.h"

static struct batchdev_result gives(uint64_t value)
{
	return (struct batchdev_result){ (int64_t)value, BATCHDEV_STATUS_OK };
}

static struct batchdev_result fails(int error)
{
	return (struct batchdev_result){ -error, BATCHDEV_STATUS_FAILED };
}

static unsigned char *memory_at(struct world *world, uint64_t address)
{
	const uint64_t offset = address - (uintptr_t)fixtures.memory;

	return offset < MEMORY_SIZE ? world->memory + offset : NULL;
}

static struct batchdev_result load(const unsigned char *memory, uint64_t size)
{
	uint64_t value = 0;

	if (size != 1 && size != 2 && size != 4 && size != 8)
		return fails(EINVAL);
	if (!memory)
		return fails(EFAULT);
	while (size--)
		value = value << 8 | memory[size];
	return gives(value);
}

static struct batchdev_result store(unsigned char *memory, uint64_t value, uint64_t size)
{
	const struct batchdev_result probe = load(memory, size);

	if (probe.status == BATCHDEV_STATUS_FAILED)
		return probe;
	for (uint64_t byte = 0; byte < size; byte++)
		memory[byte] = value >> 8 * byte;
	return gives(0);
}

static struct batchdev_result perform(enum kind kind, const uint64_t *args, struct world *world)
{
	const unsigned int old_umask = world->umask;

	switch (kind) {
	case ADD:
	case POINTER:
	case GOTO:
		return gives(args[0] + args[1]);
	case SUB:
		return gives(args[0] - args[1]);
	case AND:
	case OFFSET:
		return gives(args[0] & args[1]);
	case LOAD:
		return load(memory_at(world, args[0]), args[1]);
	case STORE:
		return store(memory_at(world, args[0]), args[1], args[2]);
	case GETUID:
		return gives(fixtures.uid);
	case SEEK:
		if ((int64_t)(world->offset + args[1]) < 0)
			return fails(EINVAL);
		return gives(world->offset += (int64_t)args[1]);
	case UMASK:
		world->umask = args[0] & 0777;
		return gives(old_umask);
	case COMPARE:
		if ((int32_t)args[2] < 0 || (int32_t)args[3] < 0 || args[4] % 4)
			return fails(EINVAL);
		return load(world->memory, 4).value == (uint32_t)args[5] ? gives(0) : fails(EAGAIN);
	case RELEASE:
		return fails(EINVAL);
	case SET_FLAG:
		world->flag = args[1];
		return gives(0);
	case GET_FLAG:
		return store(memory_at(world, args[1]), world->flag, sizeof(int));
	case UNKNOWN:
		return fails((int)-fixtures.unknown_result);
	case SIGNAL:
		world->signals++;
		return gives(0);
	default:
		return fails(ENOSYS);
	}
}

static bool resolve(const struct op *op, const struct batchdev_result *results, uint64_t *args)
{
	for (size_t i = 0; i < COUNT_OF(op->args); i++) {
		args[i] = op->args[i].value;
		if (!op->args[i].is_reference)
			continue;

		const struct batchdev_result source = results[args[i]];

		if (source.status == BATCHDEV_STATUS_NOT_RUN ||
		    (source.status == BATCHDEV_STATUS_FAILED &&
		     !(op->flags & BATCHDEV_OP_ACCEPT_FAILED)))
			return false;
		args[i] = source.value;
	}
	return true;
}

static bool is_second_release(const struct program *program, const struct outcome *outcome,
			      int index)
{
	const struct op *op = &program->ops[index];

	for (int i = 0; op->kind == RELEASE && op->args[0].is_reference && i < index; i++) {
		const struct op *other = &program->ops[i];

		if (other->kind == RELEASE && other->args[0].is_reference &&
		    other->args[0].value == op->args[0].value &&
		    outcome->results[i].status != BATCHDEV_STATUS_NOT_RUN)
			return true;
	}
	return false;
}

static void run_op(const struct op *op, int index, struct world *world, struct outcome *outcome)
{
	uint64_t args[COUNT_OF(op->args)];

	if (!resolve(op, outcome->results, args))
		return;
	outcome->results[index] = perform(op->kind, args, world);
	outcome->calls += op->kind >= GETUID && op->kind != REFUSED;
	if (outcome->results[index].status == BATCHDEV_STATUS_FAILED &&
	    !(op->flags & BATCHDEV_OP_MAY_FAIL) && outcome->first_failure < 0)
		outcome->first_failure = index;
}

/* No call here succeeds with a negative value, so the sign alone picks the jump. */
static int next_index(const struct program *program, int index, int64_t value)
{
	const int target = program->ops[index].targets[(value >= 0) + (value > 0)];

	return target == NO_JUMP ? index + 1 : target == TO_END ? program->count : target;
}

void model_run(const struct program *program, struct stop stop, struct world *world,
	       struct outcome *outcome)
{
	const unsigned int earlier_signals = world->signals;
	int index = 0, last_run = -1;

	outcome->calls = 0;
	outcome->first_failure = -ENOENT;
	for (int i = 0; i < program->count; i++)
		outcome->results[i] =
			(struct batchdev_result){ BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN };

	while (index < program->count && index < stop.op &&
	       world->signals - earlier_signals < stop.signals) {
		run_op(&program->ops[index], index, world, outcome);
		last_run = index;
		index = next_index(program, index, outcome->results[index].value);
	}
	outcome->abandoned = index < program->count;
	outcome->may_be_abandoned =
		last_run + 1 < program->count &&
		(stop.op < program->count || world->signals - earlier_signals >= stop.signals);

	for (; index < program->count; index++) {
		if ((program->ops[index].flags & BATCHDEV_OP_CLEANUP) &&
		    !is_second_release(program, outcome, index))
			run_op(&program->ops[index], index, world, outcome);
	}
}
