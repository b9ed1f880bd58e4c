// SPDX-License-Identifier: MIT

#include "reason.h"

#include <errno.h>
#include <linux/batchdev.h>
#include <sys/prctl.h>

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
	case ENOTTY:
		return BATCHDEV_REASON_OTHER_DEVICE;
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
