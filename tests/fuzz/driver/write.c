// SPDX-License-Identifier: MIT
/* Rounds that submit by write(). */

#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

/* An op that is retried after each signal may never end. */
#define MOST_SUBMITS 24

static void map_at(uintptr_t address, size_t size)
{
	MUST(mmap((void *)address, size, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
}

void write_map_memory(void)
{
	map_at(WRITE_OPS, MAX_OPS * sizeof(struct batchdev_op));
	map_at(WRITE_RESULTS, MAX_OPS * sizeof(struct batchdev_result));
	map_at(WRITE_SUBMISSION, SUBMISSION_ROOM);
}

long write_submit(const void *submission, size_t size)
{
	return noted(BY_WRITE, OR_ERRNO(write(DEVICE_FD, submission, size)));
}

/* Both arrays end where their mappings do, so that one op too many is out of reach. */
static void draw_batch(struct batch *batch)
{
	const uint32_t count = submission_draw_count(MAX_OPS);
	struct batchdev_op *ops = (struct batchdev_op *)WRITE_OPS + MAX_OPS - count;
	struct batchdev_result *results = (struct batchdev_result *)WRITE_RESULTS + MAX_OPS - count;

	ops_generate(ops, count);
	memset(results, POISON_BYTE, count * sizeof(*results));
	batch->ops = ops;
	batch->results = results;
	submission_start(batch, (uintptr_t)ops, (uintptr_t)results, count);

	switch (below(32)) {
	case 0:
		batch->before.count = PICK(count + 1, 1U << 26, 1U << 28, UINT32_MAX);
		break;
	case 1:
		batch->before.ops = bad_address();
		batch->ops_in_reach = 0;
		break;
	case 2:
		batch->before.results = bad_address();
		batch->results_in_reach = 0;
		break;
	case 3:
	case 4:
		submission_spoil(batch);
		break;
	default:
		break;
	}
}

/* The driver refuses these whole, and leaves the submission as it was. */
static void submit_misshapen(struct batchdev_submission *submission)
{
	const struct batchdev_submission before = *submission;
	const size_t size = sizeof(before);
	char *tail = (char *)(submission + 1);
	const size_t extra = 1 + below(PAGE - size);

	switch (below(4)) {
	case 0:
		EXPECT_EQ(write_submit(submission, below(size)), -EINVAL);
		break;
	case 1:
		EXPECT_EQ(write_submit(submission, PAGE + 1 + below(PAGE)), -E2BIG);
		break;
	case 2:
		tail[extra - 1] = 1;
		EXPECT_EQ(write_submit(submission, size + extra), -E2BIG);
		tail[extra - 1] = 0;
		break;
	default:
		EXPECT_EQ(
			write_submit((void *)PICK(bad_address(),
						  WRITE_SUBMISSION + SUBMISSION_ROOM - below(size)),
				     size),
			-EFAULT);
	}
	EXPECT_EQ(memcmp(submission, &before, size), 0);
}

static void check_calm(const struct batch *batch, const struct batchdev_submission *submission,
		       long error)
{
	struct batchdev_submission expected = batch->before;

	if (batch->malformed) {
		EXPECT_EQ(error, -EINVAL);
	} else {
		check_stretch(BY_WRITE, batch, &submission->progress, error);
		expected.progress = submission->progress;
	}
	EXPECT_EQ(memcmp(submission, &expected, sizeof(expected)), 0);
}

void write_round(void)
{
	struct batchdev_submission *submission = (void *)WRITE_SUBMISSION;
	const size_t size =
		sizeof(*submission) + (one_in(16) ? below(PAGE - sizeof(*submission)) : 0);
	struct batch batch;

	draw_batch(&batch);
	for (int submits = 0; submits < MOST_SUBMITS; submits++) {
		batch.before.progress.state = BATCHDEV_STATE_NEW;
		*submission = batch.before;
		if (!episode.raced && one_in(8))
			submit_misshapen(submission);

		const long result = write_submit(submission, size);

		if (episode.raced) {
			check_raced(BY_WRITE, result);
			EXPECT(submission->progress.state < STATE_COUNT, "%u",
			       submission->progress.state);
		} else {
			check_calm(&batch, submission, result == (long)size ? 0 : result ?: 1);
		}
		batch.before.progress = submission->progress;
		if (!submission_resume(&batch.before.progress, batch.before.count))
			break;
	}
}
