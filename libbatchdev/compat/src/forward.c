// SPDX-License-Identifier: MIT
/*
 * Most copies pass a result on to a later call, which is what a reference does.
 * The two agree if that call never runs without the copy, nor the copy without
 * its source. The word itself is then copied after the run.
 */

#include "copies.h"

#include <string.h>

/* The most slots from a source to its user. It keeps the checks linear. */
#define LONGEST_SPAN 64

struct forward {
	size_t source;
	size_t user;
	size_t position;
};

/* False unless the copy is from an earlier call's result to a later call's argument. */
static bool decode(const struct bd_piece *piece, size_t copy, struct forward *forward)
{
	const size_t to = piece->translated[copy].arg[0] - (uintptr_t)piece->calls;
	const size_t from = piece->translated[copy].arg[1] - (uintptr_t)piece->rets;

	forward->source = from / sizeof(long);
	forward->user = to / sizeof(syscall_t);
	forward->position = (to % sizeof(syscall_t) - offsetof(syscall_t, arg)) / sizeof(long);
	return (to | from) % sizeof(long) == 0 && forward->source < copy && copy < forward->user &&
	       forward->user < piece->count && forward->position < BATCHDEV_MAX_ARGS &&
	       forward->user - forward->source <= LONGEST_SPAN &&
	       !(piece->marks[forward->source] & BD_MARK_COPY);
}

static void note_jumps(struct bd_piece *piece)
{
	memset(piece->first_jumpers, 0xff, piece->count * sizeof(*piece->first_jumpers));
	for (uint32_t slot = piece->count; slot--;) {
		const __u32 *skips = piece->ops[slot].skip;

		if ((piece->marks[slot] & BD_MARK_COPY) || !(skips[0] | skips[1] | skips[2]))
			continue;
		for (int outcome = 0; outcome <= BATCHDEV_JUMP_POSITIVE; outcome++) {
			if (skips[outcome] < piece->count - slot - 1)
				piece->first_jumpers[slot + 1 + skips[outcome]] = slot;
		}
	}
}

/* Whether the later slot can run only if the earlier one has. */
static bool always_follows(const struct bd_piece *piece, size_t earlier, size_t later)
{
	for (; later > earlier; later--) {
		if (piece->first_jumpers[later] < earlier)
			return false;
	}
	return true;
}

bool bd_forward_copies(struct bd_piece *piece)
{
	struct forward forward;

	note_jumps(piece);
	for (size_t slot = 0; slot < piece->count; slot++) {
		if ((piece->marks[slot] & BD_MARK_COPY) &&
		    !(decode(piece, slot, &forward) &&
		      always_follows(piece, forward.source, slot) &&
		      always_follows(piece, slot, forward.user)))
			return false;
	}
	for (size_t slot = 0; slot < piece->count; slot++) {
		if (!(piece->marks[slot] & BD_MARK_COPY) || !decode(piece, slot, &forward))
			continue;

		struct batchdev_op *user = &piece->ops[forward.user];

		/* It does nothing, but its status tells whether the copy was reached. */
		piece->ops[slot] = (struct batchdev_op){ .nr = BATCHDEV_NR_ADD };
		user->references = piece->marks[forward.user] & BD_MARK_ARGS;
		user->flags = BATCHDEV_OP_ACCEPT_FAILED;
		if (user->references & (1U << forward.position))
			user->args[forward.position] = forward.user - forward.source;
	}
	return true;
}
