// SPDX-License-Identifier: MIT
/* What each reason is called, what it means, and what mends it. */

#include <batchdev/diagnose.h>
#include <stddef.h>

struct wording {
	const char *name;
	const char *cause;
	const char *remedy;
};

static const struct wording wordings[] = {
	[BATCHDEV_REASON_NONE] = {
		"none",
		"The driver is in use.",
		"",
	},
	[BATCHDEV_REASON_CHOSEN] = {
		"chosen",
		"The emulator was asked for, by the program or in BATCHDEV_BACKEND.",
		"unset BATCHDEV_BACKEND",
	},
	[BATCHDEV_REASON_BAD_BACKEND] = {
		"bad-backend",
		"BATCHDEV_BACKEND, or the program, names none of auto, ring, write and emulator.",
		"unset BATCHDEV_BACKEND",
	},
	[BATCHDEV_REASON_SMALL_BATCH] = {
		"small-batch",
		"The batch is so small that direct calls cost less.",
		"",
	},
	[BATCHDEV_REASON_NO_DEVICE] = {
		"no-device",
		"/dev/batch is missing, or no driver is behind it.",
		"sudo modprobe batchdev",
	},
	[BATCHDEV_REASON_PERMISSION] = {
		"permission",
		"The mode of /dev/batch, its mount or a security module refuses this process.",
		"ls -lZ /dev/batch; id; sudo dmesg | grep -i denied",
	},
	[BATCHDEV_REASON_ABI_MISMATCH] = {
		"abi-mismatch",
		"The loaded driver and this library speak different ABIs, so install both from "
		"one release and load the module again.",
		"sudo modprobe -r batchdev && sudo modprobe batchdev",
	},
	[BATCHDEV_REASON_DEVICE_ERROR] = {
		"device-error",
		"/dev/batch could not be set up, most often for want of descriptors or memory.",
		"ulimit -n \"$(ulimit -Hn)\"",
	},
	[BATCHDEV_REASON_SECCOMP] = {
		"seccomp",
		"The driver is not used under this seccomp filter. Unless the filter refuses the "
		"library's own calls, the module's parameters say why: both must exist and be Y.",
		"grep . /sys/module/batchdev/parameters/*seccomp*  # on the host",
	},
	[BATCHDEV_REASON_TRACER] = {
		"tracer",
		"A tracer, such as strace or a debugger, must see each call.",
		"PROGRAM  # on its own, not under the tracer",
	},
	[BATCHDEV_REASON_AUDIT] = {
		"audit",
		"Audit rules must see each system call, so only a machine that can do without "
		"them gets the driver.",
		"sudo auditctl -D",
	},
	[BATCHDEV_REASON_SYSCALL_HOOK] = {
		"syscall-hook",
		"System call tracepoints (perf, bpftrace, ftrace) or syscall user dispatch must "
		"see each call.",
		"echo 0 | sudo tee /sys/kernel/tracing/events/*syscalls/enable",
	},
	[BATCHDEV_REASON_NOT_INSTALLED] = {
		"not-installed",
		"The module is not installed for the running kernel.",
		"sudo make install  # in batchdev's source, with dkms and this kernel's headers",
	},
	[BATCHDEV_REASON_NOT_LOADED] = {
		"not-loaded",
		"The module is installed but not loaded.",
		"sudo modprobe batchdev",
	},
	[BATCHDEV_REASON_UNSIGNED] = {
		"unsigned",
		"The module is installed but not loaded, and this kernel rejects it as unsigned "
		"until the key with which DKMS signs is enrolled.",
		"sudo modprobe batchdev || sudo mokutil --import /var/lib/dkms/mok.pub  # and reboot",
	},
	[BATCHDEV_REASON_CONTAINER] = {
		"container",
		"This container or service has not been given /dev/batch, whose module the host "
		"must load. A service needs DeviceAllow=, and with PrivateDevices= also BindPaths=.",
		"sudo podman run --device /dev/batch --group-add \"$(stat -c %g /dev/batch)\" IMAGE"
		"  # or docker",
	},
	[BATCHDEV_REASON_NO_UDEV_RULE] = {
		"no-udev-rule",
		"udev has not given /dev/batch to the group batch, as 60-batchdev.rules asks.",
		"sudo groupadd -fr batch && sudo udevadm control --reload && "
		"sudo udevadm trigger --settle /dev/batch",
	},
	[BATCHDEV_REASON_NOT_IN_GROUP] = {
		"not-in-group",
		"This user is not in the group batch, and must join it and log in again.",
		"sudo usermod -aG batch \"$USER\"",
	},
	[BATCHDEV_REASON_NEEDS_LOGIN] = {
		"needs-login",
		"This user has joined the group batch, but has not logged in again since.",
		"newgrp batch",
	},
	[BATCHDEV_REASON_UNSUPPORTED] = {
		"unsupported",
		"This kernel lacks something that the driver needs, which `batchdev doctor` names.",
		"",
	},
	[BATCHDEV_REASON_SECCOMP_OFF] = {
		"seccomp-off",
		"This process has a seccomp filter, and the module's parameter under_seccomp is off.",
		"echo Y | sudo tee /sys/module/batchdev/parameters/under_seccomp  # on the host",
	},
	[BATCHDEV_REASON_SECCOMP_UNPROVED] = {
		"seccomp-unproved",
		"This process has a seccomp filter, and the driver could not prove that it reads this "
		"kernel's filters rightly. It needs another kernel, or a later batchdev.",
		"sudo dmesg | grep batchdev  # on the host",
	},
	[BATCHDEV_REASON_OTHER_DEVICE] = {
		"other-device",
		"/dev/batch is not this driver's node. The driver's number can change at a reboot, "
		"and a container keeps the one that it was created with, so create it again. The module parameter minor fixes the number.",
		"ls -l /dev/batch; cat /sys/class/misc/batch/dev  # the two numbers must agree",
	},
	[BATCHDEV_REASON_SECCOMP_REFUSAL] = {
		"seccomp-refusal",
		"A seccomp filter refuses the library's own calls. It must allow openat and ioctl "
		"on /dev/batch, and for the write backend, write with any arguments.",
		"",
	},
};

static const struct wording *wording_of(enum batchdev_reason reason)
{
	static const struct wording unknown = { NULL, NULL, NULL };

	return (size_t)reason < sizeof(wordings) / sizeof(*wordings) ? &wordings[reason] : &unknown;
}

const char *batchdev_reason_name(enum batchdev_reason reason)
{
	return wording_of(reason)->name;
}

const char *batchdev_reason_cause(enum batchdev_reason reason)
{
	return wording_of(reason)->cause;
}

const char *batchdev_reason_remedy(enum batchdev_reason reason)
{
	return wording_of(reason)->remedy;
}
