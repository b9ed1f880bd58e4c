// SPDX-License-Identifier: MIT
/* Nothing runs but for the address space that bound the descriptor, by write() or doorbell. */

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "support/arch.h"
#include "support/fdinfo.h"
#include "support/process.h"
#include "support/raw.h"

#define INHERITED_FD 100
#define SUBMISSION_SIZE sizeof(struct batchdev_submission)

static struct raw_batch new_canary(int fd, enum batchdev_backend path)
{
	struct raw_batch batch;

	raw_batch_init(&batch, fd, path, 1);
	RAW_ADD(&batch, SYS_mkdirat, AT_FDCWD, (uintptr_t) "ran", 0700);
	return batch;
}

/* The canary on the ring path, queued so that any doorbell would run it. */
static struct raw_batch queue_canary(int fd)
{
	struct raw_batch batch = new_canary(fd, BATCHDEV_BACKEND_RING);

	*batch.ring.sq_tail = 1;
	return batch;
}

/* Then the owner runs the same batch, which shows that it was a good one. */
static void expect_nothing_ran(struct raw_batch *canary)
{
	CHECK(!file_exists("ran"));
	CHECK_EQ(fdinfo_read(canary->fd).entries, 0);
	CHECK_EQ(raw_run(canary), 0);
	CHECK(file_exists("ran"));
}

static void expect_refusals(int fd, int error)
{
	struct raw_batch canary = new_canary(fd, BATCHDEV_BACKEND_WRITE);
	struct batchdev_ring_params params = { .entries = 1 };

	CHECK_EQ(raw_submit(&canary), error);
	CHECK_EQ(canary.submission->progress.state, BATCHDEV_STATE_NEW);
	CHECK_EQ(OR_ERRNO(ioctl(fd, BATCHDEV_IOC_DOORBELL, 0)), error);
	CHECK_EQ(OR_ERRNO(ioctl(fd, BATCHDEV_IOC_RING_SETUP, &params)), error);
	CHECK_EQ(OR_ERRNO(mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0)), error);
}

static long bind_device(int fd)
{
	struct batchdev_info info = { .flags = BATCHDEV_BIND_WRITE };

	return OR_ERRNO(ioctl(fd, BATCHDEV_IOC_BIND, &info));
}

static void expect_to_be_a_stranger(int fd)
{
	expect_refusals(fd, -EPERM);
	CHECK_EQ(bind_device(fd), -EPERM);
	expect_refusals(fd, -EPERM);
}

CASE(unbound_descriptor_is_inert, ONCE_IN_GUEST)
{
	struct raw_batch canary = new_canary(raw_open_unbound(), BATCHDEV_BACKEND_WRITE);

	expect_refusals(canary.fd, -EBADFD);
	CHECK_EQ(bind_device(canary.fd), 0);
	expect_nothing_ran(&canary);
}

CASE(forked_child_is_refused, ONCE_IN_GUEST)
{
	struct raw_batch canary = queue_canary(raw_open());

	expect_success(SPAWN(expect_to_be_a_stranger(canary.fd)));
	expect_nothing_ran(&canary);
}

CASE(forked_child_has_no_ring, ONCE_IN_GUEST)
{
	const struct raw_batch canary = queue_canary(raw_open());

	expect_success(SPAWN(CHECK_EQ(OR_ERRNO(msync(canary.ring.memory, 1, MS_ASYNC)), -ENOMEM)));
}

/* What this program does when a case executes it. The C library passes the arguments. */
static __attribute__((constructor)) void act_as_heir(int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[0], "heir") != 0)
		return;
	CHECK_EQ(geteuid(), 0);
	CHECK_EQ(getuid(), atoi(argv[1]));
	expect_to_be_a_stranger(INHERITED_FD);
	_exit(0);
}

/* The process stays the same, and only its address space changes. */
static void bind_and_execute(const char *program, uid_t uid)
{
	char uid_text[16];

	MUST(dup2(raw_open_unbound(), INHERITED_FD));
	MUST(setresuid(uid, uid, uid));
	CHECK_EQ(bind_device(INHERITED_FD), 0);
	queue_canary(INHERITED_FD);
	snprintf(uid_text, sizeof(uid_text), "%u", uid);
	MUST(execl(program, "heir", uid_text, NULL));
}

CASE(executed_program_is_refused, ONCE_IN_GUEST)
{
	expect_success(SPAWN(bind_and_execute("/proc/self/exe", 0)));
	CHECK(!file_exists("ran"));
}

CASE(setuid_program_is_refused, ONCE_IN_GUEST)
{
	mount_privately("tmpfs");

	const int original = MUST(open("/proc/self/exe", O_RDONLY));
	const int copy = MUST(creat("tmpfs/heir", 0700));

	while (MUST(sendfile(copy, original, NULL, 1 << 20)))
		continue;
	MUST(fchmod(copy, S_ISUID | 0755));
	close(copy);
	expect_success(SPAWN(bind_and_execute("tmpfs/heir", NOBODY)));
	CHECK(!file_exists("ran"));
}

/* Send fd, or receive a descriptor if it is -1. */
static int pass_descriptor(int channel, int fd)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	MUST(fd < 0 ? recvmsg(channel, &message, 0) : sendmsg(channel, &message, 0));
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

