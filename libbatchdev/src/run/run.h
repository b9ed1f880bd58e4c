/* SPDX-License-Identifier: MIT */
/* One run of a batch, which may pass from one backend to another at any op. */
#ifndef BD_RUN_H
#define BD_RUN_H

#include "batch/batch.h"
#include "shared/machine.h"
#include "base/process.h"

/* With fewer ops than this, auto makes plain calls. `make bench` measures it. */
#define BD_BREAK_EVEN 6

struct bd_run {
	struct bd_machine machine;
	struct batchdev_batch *batch;
	const struct batchdev_options *options;
	enum batchdev_backend backend;
	enum batchdev_reason reason;
	uint64_t crossings;
	/* The ring in use, and the op up to which it has this run's results. */
	const struct bd_mapping *mapping;
	uint32_t synced;
};

/* What the environment names, or -EINVAL; 0 until it has been read. */
extern int bd_default_backend __attribute__((visibility("hidden")));
int bd_read_default_backend(void);

/* The backend that DEFAULT stands for, any other as it is, or -EINVAL. */
static inline int bd_backend_resolve(enum batchdev_backend wanted)
{
	if (wanted != BATCHDEV_BACKEND_DEFAULT)
		return (unsigned int)wanted <= BATCHDEV_BACKEND_EMULATOR ? (int)wanted : -EINVAL;

	const int known = __atomic_load_n(&bd_default_backend, __ATOMIC_RELAXED);

	return known ? known : bd_read_default_backend();
}

enum batchdev_reason bd_reason_of_gate(unsigned int gate);
enum batchdev_reason bd_reason_of_open_error(int error);
/* For a request that failed on a descriptor which is still ours. */
enum batchdev_reason bd_reason_of_refusal(void);

/*
 * Enter the driver once, and return what that call gave. The machine's state is
 * BATCHDEV_STATE_NEW if the driver never took the batch up.
 */
long bd_step_ring(struct bd_run *run, bd_device device);
long bd_step_write(struct bd_run *run, bd_device device);

/* Set a run up for a prepared batch, on a backend that is not DEFAULT. */
void bd_run_init(struct bd_run *run, struct batchdev_batch *batch,
		 const struct batchdev_options *options, enum batchdev_backend backend);

/* Go on to the end, from a step that left this state and gave this. Returns as batchdev_run(). */
int bd_run_resume(struct bd_run *run, long submitted);

/* Give the remaining ops their results, running only those that clean up. */
void bd_abandon(struct batchdev_batch *batch, struct bd_machine *machine);

#endif
