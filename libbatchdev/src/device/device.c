// SPDX-License-Identifier: MIT

#include "device.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/budget.h"
#include "base/syscall.h"

#define DEVICE_PATH "/dev/batch"
#define SYSFS_PATH "/sys/class/misc/batch"
#define CHARACTER_DEVICES "/sys/dev/char/"

/* Out of the way, so that calls get the low numbers that they would get without us. */
#define PREFERRED_FD 255

/* What a tree needs, which is the most of any job. The device never takes one of the last. */
#define RESERVED_FDS 4
/* Numbers are given out lowest first, so the last free ones are among the highest. */
#define SEARCHED_FDS 64

/* Set with F_SETSIG, where it does nothing, to tell our open file from the program's own. */
#define MARK SIGSYS

enum identity {
	OURS,
	ANOTHERS,
	/* A filter hides the answer. */
	UNKNOWN
};

/* These outlive fork, so that a child can find and close its parent's descriptor. */
static bd_device latest;
static dev_t device_number;

static enum identity identify(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return errno == EBADF ? ANOTHERS : UNKNOWN;
	if (!S_ISCHR(status.st_mode) ||
	    status.st_rdev != __atomic_load_n(&device_number, __ATOMIC_RELAXED))
		return ANOTHERS;

	const long mark = bd_syscall3(SYS_fcntl, fd, F_GETSIG, 0);

	if (mark < 0)
		return UNKNOWN;
	return mark == MARK ? OURS : ANOTHERS;
}

int bd_device_ask(bd_device device, uint32_t flags)
{
	struct batchdev_info info = { .flags = flags };
	long error = bd_syscall3(SYS_ioctl, bd_device_fd(device), BATCHDEV_IOC_BIND, (long)&info);

	if (error)
		return error < 0 && error != -ENOTTY ? (int)error : -EPROTO;
	if (info.abi_version != BATCHDEV_ABI_VERSION)
		return -EPROTO;
	return (int)info.gate;
}

/* The driver refuses an inherited descriptor, which tells it from one that the child opened. */
static void close_inherited(void)
{
	bd_device inherited = __atomic_load_n(&latest, __ATOMIC_ACQUIRE);

	/* Of several threads, only one may close it. */
	if (!inherited || inherited == bd_device_current() ||
	    !__atomic_compare_exchange_n(&latest, &inherited, 0, false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED))
		return;
	if (identify(bd_device_fd(inherited)) == OURS && bd_device_ask(inherited, 0) == -EPERM)
		bd_close(bd_device_fd(inherited));
}

/* It only looks: taking a number to see if it is free could make another thread's open fail. */
static bool has_room(int limit)
{
	int unused = 0;

	for (int fd = limit - 1; fd >= 0 && fd >= limit - SEARCHED_FDS; fd--) {
		unused += bd_syscall3(SYS_fcntl, fd, F_GETFD, 0) < 0;
		if (unused > RESERVED_FDS)
			return true;
	}
	return false;
}

static int move_up(int fd, int limit)
{
	const int lowest = limit > PREFERRED_FD ? PREFERRED_FD : limit - 1;
	const long moved = bd_syscall3(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);

	if (moved < 0)
		return fd;
	bd_close(fd);
	return (int)moved;
}

/* Not snprintf(), since a signal handler may run a batch. */
static char *append_number(char *text, unsigned int number)
{
	if (number >= 10)
		text = append_number(text, number / 10);
	*text = (char)('0' + number % 10);
	return text + 1;
}

/*
 * The minor number can change at a reboot, and a container may have kept the old one. Even
 * opening another device can have effects. With no sysfs, only the first ioctl can tell.
 */
static bool is_another_device(void)
{
	char path[sizeof(CHARACTER_DEVICES "4294967295:4294967295")] = CHARACTER_DEVICES;
	struct stat node, named, ours;

	if (stat(DEVICE_PATH, &node))
		return false;
	if (!S_ISCHR(node.st_mode))
		return true;

	char *end = append_number(path + strlen(path), major(node.st_rdev));

	*end++ = ':';
	append_number(end, minor(node.st_rdev));
	if (stat(path, &named))
		return false;
	return stat(SYSFS_PATH, &ours) ? errno == ENOENT : ours.st_ino != named.st_ino;
}

static int open_and_bind(void)
{
	struct stat status;

	if (is_another_device())
		return -ENOTTY;

	int fd = (int)bd_syscall3(SYS_openat, AT_FDCWD, (long)DEVICE_PATH,
				  O_RDWR | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fd;

	int answer = bd_device_ask(fd, 0);

	if (answer < 0) {
		bd_close(fd);
		return answer;
	}
	if (!fstat(fd, &status))
		__atomic_store_n(&device_number, status.st_rdev, __ATOMIC_RELAXED);
	bd_syscall3(SYS_fcntl, fd, F_SETSIG, MARK);
	return fd;
}

/* With no room for the device, say what else is wrong with it, if anything. */
static int do_without(bool insist)
{
	if (!insist) {
		const long error = bd_syscall3(SYS_faccessat, AT_FDCWD, (long)DEVICE_PATH, F_OK);

		return error == -ENOENT ? -ENOENT : BD_DEVICE_NO_ROOM;
	}

	const int fd = open_and_bind();

	if (fd < 0)
		return fd;
	bd_close(fd);
	return BD_DEVICE_NO_ROOM;
}

static int open_and_publish(int limit)
{
	static uint32_t serial;
	bd_device none = 0;
	int fd = open_and_bind();

	if (fd < 0)
		return fd;
	fd = move_up(fd, limit);

	bd_device device = (bd_device)__atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED) << 32 | fd;

	if (__atomic_compare_exchange_n(&bd_process->device, &none, device, false, __ATOMIC_RELEASE,
					__ATOMIC_RELAXED))
		__atomic_store_n(&latest, device, __ATOMIC_RELEASE);
	else
		bd_close(fd);
	return 0;
}

static bool is_lasting(int error)
{
	return error == -ENOENT || error == -ENODEV || error == -ENXIO || error == -EACCES ||
	       error == -EPERM || error == -EPROTO || error == -ENOTTY;
}

int bd_device_open(bool insist)
{
	int error = bd_process_make();

	if (error || bd_device_current())
		return error;
	error = bd_device_lasting_error();
	if (error && !insist)
		return error;

	close_inherited();

	const int limit = bd_soft_limit(RLIMIT_NOFILE);

	error = has_room(limit) ? open_and_publish(limit) : do_without(insist);
	__atomic_store_n(&bd_process->open_error, is_lasting(error) ? error : 0, __ATOMIC_RELAXED);
	return error;
}

/* A second copy of the library, as in the Python package, marks its file alike. */
static bool is_another_copys(bd_device device, long error)
{
	return (!error || error == -ENOENT) && bd_device_ask(device, 0) == BATCHDEV_GATE_OPEN;
}

bool bd_device_was_lost(bd_device device, long error)
{
	if (device != bd_device_current())
		return true;
	if (identify(bd_device_fd(device)) != ANOTHERS && !is_another_copys(device, error))
		return false;
	__atomic_compare_exchange_n(&bd_process->device, &device, 0, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return true;
}