CASE(receiver_over_a_socket_is_refused, ONCE_IN_GUEST)
{
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));

	const pid_t receiver = SPAWN(expect_to_be_a_stranger(pass_descriptor(ends[1], -1)));
	struct raw_batch canary = queue_canary(raw_open());

	pass_descriptor(ends[0], canary.fd);
	expect_success(receiver);
	expect_nothing_ran(&canary);
}

/* A child may hand its inherited copy back, as a file to which its parent should write. */
CASE(descriptor_sent_back_to_its_owner_is_refused, ONCE_IN_GUEST)
{
	struct raw_batch canary = new_canary(raw_open(), BATCHDEV_BACKEND_WRITE);
	struct raw_batch misled = canary;
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	expect_success(SPAWN(pass_descriptor(ends[1], canary.fd)));
	misled.fd = pass_descriptor(ends[0], -1);
	CHECK_EQ(raw_submit(&misled), -EBADFD);

	/* Nor can the child bind the number that the copy has there. */
	expect_success(SPAWN(CHECK_EQ(bind_device(misled.fd), -EPERM)));
	CHECK_EQ(raw_submit(&misled), -EBADFD);
	expect_nothing_ran(&canary);
}

CASE(descriptor_sent_back_to_the_closed_number_is_refused, ONCE_IN_GUEST)
{
	struct raw_batch canary = new_canary(raw_open(), BATCHDEV_BACKEND_WRITE);
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	expect_success(SPAWN(pass_descriptor(ends[1], canary.fd)));
	MUST(close(canary.fd));
	CHECK_EQ(pass_descriptor(ends[0], -1), canary.fd);
	CHECK_EQ(raw_submit(&canary), -EBADFD);
	CHECK_EQ(bind_device(canary.fd), 0);
	expect_nothing_ran(&canary);
}

static int close_descriptor(void *fd)
{
	return close(*(int *)fd);
}

/* The child is like posix_spawn()'s: it has the owner's memory, but its own descriptors. */
CASE(closing_a_copy_leaves_write_bound, ONCE_IN_GUEST)
{
	static _Alignas(16) char stack[65536];
	struct raw_batch canary = new_canary(raw_open(), BATCHDEV_BACKEND_WRITE);

	MUST(close(MUST(dup(canary.fd))));
	expect_success(MUST(clone(close_descriptor, stack + sizeof(stack),
				  CLONE_VM | CLONE_VFORK | SIGCHLD, &canary.fd)));
	expect_nothing_ran(&canary);
}

CASE(write_works_only_where_it_was_last_asked_for, ONCE_IN_GUEST)
{
	struct raw_batch canary = new_canary(raw_open_unbound(), BATCHDEV_BACKEND_WRITE);
	const int copy = MUST(dup(canary.fd));

	MUST(ioctl(canary.fd, BATCHDEV_IOC_BIND, &(struct batchdev_info){ 0 }));
	CHECK_EQ(raw_submit(&canary), -EBADFD);
	CHECK_EQ(bind_device(canary.fd), 0);
	CHECK_EQ(bind_device(copy), 0);
	CHECK_EQ(raw_submit(&canary), -EBADFD);
	canary.fd = copy;
	expect_nothing_ran(&canary);
}

CASE(binding_needs_read_and_write_access, ONCE_IN_GUEST)
{
	const int modes[] = { O_RDONLY, O_WRONLY, O_ACCMODE };

	for (size_t i = 0; i < COUNT_OF(modes); i++)
		CHECK_EQ(bind_device(MUST(open(RAW_DEVICE, modes[i]))), -EBADF);
}

CASE(doorbell_finds_no_ring_of_another_file, ONCE_IN_GUEST)
{
	const struct raw_batch first = queue_canary(raw_open());
	struct raw_batch second = queue_canary(raw_open());

	MUST(dup2(second.fd, first.fd));
	CHECK_EQ(raw_doorbell(&first.ring, 0, 0), -ENOENT);
	expect_nothing_ran(&second);
}

/* On one CPU, a new address space is likely to get the memory of the last one freed. */
CASE(dead_owner_has_no_successor, ONCE_IN_GUEST)
{
	const int fd = raw_open_unbound();

	pin_to_first_cpu();
	expect_success(SPAWN(CHECK_EQ(bind_device(fd), 0)));
	for (int i = 0; i < 8; i++)
		expect_success(SPAWN(expect_to_be_a_stranger(fd)));
}

/*
 * From the owner's own address space, so that only its width is against it. A process on arm64
 * can't change its width.
 */
#if IS_X86_64
CASE(caller_of_32_bits_is_refused, ONCE_IN_GUEST | NOT_ON_ARM64)
{
	enum {
		I386_WRITE = 4,
		I386_IOCTL = 54
	};
	struct raw_batch canary = new_canary(raw_open(), BATCHDEV_BACKEND_WRITE);
	void *low = MUST(mmap(NULL, SUBMISSION_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0));

	queue_canary(canary.fd);
	CHECK_EQ(call_as_32_bit(I386_IOCTL, canary.fd, BATCHDEV_IOC_BIND, (uintptr_t)low), -ENOTTY);
	CHECK_EQ(call_as_32_bit(I386_IOCTL, canary.fd, BATCHDEV_IOC_DOORBELL, 0), -ENOTTY);
	memcpy(low, canary.submission, SUBMISSION_SIZE);
	CHECK_EQ(call_as_32_bit(I386_WRITE, canary.fd, (uintptr_t)low, SUBMISSION_SIZE), -EPERM);
	expect_nothing_ran(&canary);
}
#endif
