// SPDX-License-Identifier: MIT

#include "device.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/syscall.h"

#define DEVICE_PATH "/dev/batch"

/* Out of the way, so that calls get the low numbers that they would get without us. */
#define PREFERRED_FD 255

struct bd_process *bd_process;

/* These outlive fork, so that a child can find and close its parent's descriptor. */
static bd_device latest;
static dev_t device_number;

static int make_process(void)
{
	struct bd_process *none = NULL;
	struct bd_process *process;

	if (__atomic_load_n(&bd_process, __ATOMIC_ACQUIRE))
		return 0;
	process = mmap(NULL, sizeof(*process), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
	if (process == MAP_FAILED)
		return -errno;

	int error = madvise(process, sizeof(*process), MADV_WIPEONFORK) ? -errno : 0;

	if (error || !__atomic_compare_exchange_n(&bd_process, &none, process, false,
						  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		munmap(process, sizeof(*process));
	return error;
}

static void close_fd(int fd)
{
	bd_syscall3(SYS_close, fd, 0, 0);
}

static bool names_the_device(int fd)
{
	struct stat status;

	/* If a filter hides the answer, the descriptor is taken to be there still. */
	if (fstat(fd, &status))
		return errno != EBADF;
	return S_ISCHR(status.st_mode) &&
	       status.st_rdev == __atomic_load_n(&device_number, __ATOMIC_RELAXED);
}

int bd_device_ask(bd_device device, uint32_t flags)
{
	const uint32_t needed =
		BATCHDEV_FEATURE_WRITE | BATCHDEV_FEATURE_RING | BATCHDEV_FEATURE_POLL;
	struct batchdev_info info = { .flags = flags };
	long error = bd_syscall3(SYS_ioctl, bd_device_fd(device), BATCHDEV_IOC_BIND, (long)&info);

	if (error)
		return error < 0 && error != -ENOTTY ? (int)error : -EPROTO;
	if (info.abi_version != BATCHDEV_ABI_VERSION || (info.features & needed) != needed)
		return -EPROTO;
	return (int)info.gate;
}

/* The driver refuses an inherited descriptor, which tells it from one that is ours. */
static void close_inherited(void)
{
	bd_device inherited = __atomic_load_n(&latest, __ATOMIC_ACQUIRE);

	/* Of several threads, only one may close it. */
	if (!inherited || inherited == bd_device_current() ||
	    !__atomic_compare_exchange_n(&latest, &inherited, 0, false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED))
		return;
	if (names_the_device(bd_device_fd(inherited)) && bd_device_ask(inherited, 0) == -EPERM)
		close_fd(bd_device_fd(inherited));
}

static int move_up(int fd)
{
	struct rlimit limit;
	long lowest = PREFERRED_FD;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur <= PREFERRED_FD)
		lowest = (long)limit.rlim_cur - 1;

	long moved = bd_syscall3(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);

	if (moved < 0)
		return fd;
	close_fd(fd);
	return (int)moved;
}

static int open_and_bind(void)
{
	struct stat status;
	int fd = (int)bd_syscall3(SYS_openat, AT_FDCWD, (long)DEVICE_PATH,
				  O_RDWR | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fd;

	int answer = bd_device_ask(fd, 0);

	if (answer < 0) {
		close_fd(fd);
		return answer;
	}
	if (!fstat(fd, &status))
		__atomic_store_n(&device_number, status.st_rdev, __ATOMIC_RELAXED);
	return move_up(fd);
}

static bool is_lasting(int error)
{
	return error == -ENOENT || error == -ENODEV || error == -ENXIO || error == -EACCES ||
	       error == -EPERM || error == -EPROTO;
}

int bd_device_open(bool insist)
{
	static uint32_t serial;
	bd_device none = 0;
	int error = make_process();

	if (error || bd_device_current())
		return error;
	error = __atomic_load_n(&bd_process->open_error, __ATOMIC_RELAXED);
	if (error && !insist)
		return error;

	close_inherited();

	int fd = open_and_bind();

	__atomic_store_n(&bd_process->open_error, is_lasting(fd) ? fd : 0, __ATOMIC_RELAXED);
	if (fd < 0)
		return fd;

	bd_device device = (bd_device)__atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED) << 32 | fd;

	if (__atomic_compare_exchange_n(&bd_process->device, &none, device, false, __ATOMIC_RELEASE,
					__ATOMIC_RELAXED))
		__atomic_store_n(&latest, device, __ATOMIC_RELEASE);
	else
		close_fd(fd);
	return 0;
}

bool bd_device_was_lost(bd_device device)
{
	if (device != bd_device_current())
		return true;
	if (names_the_device(bd_device_fd(device)))
		return false;
	__atomic_compare_exchange_n(&bd_process->device, &device, 0, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return true;
}
