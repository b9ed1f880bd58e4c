// SPDX-License-Identifier: MIT
/*
 * Usage: compat_generated direct|module PROGRAMS [SEED]
 *
 * Run generated programs through batch(), and again from the same memory by
 * direct calls or through the benchmark's sys_batch module. The return value and
 * every word of both arrays must agree, also when the arrays are run again.
 */

#include <limits.h>
#include <stdio.h>

#include "../../../bench/kernel/sys_batch.h"
#include "compat.h"
#include "support/random.h"

#define MOST_SLOTS 6000
#define CELLS 4
#define RUNS 3

/* All that a program can write. */
struct memory {
	long cells[CELLS];
	long rets[MOST_SLOTS];
	syscall_t calls[MOST_SLOTS];
};

static struct memory live, before, expected;
/* What copies put in a slot's number, jumps or addresses must be safe, so none writes these. */
static syscall_t safe_words[MOST_SLOTS];

static uint64_t state;
static uint32_t count;
static int echo;

static uint32_t below(uint32_t limit)
{
	return random_below(&state, limit);
}

static long pick_word(void)
{
	static const long edges[] = { 0, 0, 1, -1, -4095, -4096, LONG_MIN, LONG_MAX };

	return below(2) ? edges[below(COUNT_OF(edges))] : (long)below(200) - 50;
}

static short pick_jump(void)
{
	if (below(count * 2) == 0)
		return below(2) ? -1 : (short)below(count + 3);
	return below(3) ? 0 : (short)below(4);
}

/* Mostly near the slot, where a copy makes a difference. */
static uint32_t pick_slot(uint32_t near)
{
	return below(8) ? (near + count * 4 + below(9) - 4) % count : below(count);
}

/* Each is harmless whatever its arguments past the first. lseek has a state to go wrong. */
static syscall_t pick_call(void)
{
	static const short refused[] = { -1, -3, 999, __NR_batch, __NR_clone, __NR_exit_group };
	syscall_t call = scall3(lseek, pick_jump(), pick_jump(), pick_jump(), echo, pick_word(),
				below(2) ? SEEK_CUR : SEEK_SET);

	if (!below(10))
		call.nr = below(2) ? __NR_getpid : refused[below(COUNT_OF(refused))];
	if (!below(10))
		call.argc = (char)(1 + below(8));
	return call;
}

/* A word of the array, which now and then straddles two. */
static long pick_within(const void *array, size_t words, size_t index)
{
	return (long)((const long *)array + index) +
	       (index + 1 < words && !below(12) ? below(8) : 0);
}

static long pick_data(uint32_t near)
{
	if (below(4))
		return pick_within(live.rets, count, pick_slot(near));
	return pick_within(live.cells, CELLS, below(CELLS));
}

static long pick_source(uint32_t near)
{
	return below(6) ? pick_data(near) : (long)&live.calls[pick_slot(near)].arg[below(6)];
}

static long pick_target(uint32_t near)
{
	const syscall_t *call = &live.calls[pick_slot(near)];

	if (call->nr == __NR_wdcpy || !below(4))
		return pick_data(near);
	return pick_within(call->arg, 6, below(4) ? 1 : 1 + below(5));
}

/* Aim an even slot's copy at what decides how an odd slot is translated, so not at its like. */
static void aim_at_shape(uint32_t slot)
{
	const uint32_t other = pick_slot(slot);
	/* A slot is eight words: its number and jumps, argc, and the arguments. */
	const size_t word = live.calls[other].nr == __NR_wdcpy ? 2 + below(2) : below(2);
	syscall_t *safe = &safe_words[slot];

	if (slot % 2 || !(other % 2))
		return;
	*safe = pick_call();
	safe->arg[0] = pick_target(slot);
	safe->arg[1] = pick_source(slot);
	live.calls[slot].arg[0] = (long)((long *)&live.calls[other] + word);
	live.calls[slot].arg[1] = (long)((long *)safe + word);
}

/* The usual copy, which has a translation of its own: from a result to a later argument. */
static void aim_forward(uint32_t slot)
{
	const uint32_t source = slot - 1 - below(3), user = slot + 1 + below(4);
	syscall_t *call = &live.calls[slot];

	if (source >= count || user >= count || live.calls[user].nr == __NR_wdcpy) {
		*call = pick_call();
		return;
	}
	call->arg[0] = (long)&live.calls[user].arg[below(4) ? 1 : 1 + below(5)];
	call->arg[1] = (long)&live.rets[source];
}

