// SPDX-License-Identifier: MIT
/*
 * The libFuzzer target, on the emulator. An input drives one of three things: programs that are
 * compared with the model, the builder under misuse, or the bare interpreter on malformed ops.
 */

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "../programs/program.h"
#include "run/backend_emulator.h"
#include "support/random.h"

#define MOST_RAW_OPS 40

static const uint8_t *input, *input_end;
static uint64_t random_state;

/* When the input runs out, a fixed sequence takes over. */
uint32_t draw(uint32_t limit)
{
	uint32_t number = 0;

	if (input == input_end)
		return random_below(&random_state, limit);
	for (uint32_t range = limit; range && input < input_end; range >>= 8)
		number = number << 8 | *input++;
	return limit ? number % limit : 0;
}

static int draw_number(void)
{
	static const int edges[] = { -1, -EINVAL, 255, 1 << 16, INT_MAX, INT_MIN };

	return draw(8) ? (int)draw(12) : edges[draw(COUNT_OF(edges))];
}

static struct batchdev_arg draw_arg(void)
{
	return draw(2) ? batchdev_ref(draw_number()) : batchdev_int(draw_number());
}

static int add_call(struct batchdev_batch *batch)
{
	static const long calls[] = { SYS_getuid, SYS_restart_syscall, UNKNOWN_CALL, -1, 0xff00 };
	struct batchdev_arg args[BATCHDEV_MAX_ARGS + 1];
	const size_t count = draw(COUNT_OF(args) + 1);

	for (size_t i = 0; i < count; i++)
		args[i] = draw_arg();
	return batchdev_syscall(batch, calls[draw(COUNT_OF(calls))], args, count);
}

/* Its load has a bad size, so it is never added: a constant address has to be valid. */
static int misuse_once(struct batchdev_batch *batch)
{
	const int first = draw_number(), second = draw_number();
	const struct batchdev_arg arg = draw_arg();

	switch (draw(9)) {
	case 0:
		return batchdev_sub(batch, arg, draw_arg());
	case 1:
		return batchdev_set_arg(batch, first, second, arg);
	case 2:
		return batchdev_set_flags(batch, first, second);
	case 3:
		return batchdev_label(batch);
	case 4:
		return batchdev_place(batch, first);
	case 5:
		return batchdev_jump(batch, first, second, draw_number());
	case 6:
		return batchdev_goto(batch, first);
	case 7:
		return batchdev_load(batch, arg, (size_t)first | 3);
	default:
		return add_call(batch);
	}
}

static void check_run(struct batchdev_batch *batch, int first_error)
{
	const struct batchdev_options options = { .backend = BATCHDEV_BACKEND_EMULATOR };
	const int error = batchdev_run(batch, &options);
	const int op = draw_number();

	/* With no error kept, a label may still have no place. */
	CHECK(error == first_error || (!first_error && error == -EINVAL));
	CHECK(batchdev_first_failure(batch) < batchdev_count(batch));
	CHECK_EQ(batchdev_get_flags(batch, op) >= 0, op >= 0 && op < batchdev_count(batch));
	if (batchdev_get_status(batch, op) == BATCHDEV_STATUS_NOT_RUN)
		CHECK_EQ(batchdev_get_result(batch, op), BATCHDEV_NOT_RUN);
}

static void misuse_builder(void)
{
	struct batchdev_batch *batch = batchdev_new();
	int first_error = 0;

	CHECK(batch);
	while (input < input_end) {
		const int answer = misuse_once(batch);

		if (answer < 0 && !first_error)
			first_error = answer;
		if (one_in(4))
			check_run(batch, first_error);
		if (one_in(first_error ? 2 : 32)) {
			batchdev_clear(batch);
			first_error = 0;
		}
	}
	batchdev_free(batch);
}

static struct batchdev_op draw_raw_op(void)
{
	static const uint16_t numbers[] = { SYS_getuid,	     SYS_restart_syscall,
					    UNKNOWN_CALL,    BATCHDEV_NR_ADD,
					    BATCHDEV_NR_SUB, BATCHDEV_NR_AND,
					    0xff05,	     0xffff };
	struct batchdev_op op = { .nr = numbers[draw(COUNT_OF(numbers))] };

	op.references = draw(256);
	op.flags = draw(256);
	for (size_t i = 0; i < COUNT_OF(op.skip); i++)
		op.skip[i] = draw_number();
	for (size_t i = 0; i < COUNT_OF(op.args); i++)
		op.args[i] = draw_number();
	return op;
}

/* The arrays are of the exact size, so that the sanitizer sees a step past either end. */
static void interpret_raw_ops(void)
{
	const uint32_t count = 1 + draw(MOST_RAW_OPS);
	struct batchdev_op *ops = malloc(count * sizeof(*ops));
	struct bd_machine machine = { .ops = ops,
				      .results = calloc(count, sizeof(*machine.results)),
				      .count = count,
				      .flags = draw(2) };
	struct batchdev_progress *progress = &machine.progress;

	CHECK(ops && machine.results);
	progress->cursor = draw(count);
	progress->skip = draw_number();
	for (uint32_t i = 0; i < count; i++)
		ops[i] = draw_raw_op();
	while (progress->cursor < count) {
		const struct batchdev_progress before = *progress;
		const uint32_t end = bd_machine_end(&machine, 1 + draw(count));

		bd_emulate(&machine, end, NULL);
		CHECK_LE(progress->calls - before.calls, progress->cursor - before.cursor);
		if (progress->state == BATCHDEV_STATE_INVALID) {
			CHECK(before.cursor <= progress->cursor && progress->cursor < end);
			progress->cursor++;
		} else {
			CHECK_EQ(progress->cursor, end);
			CHECK_EQ(progress->state,
				 end == count ? BATCHDEV_STATE_DONE : BATCHDEV_STATE_PAUSED);
		}
	}
	free(machine.results);
	free(ops);
}

static void compare_with_model(void)
{
	const char *differs = trial_run();

	if (differs)
		FAIL("%s", differs);
}

/* In place of the usual one, as libFuzzer keeps an input only if the process crashes on it. */
void check_fail(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	trials_start(false, false);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const targets[])(void) = { compare_with_model, misuse_builder,
						 interpret_raw_ops };

	input = data;
	input_end = size ? data + size : data;
	random_state = 0;
	targets[draw(COUNT_OF(targets))]();
	return 0;
}
