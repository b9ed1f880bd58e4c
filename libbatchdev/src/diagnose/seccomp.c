// SPDX-License-Identifier: MIT

#include "diagnose/seccomp.h"

#include <fcntl.h>
#include <linux/batchdev.h>

#include "base/syscall.h"
#include "device/device.h"
#include "diagnose/search.h"
#include "run/backends.h"
#include "run/reason.h"

#define MODULE "/sys/module/batchdev"

bool bd_seccomp_is_on(void)
{
	return bd_reason_of_refusal() == BATCHDEV_REASON_SECCOMP;
}

/* A filter may answer with any errno. The kernel's own answers to these calls are known. */
static bool refuses_open(void)
{
	const long answer = bd_syscall3(SYS_openat, AT_FDCWD, 0, O_RDWR | O_CLOEXEC | O_NOCTTY);

	/* Newer kernels look for a free descriptor before they find fault with the name. */
	return answer != -EFAULT && answer != -EMFILE;
}

static bool refuses_ioctl(unsigned int request)
{
	return bd_syscall3(SYS_ioctl, -1, request, 0) != -EBADF;
}

/* Only the driver can tell whether write is allowed whatever its arguments. */
static bool restricts_write(void)
{
	const bd_device device = bd_device_current();

	return device && bd_device_ask(device, 0) == BATCHDEV_GATE_OPEN &&
	       bd_device_ask(device, BATCHDEV_BIND_WRITE) == BATCHDEV_GATE_SECCOMP;
}

bool bd_seccomp_refuses_device(enum batchdev_backend wanted)
{
	if (!bd_seccomp_is_on())
		return false;
	if ((!bd_device_current() && refuses_open()) || refuses_ioctl(BATCHDEV_IOC_BIND))
		return true;
	if (bd_backend_resolve(wanted) == BATCHDEV_BACKEND_WRITE)
		return restricts_write();
	return refuses_ioctl(BATCHDEV_IOC_RING_SETUP) || refuses_ioctl(BATCHDEV_IOC_DOORBELL);
}

enum batchdev_reason bd_seccomp_explain_decline(void)
{
	if (bd_search_file(MODULE "/parameters/seccomp_proved", "N") == BD_SEARCH_FOUND)
		return BATCHDEV_REASON_SECCOMP_UNPROVED;
	if (bd_search_file(MODULE "/parameters/under_seccomp", "N") == BD_SEARCH_FOUND)
		return BATCHDEV_REASON_SECCOMP_OFF;
	return BATCHDEV_REASON_SECCOMP;
}