static void generate(void)
{
	const bool only_forward = !below(3);
	const uint32_t copies_in_eight = below(6);

	count = below(80) ? 1 + below(24) : 1000 + below(MOST_SLOTS - 1000);
	for (size_t cell = 0; cell < CELLS; cell++)
		live.cells[cell] = pick_word();
	for (uint32_t slot = 0; slot < count; slot++) {
		live.rets[slot] = pick_word();
		live.calls[slot] = pick_call();
		if (below(8) < copies_in_eight)
			live.calls[slot].nr = __NR_wdcpy;
	}
	for (uint32_t slot = 0; slot < count; slot++) {
		syscall_t *call = &live.calls[slot];

		if (call->nr != __NR_wdcpy)
			continue;
		if (only_forward) {
			aim_forward(slot);
			continue;
		}
		call->arg[0] = pick_target(slot);
		call->arg[1] = pick_source(slot);
		if (!below(count < 1000 ? 3 : 300))
			aim_at_shape(slot);
	}
}

/* As a program does between runs, which a kept translation must notice. */
static void change_a_call(void)
{
	syscall_t *call = &live.calls[below(count)];

	if (call->nr == __NR_wdcpy)
		return;
	if (below(2))
		call->arg[1] = pick_word();
	else
		*call = pick_call();
}

static long call_directly(const syscall_t *call)
{
	long args[6] = { 0 };

	if ((call->nr != __NR_lseek && call->nr != __NR_getpid) || call->argc > 6)
		return -ENOSYS;
	memcpy(args, call->arg, call->argc * sizeof(long));
	return OR_ERRNO(syscall(call->nr, args[0], args[1], args[2], args[3], args[4], args[5]));
}

static long run_directly(void)
{
	for (uint32_t slot = 0; slot < count; slot++) {
		const syscall_t call = live.calls[slot];

		if (call.nr == __NR_wdcpy) {
			memmove((void *)call.arg[0], (void *)call.arg[1], sizeof(long));
			continue;
		}

		const long result = live.rets[slot] = call_directly(&call);
		const bool failed = result < 0 && result >= -4095;
		const int jump = failed ? call.jumpFail : result ? call.jumpPos : call.jump0;

		if (jump < 0)
			return slot;
		slot += jump;
	}
	return count - 1;
}

static long run_in_module(void)
{
	return MUST(syscall(SYS_BATCH_NR, live.rets, live.calls, (unsigned long)count, 0, 0));
}

static void copy_memory(struct memory *to, const struct memory *from)
{
	memcpy(to->cells, from->cells, sizeof(to->cells));
	memcpy(to->rets, from->rets, count * sizeof(*to->rets));
	memcpy(to->calls, from->calls, count * sizeof(*to->calls));
}

/* What differs between the two runs, or NULL. */
static const char *compare_with(long (*reference)(void))
{
	/* The module starts from zeroed results and copies all of them out. */
	if (reference == run_in_module)
		memset(live.rets, 0, count * sizeof(*live.rets));
	copy_memory(&before, &live);
	MUST(lseek(echo, 0, SEEK_SET));

	const long expected_end = reference();
	const long expected_offset = OR_ERRNO(lseek(echo, 0, SEEK_CUR));

	copy_memory(&expected, &live);
	copy_memory(&live, &before);
	MUST(lseek(echo, 0, SEEK_SET));

	if (batch(live.rets, live.calls, count, 0, 0) != expected_end)
		return "the return value";
	if (OR_ERRNO(lseek(echo, 0, SEEK_CUR)) != expected_offset)
		return "the file offset";
	if (memcmp(live.rets, expected.rets, count * sizeof(*live.rets)) != 0)
		return "rets[]";
	if (memcmp((char *)live.calls, (char *)expected.calls, count * sizeof(*live.calls)) != 0)
		return "calls[]";
	return memcmp(live.cells, expected.cells, sizeof(live.cells)) ? "other memory" : NULL;
}

int main(int argc, char **argv)
{
	CHECK_GE(argc, 3);

	long (*const reference)(void) = strcmp(argv[1], "module") ? run_directly : run_in_module;
	const long programs = atol(argv[2]);
	const long seed = argc > 3 ? atol(argv[3]) : 1;

	echo = open_echo();
	for (long program = 0; program < programs; program++) {
		state = random_stream(seed, program);
		generate();
		for (int run = 0; run < RUNS; run++) {
			const char *difference = compare_with(reference);

			if (difference)
				FAIL("seed %ld, program %ld, run %d of %u slots: %s differs", seed,
				     program, run, count, difference);
			if (below(2))
				change_a_call();
		}
	}
	printf("%ld programs agree; the driver made %ld calls\n", programs,
	       fdinfo_of_library().calls);
	return 0;
}
