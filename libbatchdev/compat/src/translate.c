// SPDX-License-Identifier: MIT

#include "translate.h"

#include <string.h>

#include "shared/call_table.h"
#include "copies.h"

/* Every backend answers this with ENOSYS, and makes no call. */
#define REFUSED_CALL __NR_restart_syscall

static inline void translate_call(struct batchdev_op *op, const syscall_t *call)
{
	const unsigned int nr = (unsigned short)call->nr;
	const unsigned int argc = (unsigned char)call->argc;
	/* Where sys_batch itself is loaded, the emulator would run __NR_batch as a nested batch. */
	const bool valid =
		nr < BD_CALL_TABLE_SIZE && call->nr != __NR_batch && argc <= BATCHDEV_MAX_ARGS;

	/* A negative jump becomes a skip past any end. */
	*op = (struct batchdev_op){
		.nr = valid ? nr : REFUSED_CALL,
		.skip = { [BATCHDEV_JUMP_FAILED] = call->jumpFail,
			  [BATCHDEV_JUMP_ZERO] = call->jump0,
			  [BATCHDEV_JUMP_POSITIVE] = call->jumpPos },
	};
#pragma GCC unroll 6
	for (unsigned int position = 0; position < BATCHDEV_MAX_ARGS; position++) {
		if (position == argc)
			break;
		op->args[position] = call->arg[position];
	}
}

/* Padding that differs costs only a translation. */
static bool is_unchanged(struct bd_piece *piece)
{
	if (piece->has_copies)
		bd_copies_refresh(piece);
	return !memcmp((const char *)piece->translated, (const char *)piece->calls,
		       piece->count * sizeof(syscall_t));
}

void bd_piece_translate(struct bd_piece *piece, long *rets, const syscall_t *calls, size_t count)
{
	const uint32_t offered = count < BD_PIECE_SLOTS ? count : BD_PIECE_SLOTS;

	if (piece->calls == calls && piece->rets == rets && piece->offered == offered &&
	    is_unchanged(piece))
		return;
	piece->rets = rets;
	piece->calls = calls;
	piece->offered = piece->count = offered;
	piece->has_copies = false;

	for (size_t slot = 0; slot < piece->count; slot++) {
		piece->translated[slot] = calls[slot];
		if (__builtin_expect(calls[slot].nr == __NR_wdcpy, 0))
			bd_copies_mark(piece, slot);
		else
			translate_call(&piece->ops[slot], &calls[slot]);
	}
	piece->expanded = piece->has_copies && !bd_forward_copies(piece);
	if (piece->expanded)
		bd_copies_expand(piece);
	piece->batch.count = piece->expanded ? piece->starts[piece->count] : piece->count;
	piece->batch.stamp = 0;
}

static int collect_expanded(const struct bd_piece *piece)
{
	uint32_t last = 0;

	for (uint32_t slot = 0; slot < piece->count; slot++) {
		if (piece->results[piece->starts[slot]].status == BATCHDEV_STATUS_NOT_RUN)
			continue;

		const struct batchdev_result *result = bd_copies_result(piece, slot);
		const unsigned int marks = piece->marks[slot];

		if ((marks & BD_MARK_COPY) && result->status != BATCHDEV_STATUS_OK)
			return -EFAULT;
		if (!(marks & (BD_MARK_COPY | BD_MARK_RESULT)))
			piece->rets[slot] = result->value;
		last = slot;
	}
	return (int)last;
}

static int collect_forwarded(const struct bd_piece *piece)
{
	size_t last = 0;

	for (size_t slot = 0; slot < piece->count; slot++) {
		const long *addresses = piece->translated[slot].arg;

		if (piece->results[slot].status == BATCHDEV_STATUS_NOT_RUN)
			continue;
		if (piece->marks[slot] & BD_MARK_COPY)
			*(long *)addresses[0] = *(const long *)addresses[1];
		else
			piece->rets[slot] = piece->results[slot].value;
		last = slot;
	}
	return (int)last;
}

int bd_piece_collect(const struct bd_piece *piece)
{
	uint32_t last = piece->count - 1;
	long *rets = piece->rets;

	if (piece->has_copies)
		return piece->expanded ? collect_expanded(piece) : collect_forwarded(piece);

	/* Slot 0 always runs. */
	while (piece->results[last].status == BATCHDEV_STATUS_NOT_RUN)
		last--;
	for (size_t slot = 0; slot <= last; slot++) {
		if (piece->results[slot].status != BATCHDEV_STATUS_NOT_RUN)
			rets[slot] = piece->results[slot].value;
	}
	return (int)last;
}

int bd_piece_jump(const struct bd_piece *piece, uint32_t slot)
{
	const struct batchdev_result *result = &piece->results[slot];
	const syscall_t *call = &piece->calls[slot];

	if (piece->has_copies && (piece->marks[slot] & BD_MARK_COPY))
		return 0;
	if (piece->expanded)
		result = bd_copies_result(piece, slot);
	if (result->status == BATCHDEV_STATUS_FAILED)
		return call->jumpFail;
	return result->value ? call->jumpPos : call->jump0;
}
