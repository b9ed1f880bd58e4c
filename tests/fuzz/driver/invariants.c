// SPDX-License-Identifier: MIT
/* What must hold of the driver's answers, whatever it was given. */

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fuzz.h"

#define MAX_ERRNO 4095
#define FIRST_KERNEL_ONLY_ERRNO 512

void violation(const char *file, int line, const char *format, ...)
{
	char message[400];
	va_list arguments;

	/* Now and then an op computes one of these descriptors and closes it, as it may. */
	for (int fd = DIRECTORY_FD; fd <= FOREIGN_FD; fd++) {
		if (fcntl(fd, F_GETFD) < 0) {
			COUNT(closed_devices, 1);
			_exit(0);
		}
	}
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	snprintf(tally->violation, sizeof(tally->violation), "%s:%d: %s", file, line, message);
	_exit(1);
}

long noted(enum entrance entrance, long result)
{
	EXPECT(result > -ERRNO_COUNT, "%ld", result);
	COUNT(errors[entrance][result < 0 ? -result : 0], 1);
	return result;
}

static bool is_malformed(const struct batchdev_op *op, uint32_t index)
{
	bool malformed = op->nr > BATCHDEV_NR_AND || op->flags > 0xf || op->references > 0x3f;

	for (unsigned int position = 0; position < BATCHDEV_MAX_ARGS; position++) {
		if (op->references & (1U << position))
			malformed |= !op->args[position] || op->args[position] > index;
	}
	return malformed;
}

static bool is_nested(const struct batchdev_op *op)
{
	return !op->references && op->args[0] == DEVICE_FD &&
	       (op->nr == SYS_write ||
		(op->nr == SYS_ioctl && op->args[1] == BATCHDEV_IOC_DOORBELL));
}

static bool needs_caller(const struct batchdev_op *op)
{
	return op_is_handed_back(op) || filters_doubt(op);
}

/* Returns whether the op made a call. */
static bool check_result(const struct batch *batch, uint32_t index)
{
	const struct batchdev_result *result = &batch->results[index];

	EXPECT(index < batch->results_in_reach, "op %u", index);
	if (result->status == BATCHDEV_STATUS_NOT_RUN) {
		EXPECT_EQ(result->value, BATCHDEV_NOT_RUN);
		return false;
	}

	const struct batchdev_op *op = &batch->ops[index];
	const bool is_errno = result->value < 0 && result->value >= -MAX_ERRNO;

	EXPECT(index < batch->ops_in_reach && !is_malformed(op, index) && !needs_caller(op) &&
		       !episode.traced,
	       "op %u, nr %u", index, op->nr);
	EXPECT(!batch->before.flags || (op->flags & BATCHDEV_OP_CLEANUP), "op %u", index);
	if (result->status == BATCHDEV_STATUS_FAILED)
		EXPECT(is_errno && result->value > -FIRST_KERNEL_ONLY_ERRNO, "nr %u gave %lld",
		       op->nr, result->value);
	else
		EXPECT(result->status == BATCHDEV_STATUS_OK &&
			       (!is_errno || op->nr >= BATCHDEV_NR_INLINE),
		       "nr %u gave %lld, status %llu", op->nr, result->value, result->status);
	if (op_is_refused(op))
		EXPECT_EQ(result->value, -ENOSYS);
	if (is_nested(op))
		EXPECT_EQ(result->value, -EDEADLK);
	return op->nr < BATCHDEV_NR_INLINE && !op_is_refused(op);
}

static void check_stop(const struct batch *batch, const struct batchdev_progress *after, long error)
{
	const uint32_t cursor = after->cursor;
	const bool in_reach = cursor < batch->ops_in_reach && cursor < batch->results_in_reach;

	switch (after->state) {
	case BATCHDEV_STATE_DONE:
	case BATCHDEV_STATE_PAUSED:
	case BATCHDEV_STATE_SIGNALLED:
		EXPECT_EQ(error, 0);
		break;
	case BATCHDEV_STATE_INTERRUPTED:
		EXPECT_EQ(error, -EINTR);
		break;
	case BATCHDEV_STATE_RESTART_BLOCK:
		EXPECT(in_reach && batch->ops[cursor].nr < BATCHDEV_NR_INLINE, "op %u", cursor);
		break;
	case BATCHDEV_STATE_HANDED_BACK:
		EXPECT(!error && in_reach && needs_caller(&batch->ops[cursor]), "op %u, %ld",
		       cursor, error);
		COUNT(doubted_ops, !op_is_handed_back(&batch->ops[cursor]));
		break;
	case BATCHDEV_STATE_DECLINED:
		EXPECT(!error && episode.traced, "%ld", error);
		break;
	case BATCHDEV_STATE_INVALID:
		EXPECT(error == -EINVAL && in_reach && is_malformed(&batch->ops[cursor], cursor),
		       "op %u, %ld", cursor, error);
		break;
	case BATCHDEV_STATE_FAULT:
		EXPECT(error == -EFAULT && !in_reach, "op %u, %ld", cursor, error);
		break;
	default:
		violation(__FILE__, __LINE__, "state %u, error %ld", after->state, error);
	}
}

/* After one submit of a well-formed submission in a calm episode. */
void check_stretch(enum entrance entrance, const struct batch *batch,
		   const struct batchdev_progress *after, long error)
{
	const struct batchdev_progress *before = &batch->before.progress;
	const uint32_t count = batch->before.count;
	uint32_t calls = 0;

	EXPECT(before->cursor <= after->cursor && after->cursor <= count, "from %u to %u of %u",
	       before->cursor, after->cursor, count);
	check_stop(batch, after, error);
	EXPECT_EQ(after->cursor == count, after->state == BATCHDEV_STATE_DONE);
	EXPECT_EQ(after->gate, after->state == BATCHDEV_STATE_DECLINED ? BATCHDEV_GATE_TRACER
								       : BATCHDEV_GATE_OPEN);
	for (uint32_t index = before->cursor; index < after->cursor; index++)
		calls += check_result(batch, index);
	EXPECT_EQ(after->calls - before->calls, calls);
	if (after->cursor + 1 < count && after->cursor + 1 < batch->results_in_reach)
		EXPECT_EQ(batch->results[after->cursor + 1].status, POISON);
	COUNT(ops, after->cursor - before->cursor);
	COUNT(filtered_ops, episode.filters ? calls : 0);
	COUNT(states[entrance][after->state], 1);
}

/* A stopped and continued poll gives the submit its own result, which may be any count. */
void check_raced(enum entrance entrance, long result)
{
	EXPECT(result >= 0 || result == -EINTR || result == -EFAULT ||
		       (entrance == BY_WRITE ? result == -EINVAL : result == -EBUSY),
	       "entrance %d gave %ld", entrance, result);
}
