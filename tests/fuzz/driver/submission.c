// SPDX-License-Identifier: MIT
/* Submissions for either path: valid, unusual and malformed. */

#include "fuzz.h"

uint32_t submission_draw_count(uint32_t most)
{
	if (most > OPS_PER_SUBMIT && one_in(16))
		return PICK(OPS_PER_SUBMIT - 1 + below(3), most,
			    OPS_PER_SUBMIT + below(most - OPS_PER_SUBMIT));
	return below(one_in(4) ? 64 : 12);
}

void submission_start(struct batch *batch, uint64_t ops, uint64_t results, uint32_t count)
{
	struct batchdev_progress *progress = &batch->before.progress;

	batch->before = (struct batchdev_submission){
		.ops = ops,
		.results = results,
		.count = count,
		.flags = one_in(8) ? BATCHDEV_SUBMIT_CLEANUP : 0,
		.user_data = random_next(&random_state),
	};
	batch->ops_in_reach = batch->results_in_reach = count;
	batch->malformed = false;
	if (one_in(6)) {
		progress->cursor = below(count + 1);
		progress->skip = PICK(0, 0, 1, count, BATCHDEV_SKIP_REST);
		progress->calls = PICK(0, UINT32_MAX - below(4));
		progress->gate = below(1 << 16);
	}
}

void submission_spoil(struct batch *batch)
{
	struct batchdev_submission *submission = &batch->before;

	batch->malformed = true;
	switch (below(5)) {
	case 0:
		submission->flags |= 2U << below(31);
		break;
	case 1:
		submission->reserved[below(2)] = 1UL << below(64);
		break;
	case 2:
		submission->progress.cursor = PICK(submission->count + 1, 1U << 31, UINT32_MAX);
		break;
	case 3:
		submission->ops |= 1 + below(7);
		break;
	default:
		submission->results |= 1 + below(7);
	}
}

bool submission_resume(struct batchdev_progress *progress, uint32_t count)
{
	switch (progress->state) {
	case BATCHDEV_STATE_PAUSED:
	case BATCHDEV_STATE_SIGNALLED:
		return true;
	case BATCHDEV_STATE_INTERRUPTED:
	case BATCHDEV_STATE_RESTART_BLOCK:
	case BATCHDEV_STATE_HANDED_BACK:
	case BATCHDEV_STATE_DECLINED:
		/* The fuzzer makes no op's call itself: it goes on to the next. */
		progress->cursor += progress->cursor < count;
		return true;
	default:
		return false;
	}
}
