// SPDX-License-Identifier: MIT

#include "backends.h"

#include <stdlib.h>
#include <string.h>

#include "backend_emulator.h"
#include "backend_ring.h"
#include "backend_write.h"

const struct bd_backend bd_backends[] = {
	[BATCHDEV_BACKEND_AUTO] = { "auto", bd_step_ring },
	[BATCHDEV_BACKEND_RING] = { "ring", bd_step_ring },
	[BATCHDEV_BACKEND_WRITE] = { "write", bd_step_write },
	[BATCHDEV_BACKEND_EMULATOR] = { "emulator", bd_step_emulator },
};

int bd_default_backend;

const char *batchdev_backend_name(enum batchdev_backend backend)
{
	return (unsigned int)backend <= BATCHDEV_BACKEND_EMULATOR ? bd_backends[backend].name
								  : NULL;
}

static int backend_of_environment(void)
{
	const char *name = secure_getenv("BATCHDEV_BACKEND");

	if (!name || !*name)
		return BATCHDEV_BACKEND_AUTO;
	for (int backend = BATCHDEV_BACKEND_AUTO; backend <= BATCHDEV_BACKEND_EMULATOR; backend++) {
		if (!strcmp(name, bd_backends[backend].name))
			return backend;
	}
	return -EINVAL;
}

int bd_read_default_backend(void)
{
	const int backend = backend_of_environment();

	__atomic_store_n(&bd_default_backend, backend, __ATOMIC_RELAXED);
	return backend;
}
