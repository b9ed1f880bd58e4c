/* SPDX-License-Identifier: MIT */
/* The one loop that submits a batch and resumes it, whatever stopped it. */
#ifndef BD_RUN_H
#define BD_RUN_H

#include "reason.h"
#include "state.h"

/* With fewer ops than this, auto makes plain calls. `make bench` measures it. */
#define BD_BREAK_EVEN 6

/* Set a run up for a prepared batch, on a backend that is not DEFAULT. */
void bd_run_init(struct bd_run *run, struct batchdev_batch *batch,
		 const struct batchdev_options *options, enum batchdev_backend backend);

/* Go on to the end, from a step that left this state and gave this. Returns as batchdev_run(). */
int bd_run_resume(struct bd_run *run, long submitted);

#endif
