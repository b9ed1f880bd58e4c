/* SPDX-License-Identifier: MIT */
/* The table of backends, which of them is wanted, and which would run. */
#ifndef BD_BACKENDS_H
#define BD_BACKENDS_H

#include "state.h"

struct bd_backend {
	const char *name;
	/*
	 * Run some ops from the cursor on, leave the reason for stopping in the
	 * machine's state, and return what the submit gave. If the state is then
	 * BATCHDEV_STATE_NEW, the run fails with that.
	 */
	long (*step)(struct bd_run *run);
};

/* By enum batchdev_backend. DEFAULT has an empty row. */
extern const struct bd_backend bd_backends[] __attribute__((visibility("hidden")));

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

#endif
