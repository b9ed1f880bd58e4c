// SPDX-License-Identifier: MIT
/* Mappings, and System V and POSIX IPC. */

#include <linux/membarrier.h>
#include <mqueue.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "differential.h"

/* At a fixed address, so that the results can be compared. */
#define AREA ((char *)0x2000000000)
#define AREA_PAGES 6
#define RW (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE)

/* Whether each page can be read and written, and its first byte. */
static void observe_area(void)
{
	for (char *page = AREA; page < AREA + AREA_PAGES * PAGE; page += PAGE) {
		char first = 0;
		const struct iovec local = { &first, 1 }, remote = { page, 1 };

		SEE(process_vm_readv(getpid(), &local, 1, &remote, 1, 0));
		SEE(first);
		SEE(process_vm_writev(getpid(), &local, 1, &remote, 1, 0));
	}
}

SCENARIO(mappings, .observe = observe_area)
{
	const int fd = make_file();

	MUST(pwrite(fd, "second page", 11, PAGE));
	OK(mmap, AREA, 2 * PAGE, RW, ANONYMOUS, -1, 0);
	FAILS(EEXIST, mmap, AREA, PAGE, RW, ANONYMOUS, -1, 0);
	OK(mmap, AREA + 2 * PAGE, PAGE, RW, MAP_SHARED | MAP_FIXED_NOREPLACE, fd, PAGE);
	FAILS(EINVAL, mmap, NULL, PAGE, RW, MAP_SHARED, fd, 1);
	AREA[0] = AREA[PAGE] = 'x';
	OK(mincore, AREA, 2 * PAGE, &out);
	FAILS(ENOMEM, mincore, AREA + 4 * PAGE, PAGE, &out);
	OK(madvise, AREA, PAGE, MADV_DONTNEED);
	FAILS(EINVAL, madvise, AREA + 1, PAGE, MADV_DONTNEED);
	OK(mprotect, AREA, PAGE, PROT_READ);
	FAILS(ENOMEM, mprotect, AREA + 4 * PAGE, PAGE, PROT_READ);
	EITHER(pkey_mprotect, AREA, PAGE, PROT_NONE, -1);
	OK(mremap, AREA + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, AREA + 4 * PAGE);
	FAILS(EFAULT, mremap, AREA + PAGE, PAGE, 2 * PAGE, 0);
	OK(msync, AREA + 2 * PAGE, PAGE, MS_SYNC);
	FAILS(EINVAL, msync, AREA, PAGE, MS_SYNC | MS_ASYNC);
	OK(munmap, AREA, 3 * PAGE);
	FAILS(EINVAL, munmap, AREA + 1, PAGE);

	const long end = VARIES(brk, 0);

	HOLDS(VARIES(brk, end + PAGE) == end + PAGE);
	HOLDS(VARIES(brk, end) == end);
}

/* Invalidating a locked page is refused. */
static void observe_lock(void)
{
	SEE(OR_ERRNO(msync(AREA, PAGE, MS_INVALIDATE)));
}

SCENARIO(locking_memory, .observe = observe_lock)
{
	MUST(mmap(AREA, PAGE, RW, ANONYMOUS, -1, 0));
	OK(mlock, AREA, PAGE);
	FAILS(ENOMEM, mlock, AREA + PAGE, PAGE);
	OK(munlock, AREA, PAGE);
	FAILS(ENOMEM, munlock, AREA + PAGE, PAGE);
	OK(mlock2, AREA, PAGE, MLOCK_ONFAULT);
	FAILS(EINVAL, mlock2, AREA, PAGE, NO_FLAGS);
	OK(mlockall, MCL_FUTURE);
	FAILS(EINVAL, mlockall, 0);
	OK(munlockall);
}

