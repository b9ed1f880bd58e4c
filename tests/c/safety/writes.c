// SPDX-License-Identifier: MIT
/* No kind of write but write() itself reaches the interpreter, even from the owner. */

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "support/check.h"
#include "support/raw.h"

#define SUBMISSION_SIZE sizeof(struct batchdev_submission)

/* Offer the owner's own good submission by some other way than write(). */
static void expect_way_shut(long (*offer)(int fd, void *submission), long error)
{
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), BATCHDEV_BACKEND_WRITE, 1);
	RAW_ADD(&batch, SYS_getpid);
	CHECK_EQ(offer(batch.fd, batch.submission), error);
	CHECK_EQ(batch.results->status, BATCHDEV_STATUS_NOT_RUN);
	CHECK_EQ(raw_run(&batch), 0);
	CHECK_EQ(batch.results->value, getpid());
}

static long by_writev(int fd, void *submission)
{
	return OR_ERRNO(writev(fd, &(struct iovec){ submission, SUBMISSION_SIZE }, 1));
}

static long by_pwrite(int fd, void *submission)
{
	return OR_ERRNO(pwrite(fd, submission, SUBMISSION_SIZE, 0));
}

static long by_splice(int fd, void *submission)
{
	int ends[2];

	MUST(pipe(ends));
	MUST(write(ends[1], submission, SUBMISSION_SIZE));
	return OR_ERRNO(splice(ends[0], NULL, fd, NULL, SUBMISSION_SIZE, 0));
}

static long by_aio(int fd, void *submission)
{
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PWRITE,
				.aio_fildes = fd,
				.aio_buf = (uintptr_t)submission,
				.aio_nbytes = SUBMISSION_SIZE };
	aio_context_t context = 0;
	struct io_event event;

	MUST(syscall(SYS_io_setup, 1, &context));
	if (syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) < 0)
		return -errno;
	CHECK_EQ(syscall(SYS_io_getevents, context, 1, 1, &event, NULL), 1);
	return event.res;
}

static long write_by_io_uring(int fd, void *submission, uint8_t flags)
{
	struct io_uring_params params = { 0 };
	const int uring = MUST(syscall(SYS_io_uring_setup, 1, &params));
	char *queues = MUST(mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, uring,
				 IORING_OFF_SQ_RING));
	struct io_uring_sqe *entry = MUST(mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE,
					       MAP_SHARED, uring, IORING_OFF_SQES));

	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_WRITE,
					.flags = flags,
					.fd = fd,
					.off = -1,
					.addr = (uintptr_t)submission,
					.len = SUBMISSION_SIZE };
	*(uint32_t *)(queues + params.sq_off.tail) = 1;
	CHECK_EQ(syscall(SYS_io_uring_enter, uring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
	return ((struct io_uring_cqe *)(queues + params.cq_off.cqes))->res;
}

static long by_io_uring(int fd, void *submission)
{
	CHECK_EQ(write_by_io_uring(fd, submission, IOSQE_ASYNC), -EINVAL);
	return write_by_io_uring(fd, submission, 0);
}

CASE(writev_is_refused, ONCE_IN_GUEST)
{
	expect_way_shut(by_writev, -EINVAL);
}

CASE(pwrite_is_refused, ONCE_IN_GUEST)
{
	expect_way_shut(by_pwrite, -ESPIPE);
}

CASE(splice_is_refused, ONCE_IN_GUEST)
{
	expect_way_shut(by_splice, -EINVAL);
}

CASE(aio_is_refused, ONCE_IN_GUEST)
{
	expect_way_shut(by_aio, -EINVAL);
}

CASE(io_uring_is_refused, ONCE_IN_GUEST)
{
	expect_way_shut(by_io_uring, -EINVAL);
}
