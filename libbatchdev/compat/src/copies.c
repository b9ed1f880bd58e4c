// SPDX-License-Identifier: MIT
/*
 * A copy becomes a load and a store on the caller's own memory. An argument that
 * one may have written is loaded just before its call, and a result that one may
 * touch is stored just after. So whichever slots are skipped, every word holds
 * what it would hold had the slots run one by one.
 */

#include "copies.h"

#include <string.h>

#define WORD sizeof(long)
#define OUTCOMES (BATCHDEV_JUMP_POSITIVE + 1)

/* An address below the array wraps round, and so counts as beyond it. */
static void mark_result(struct bd_piece *piece, uint32_t copy, uintptr_t address)
{
	const size_t slot = (address - (uintptr_t)piece->rets) / WORD;

	if (slot < copy && !(piece->marks[slot] & BD_MARK_COPY))
		piece->marks[slot] |= BD_MARK_RESULT;
}

static void mark_argument(struct bd_piece *piece, uint32_t copy, uintptr_t address)
{
	const size_t offset = address - (uintptr_t)piece->calls;
	const size_t slot = offset / sizeof(syscall_t);
	const size_t position = (offset % sizeof(syscall_t) - offsetof(syscall_t, arg)) / WORD;

	if (slot <= copy || slot >= piece->count)
		return;
	/* A number, a jump or a copy's address must be known in order to translate its slot. */
	if (position >= BATCHDEV_MAX_ARGS || piece->calls[slot].nr == __NR_wdcpy)
		piece->count = slot;
	else if (position < (unsigned char)piece->calls[slot].argc)
		piece->marks[slot] |= 1U << position;
}

void bd_copies_mark(struct bd_piece *piece, uint32_t slot)
{
	const uintptr_t to = piece->calls[slot].arg[0];
	const uintptr_t from = piece->calls[slot].arg[1];

	if (!piece->has_copies)
		memset(piece->marks, 0, piece->count);
	piece->has_copies = true;
	piece->marks[slot] = BD_MARK_COPY;

	/* By its first byte and its last, as a word that is not aligned lies in two. */
	for (size_t byte = 0; byte < WORD; byte += WORD - 1) {
		mark_result(piece, slot, from + byte);
		mark_result(piece, slot, to + byte);
		mark_argument(piece, slot, to + byte);
	}
}

static unsigned int count_loads(unsigned int marks)
{
	unsigned int loads = !!(marks & BD_MARK_COPY);

	for (unsigned int left = marks & BD_MARK_ARGS; left; left &= left - 1)
		loads++;
	return loads;
}

/* A jump would pass over the store, so each outcome gets a store that jumps in the call's place. */
static unsigned int count_stores(unsigned int marks, const struct batchdev_op *call)
{
	if (!(marks & BD_MARK_RESULT))
		return 0;
	return call->skip[0] == call->skip[1] && call->skip[1] == call->skip[2] ? 1 : OUTCOMES;
}

static struct batchdev_op load(uintptr_t address)
{
	return (struct batchdev_op){ .nr = BATCHDEV_NR_LOAD, .args = { address, WORD } };
}

/* Store the result of the op that lies this far back. */
static struct batchdev_op store(uintptr_t address, unsigned int back, unsigned int flags)
{
	return (struct batchdev_op){ .nr = BATCHDEV_NR_STORE,
				     .references = 1U << 1,
				     .flags = flags,
				     .skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST,
				     .args = { address, back, WORD } };
}

static void expand_copy(struct bd_piece *piece, uint32_t slot)
{
	struct batchdev_op *ops = &piece->ops[piece->starts[slot]];

	ops[0] = load(piece->calls[slot].arg[1]);
	ops[1] = store(piece->calls[slot].arg[0], 1, 0);
}

/* How many ops this one, of this slot, must skip in order to skip that many slots. */
static uint32_t ops_to_skip(const struct bd_piece *piece, const struct batchdev_op *op,
			    uint32_t slot, uint32_t slots)
{
	if (slots >= piece->count - slot)
		return BATCHDEV_SKIP_REST;
	return &piece->ops[piece->starts[slot + 1 + slots]] - (op + 1);
}

static void expand_call(struct bd_piece *piece, uint32_t slot)
{
	const struct batchdev_op plain = piece->ops[slot];
	const unsigned int marks = piece->marks[slot];
	const unsigned int stores = count_stores(marks, &plain);
	struct batchdev_op *op = &piece->ops[piece->starts[slot]];
	struct batchdev_op *call = op + count_loads(marks);

	*call = plain;
	call->references = marks & BD_MARK_ARGS;
	for (unsigned int left = call->references; left; left &= left - 1) {
		const int position = __builtin_ctz(left);

		call->args[position] = call - op;
		*op++ = load((uintptr_t)&piece->calls[slot].arg[position]);
	}
	for (unsigned int outcome = 0; outcome < OUTCOMES; outcome++) {
		if (!stores) {
			call->skip[outcome] = ops_to_skip(piece, call, slot, plain.skip[outcome]);
		} else if (outcome < stores) {
			op = call + 1 + outcome;
			*op = store((uintptr_t)&piece->rets[slot], 1 + outcome,
				    BATCHDEV_OP_ACCEPT_FAILED);
			op->skip[BATCHDEV_JUMP_ZERO] =
				ops_to_skip(piece, op, slot, plain.skip[outcome]);
			call->skip[outcome] = outcome;
		} else {
			call->skip[outcome] = 0;
		}
	}
}

void bd_copies_expand(struct bd_piece *piece)
{
	unsigned int total = 0;

	for (uint32_t slot = 0; slot < piece->count; slot++) {
		const unsigned int marks = piece->marks[slot];

		piece->starts[slot] = total;
		total += count_loads(marks) + 1 + count_stores(marks, &piece->ops[slot]);
	}
	piece->starts[piece->count] = total;

	/* The last first, so that no op is overwritten before it has moved. */
	for (uint32_t slot = piece->count; slot--;) {
		if (piece->marks[slot] & BD_MARK_COPY)
			expand_copy(piece, slot);
		else
			expand_call(piece, slot);
	}
}

void bd_copies_refresh(struct bd_piece *piece)
{
	for (size_t slot = 0; slot < piece->count; slot++) {
		for (unsigned int left = piece->marks[slot] & BD_MARK_ARGS; left;
		     left &= left - 1) {
			const int position = __builtin_ctz(left);

			piece->translated[slot].arg[position] = piece->calls[slot].arg[position];
		}
	}
}

const struct batchdev_result *bd_copies_result(const struct bd_piece *piece, uint32_t slot)
{
	return &piece->results[piece->starts[slot] + count_loads(piece->marks[slot])];
}