SCENARIO(own_memory_from_outside, .observe = NULL)
{
	const struct iovec text = { "across", 6 }, output = { &out, 6 };
	const struct iovec nowhere = { (void *)NO_MEMORY, 6 };

	OK(process_vm_readv, getpid(), &output, 1, &text, 1, 0);
	FAILS(EFAULT, process_vm_readv, getpid(), &output, 1, &nowhere, 1, 0);
	OK(process_vm_writev, getpid(), &text, 1, &output, 1, 0);
	FAILS(EINVAL, process_vm_writev, getpid(), &text, 1, &output, 1, 1);
	OK(membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
	FAILS(EPERM, membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	EITHER(get_mempolicy, &out, NULL, 0, NULL, 0);
	EITHER(set_mempolicy, NO_FLAGS, NULL, 0);
}

SCENARIO(shared_memory, .observe = observe_area)
{
	const long id = VARIES(shmget, IPC_PRIVATE, PAGE, 0600);

	FAILS(EINVAL, shmget, IPC_PRIVATE, 0, 0600);
	OK(shmat, id, AREA, 0);
	FAILS(EINVAL, shmat, id, AREA + 1, 0);
	OK(shmctl, id, IPC_RMID, NULL);
	OK(shmdt, AREA);
	FAILS(EINVAL, shmdt, AREA);
	FAILS(EINVAL, shmctl, id, IPC_STAT, &out);
}

SCENARIO(semaphores, .observe = NULL)
{
	const struct sembuf up = { .sem_op = 2 }, down = { .sem_op = -2 };
	const struct timespec moment = { .tv_nsec = 1000 };
	const long id = VARIES(semget, IPC_PRIVATE, 1, 0600);

	FAILS(EINVAL, semget, IPC_PRIVATE, -1, 0600);
	OK(semop, id, &up, 1);
	FAILS(EINVAL, semop, id, &up, 0);
	HOLDS(OK(semctl, id, 0, GETVAL) == 2);
	OK(semtimedop, id, &down, 1, &moment);
	FAILS(EAGAIN, semtimedop, id, &down, 1, &moment);
	OK(semctl, id, 0, IPC_RMID);
	FAILS(EINVAL, semctl, id, 0, GETVAL);
}

SCENARIO(message_queues, .observe = NULL)
{
	const long message[] = { 7, 0x1234 }, untyped[] = { 0, 0 };
	const struct mq_attr small = { .mq_maxmsg = 1, .mq_msgsize = 8 };
	const long id = VARIES(msgget, IPC_PRIVATE, 0600);
	char name[32];

	OK(msgsnd, id, message, 8, 0);
	FAILS(EINVAL, msgsnd, id, untyped, 8, 0);
	FAILS(ENOMSG, msgrcv, id, &out, 8, 6, IPC_NOWAIT);
	OK(msgrcv, id, &out, 8, 7, IPC_NOWAIT);
	OK(msgctl, id, IPC_RMID, NULL);
	FAILS(EINVAL, msgctl, id, IPC_STAT, &out);

	snprintf(name, sizeof(name), "batchdev-test-%d", getpid());

	const long fd = OK(mq_open, name, O_RDWR | O_CREAT | O_EXCL | O_NONBLOCK, 0600, &small);

	OK(mq_unlink, name);
	FAILS(ENOENT, mq_unlink, name);
	FAILS(ENOENT, mq_open, name, O_RDWR);
	OK(mq_timedsend, fd, "hello", 5, 3, NULL);
	FAILS(EAGAIN, mq_timedsend, fd, "hello", 5, 3, NULL);
	OK(mq_getsetattr, fd, NULL, &out);
	FAILS(EBADF, mq_getsetattr, NO_FD, NULL, &out);
	OK(mq_timedreceive, fd, &out, 8, out.bytes + 8, NULL);
	FAILS(EMSGSIZE, mq_timedreceive, fd, &out, 1, NULL, NULL);
	OK(mq_notify, fd, NULL);
	FAILS(EBADF, mq_notify, NO_FD, NULL);
}
