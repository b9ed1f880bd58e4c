// SPDX-License-Identifier: MIT

#include "backends.h"

#include <stdlib.h>
#include <string.h>

#include "backend_emulator.h"
#include "backend_ring.h"
#include "driver.h"
#include "reason.h"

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

int bd_read_default_backend(void)
{
	const char *name = secure_getenv("BATCHDEV_BACKEND");
	int backend = name && *name ? -EINVAL : BATCHDEV_BACKEND_AUTO;

	for (int row = BATCHDEV_BACKEND_AUTO; backend < 0 && row <= BATCHDEV_BACKEND_EMULATOR;
	     row++) {
		if (!strcmp(name, bd_backends[row].name))
			backend = row;
	}
	__atomic_store_n(&bd_default_backend, backend, __ATOMIC_RELAXED);
	return backend;
}

const char *batchdev_version(void)
{
	return BATCHDEV_VERSION;
}

/* 0 if a run on a named backend would go ahead, even if only with plain calls. */
static int probe_device(enum batchdev_backend backend, enum batchdev_reason *reason)
{
	/* Ask as a run would, since a filter can close the gate to write() alone. */
	const uint32_t flags = backend == BATCHDEV_BACKEND_WRITE ? BATCHDEV_BIND_WRITE : 0;

	for (int attempt = 0; attempt < BD_DEVICE_ATTEMPTS; attempt++) {
		const int opened = bd_device_open(true);

		if (opened) {
			*reason = bd_reason_of_open_error(opened);
			return opened == BD_DEVICE_NO_ROOM ? 0 : opened;
		}

		const bd_device device = bd_device_current();
		const int answer = device ? bd_device_ask(device, flags) : -EBADF;

		if (answer >= 0 || (device && !bd_device_was_lost(device, answer))) {
			*reason = answer < 0 ? bd_reason_of_refusal() : bd_reason_of_gate(answer);
			return *reason == BATCHDEV_REASON_DEVICE_ERROR ? answer : 0;
		}
	}
	*reason = BATCHDEV_REASON_DEVICE_ERROR;
	return -EBADF;
}

int batchdev_probe(enum batchdev_backend wanted, enum batchdev_reason *reason)
{
	enum batchdev_reason unwanted;
	const int backend = bd_backend_resolve(wanted);

	if (!reason)
		reason = &unwanted;
	if (backend < 0 || backend == BATCHDEV_BACKEND_EMULATOR) {
		*reason = backend < 0 ? BATCHDEV_REASON_BAD_BACKEND : BATCHDEV_REASON_CHOSEN;
		return backend;
	}

	const int error = probe_device(backend, reason);

	if (error && backend != BATCHDEV_BACKEND_AUTO)
		return error;
	if (*reason != BATCHDEV_REASON_NONE)
		return BATCHDEV_BACKEND_EMULATOR;
	return backend == BATCHDEV_BACKEND_AUTO ? BATCHDEV_BACKEND_RING : backend;
}
