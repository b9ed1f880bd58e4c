// SPDX-License-Identifier: MIT
/* Building batches: references, labels, in-line ops, and mistakes. */

#include "library.h"

CASE(a_failed_open_skips_its_users_and_a_failed_read_still_closes, ON_BACKENDS)
{
	char byte;
	BATCH(batch);
	const int missing = batchdev_open(batch, "missing", O_RDONLY, 0);
	const int unused = batchdev_close(batch, REF(missing));
	const int directory = batchdev_open(batch, ".", O_RDONLY, 0);
	const int failed = batchdev_read(batch, REF(directory), &byte, INT(1));
	const int closed = batchdev_close(batch, REF(directory));

	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK_EQ(batchdev_get_result(batch, missing), -ENOENT);
	CHECK_EQ(batchdev_get_result(batch, unused), BATCHDEV_NOT_RUN);
	CHECK_EQ(batchdev_get_result(batch, failed), -EISDIR);
	CHECK_EQ(batchdev_get_result(batch, closed), 0);
	CHECK_EQ(batchdev_first_failure(batch), missing);
}

CASE(each_outcome_takes_its_own_jump, ON_BACKENDS)
{
	const unsigned int outcomes[] = { BATCHDEV_ON_FAILED, BATCHDEV_ON_ZERO,
					  BATCHDEV_ON_POSITIVE };
	int64_t input;
	int branches[3];
	BATCH(batch);
	const int value = batchdev_load(batch, PTR(&input), sizeof(input));

	for (int i = 0; i < 3; i++) {
		const int label = batchdev_label(batch);

		batchdev_jump(batch, value, outcomes[i], label);
		batchdev_place(batch, label);
		branches[i] = batchdev_syscall(batch, SYS_getpid, NULL, 0);
		batchdev_goto(batch, BATCHDEV_END);
	}
	for (input = -1; input <= 1; input++) {
		CHECK_EQ(batchdev_run(batch, NULL), 0);
		for (int i = 0; i < 3; i++)
			CHECK_EQ(batchdev_get_result(batch, branches[i]),
				 i == input + 1 ? getpid() : BATCHDEV_NOT_RUN);
	}
}

CASE(a_negative_value_is_no_failure, ON_BACKENDS)
{
	uint16_t stored = 0;
	BATCH(batch);
	const int difference = batchdev_sub(batch, INT(1), INT(1 + ENOENT));
	const int sum = batchdev_add(batch, REF(difference), INT(0x10100));

	batchdev_store(batch, PTR(&stored), REF(batchdev_and(batch, REF(sum), INT(~0xf))), 2);
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK_EQ(batchdev_get_result(batch, difference), -ENOENT);
	CHECK_EQ(batchdev_get_status(batch, difference), BATCHDEV_STATUS_OK);
	CHECK_EQ(batchdev_first_failure(batch), -ENOENT);
	CHECK_EQ(stored, 0xf0);
}

CASE(a_computed_address_is_checked, ON_BACKENDS)
{
	BATCH(batch);
	const int address = batchdev_add(batch, INT(4), INT(4));
	const int load = batchdev_load(batch, REF(address), 8);
	const int store = batchdev_store(batch, REF(address), INT(1), 1);

	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK_EQ(batchdev_get_result(batch, load), -EFAULT);
	CHECK_EQ(batchdev_get_result(batch, store), -EFAULT);
}

CASE(a_handled_failure_is_not_the_first_failure, ON_BACKENDS)
{
	BATCH(batch);
	const int label = batchdev_label(batch);

	batchdev_jump(batch, batchdev_close(batch, INT(-1)), BATCHDEV_ON_FAILED, label);
	batchdev_place(batch, label);

	const int unhandled = batchdev_close(batch, INT(-1));

	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK_EQ(batchdev_first_failure(batch), unhandled);
}

CASE(changes_between_runs_take_effect, ON_BACKENDS)
{
	BATCH(batch);
	const int sum = batchdev_add(batch, INT(1), INT(2));

	CHECK_EQ(batchdev_get_status(batch, sum), BATCHDEV_STATUS_NOT_RUN);
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	batchdev_set_arg(batch, sum, 1, INT(40));

	const int added = batchdev_add(batch, REF(sum), INT(1));

	CHECK(!batchdev_get_results(batch));
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	CHECK_EQ(batchdev_get_results(batch)[added].value, 42);

	batchdev_clear(batch);
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	add_getpids(batch, 2);
	run_getpids(batch);
}

static int make_mistake(struct batchdev_batch *batch, int mistake)
{
	const struct batchdev_arg seven[7] = { 0 };
	const int label = batchdev_label(batch);

	switch (mistake) {
	case 0:
		return batchdev_close(batch, REF(batchdev_count(batch)));
	case 1:
		return batchdev_close(batch, REF(-1));
	case 2:
		return batchdev_syscall(batch, SYS_getpid, seven, COUNT_OF(seven));
	case 3:
		return batchdev_load(batch, PTR(seven), 3);
	case 4:
		return batchdev_store(batch, PTR(NULL), INT(0), 8);
	case 5:
		return batchdev_set_arg(batch, 0, BATCHDEV_MAX_ARGS, INT(0));
	case 6:
		return batchdev_set_flags(batch, 0, 0x80);
	case 7:
		return batchdev_jump(batch, 0, BATCHDEV_ON_ZERO, label + 1);
	case 8:
		batchdev_place(batch, label);
		return batchdev_place(batch, label);
	case 9:
		batchdev_place(batch, label);
		return batchdev_goto(batch, label);
	default:
		batchdev_goto(batch, label);
		return batchdev_run(batch, NULL);
	}
}

CASE(after_a_mistake_nothing_runs, ON_BACKENDS)
{
	BATCH(batch);

	for (int mistake = 0; mistake <= 10; mistake++) {
		batchdev_clear(batch);
		batchdev_mkdirat(batch, INT(AT_FDCWD), "made", 0700);
		CHECK_EQ(make_mistake(batch, mistake), -EINVAL);
		CHECK_EQ(batchdev_run(batch, NULL), -EINVAL);
		CHECK_EQ(OR_ERRNO(access("made", F_OK)), -ENOENT);
	}
}
