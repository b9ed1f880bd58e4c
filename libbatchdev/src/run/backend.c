// SPDX-License-Identifier: MIT
/* Which backend is wanted, and whether it can be had. */

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "device/device.h"
#include "run.h"

static const char *const backend_names[] = {
	[BATCHDEV_BACKEND_AUTO] = "auto",
	[BATCHDEV_BACKEND_RING] = "ring",
	[BATCHDEV_BACKEND_WRITE] = "write",
	[BATCHDEV_BACKEND_EMULATOR] = "emulator",
};

const char *batchdev_backend_name(enum batchdev_backend backend)
{
	return (unsigned int)backend <= BATCHDEV_BACKEND_EMULATOR ? backend_names[backend] : NULL;
}

const char *batchdev_version(void)
{
	return BATCHDEV_VERSION;
}

static int backend_of_environment(void)
{
	const char *name = secure_getenv("BATCHDEV_BACKEND");

	if (!name || !*name)
		return BATCHDEV_BACKEND_AUTO;
	for (int backend = BATCHDEV_BACKEND_AUTO; backend <= BATCHDEV_BACKEND_EMULATOR; backend++) {
		if (!strcmp(name, backend_names[backend]))
			return backend;
	}
	return -EINVAL;
}

int bd_default_backend;

int bd_read_default_backend(void)
{
	const int backend = backend_of_environment();

	__atomic_store_n(&bd_default_backend, backend, __ATOMIC_RELAXED);
	return backend;
}

enum batchdev_reason bd_reason_of_gate(unsigned int gate)
{
	switch (gate) {
	case BATCHDEV_GATE_OPEN:
		return BATCHDEV_REASON_NONE;
	case BATCHDEV_GATE_SECCOMP:
		return BATCHDEV_REASON_SECCOMP;
	case BATCHDEV_GATE_TRACER:
		return BATCHDEV_REASON_TRACER;
	case BATCHDEV_GATE_AUDIT:
		return BATCHDEV_REASON_AUDIT;
	default:
		return BATCHDEV_REASON_SYSCALL_HOOK;
	}
}

enum batchdev_reason bd_reason_of_open_error(int error)
{
	switch (-error) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return BATCHDEV_REASON_NO_DEVICE;
	case EACCES:
	case EPERM:
		return BATCHDEV_REASON_PERMISSION;
	case EPROTO:
		return BATCHDEV_REASON_ABI_MISMATCH;
	default:
		return BATCHDEV_REASON_DEVICE_ERROR;
	}
}

enum batchdev_reason bd_reason_of_refusal(void)
{
	/* Failing with anything but EINVAL is a filter's work too. */
	int mode = prctl(PR_GET_SECCOMP, 0, 0, 0, 0);

	return mode > 0 || (mode < 0 && errno != EINVAL) ? BATCHDEV_REASON_SECCOMP
							 : BATCHDEV_REASON_DEVICE_ERROR;
}

/* 0 if the device can be used, even if only to be declined. */
static int probe_device(enum batchdev_reason *reason)
{
	bd_device device;
	int answer;

	do {
		answer = bd_device_open(true);
		if (answer < 0) {
			*reason = bd_reason_of_open_error(answer);
			return answer;
		}
		device = bd_device_current();
		answer = device ? bd_device_ask(device, 0) : -EBADF;
	} while (answer < 0 && (!device || bd_device_was_lost(device)));

	*reason = answer < 0 ? bd_reason_of_refusal() : bd_reason_of_gate(answer);
	return *reason == BATCHDEV_REASON_DEVICE_ERROR ? answer : 0;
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

	const int error = probe_device(reason);

	if (error && backend != BATCHDEV_BACKEND_AUTO)
		return error;
	if (*reason != BATCHDEV_REASON_NONE)
		return BATCHDEV_BACKEND_EMULATOR;
	return backend == BATCHDEV_BACKEND_AUTO ? BATCHDEV_BACKEND_RING : backend;
}
