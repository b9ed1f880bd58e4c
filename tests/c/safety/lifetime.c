// SPDX-License-Identifier: MIT
/* A batch that takes away what it runs on, or calls the driver again. */

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>

#include "support/arch.h"
#include "support/fdinfo.h"
#include "support/process.h"
#include "support/raw.h"
#include "support/running.h"

static struct raw_batch new_batch(void)
{
	struct raw_batch batch;

	raw_batch_init(&batch, raw_open(), case_backend, 8);
	return batch;
}

static void add_mkdir(struct raw_batch *batch, const char *name)
{
	RAW_ADD(batch, SYS_mkdirat, AT_FDCWD, (uintptr_t)name, 0700);
}

/* A lock on the device's open file tells whether that file still exists. */
static bool is_locked_for(int other)
{
	return flock(other, LOCK_EX | LOCK_NB) || MUST(flock(other, LOCK_UN));
}

/* The batch so far closes its descriptor. With the ring unmapped, only the driver holds the file.
 */
static void expect_file_to_outlive(struct raw_batch *batch)
{
	const int other = raw_open_unbound();
	int64_t lock_result = 0;
	struct batchdev_op *op;

	MUST(flock(batch->fd, LOCK_EX));
	if (case_backend == BATCHDEV_BACKEND_RING)
		RAW_ADD(batch, SYS_munmap, (uintptr_t)batch->ring.memory,
			batch->ring.params.map_size);
	RAW_ADD(batch, SYS_flock, other, LOCK_EX | LOCK_NB);
	op = RAW_ADD(batch, BATCHDEV_NR_STORE, (uintptr_t)&lock_result, 1, sizeof(lock_result));
	op->references = 1 << 1;
	op->flags = BATCHDEV_OP_ACCEPT_FAILED;

	if (case_backend == BATCHDEV_BACKEND_RING) {
		*batch->ring.sq_tail = 1;
		CHECK_EQ(raw_doorbell(&batch->ring, 0, 0), 0);
	} else {
		CHECK_EQ(raw_submit(batch), 0);
	}
	CHECK_EQ(lock_result, -EWOULDBLOCK);
	CHECK(!is_locked_for(other));
}

CASE(batch_closes_its_descriptor, ON_PATHS)
{
	struct raw_batch batch = new_batch();

	RAW_ADD(&batch, SYS_close, batch.fd);
	expect_file_to_outlive(&batch);
}

CASE(batch_replaces_its_descriptor, ON_PATHS)
{
	struct raw_batch batch = new_batch();

	RAW_ADD(&batch, SYS_dup3, raw_open(), batch.fd);
	expect_file_to_outlive(&batch);
}

static struct stall interrupted;

static void release_interrupted(int signal)
{
	(void)signal;
	release_stall(&interrupted);
}

static void interrupt_when_asleep(void)
{
	await_asleep(interrupted.tid);
	MUST(kill(*interrupted.tid, SIGUSR1));
}

CASE(restart_spares_the_file_that_took_the_number, ON_PATHS)
{
	const int file = MUST(creat("file", 0600));
	struct batchdev_batch *batch = batchdev_new();

	warm_up();
	ADD_CALL(batch, SYS_dup3, file, fdinfo_find_device());
	interrupted = add_stall(batch);
	handle_signal(SIGUSR1, release_interrupted, SA_RESTART);

	const pid_t sender = SPAWN(interrupt_when_asleep());

	run_batch(batch);
	expect_success(sender);
	CHECK_EQ(batchdev_get_result(batch, interrupted.op), sizeof(uint64_t));
	CHECK_EQ(lseek(file, 0, SEEK_END), 0);
}

CASE(batch_closes_a_range_with_its_descriptor, ON_PATHS)
{
	struct raw_batch batch = new_batch();

	RAW_ADD(&batch, SYS_close_range, batch.fd, batch.fd);
	expect_file_to_outlive(&batch);
}

/* Woken by the end of write() itself, this process closes the only other descriptor. */
static void close_during_write(int fd, volatile pid_t *ready, volatile bool *file_survived)
{
	const int watch = MUST(inotify_init()), other = raw_open_unbound();
	struct inotify_event event;

	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	MUST(inotify_add_watch(watch, RAW_DEVICE, IN_MODIFY));
	*ready = getpid();
	MUST(read(watch, &event, sizeof(event)));
	close(fd);
	*file_survived = is_locked_for(other);
}

/* The kernel uses the file after the driver's write method has returned. */
CASE(file_outlives_the_write_that_closed_it, ON_WRITE)
{
	volatile bool *file_survived = shared_memory(sizeof(bool));

	pin_to_first_cpu();
	/* If the other process is held up it comes too late to see, so once is enough. */
	for (int tries = 0; !*file_survived; tries++) {
		struct raw_batch batch = new_batch();
		volatile pid_t *ready = shared_memory(sizeof(pid_t));
		const pid_t closer = SPAWN(close_during_write(batch.fd, ready, file_survived));

		CHECK_LE(tries, 5);
		MUST(flock(batch.fd, LOCK_EX));
		RAW_ADD(&batch, SYS_close, batch.fd);
		await_asleep(ready);
		CHECK_EQ(raw_submit(&batch), 0);
		expect_success(closer);
	}
}

CASE(library_outlives_a_batch_that_closes_everything, ON_PATHS | ON_RING_WORKER)
{
	struct batchdev_batch *batch = batchdev_new();
	volatile long count = 0;

	warm_up();
	ADD_CALL(batch, SYS_close_range, fdinfo_find_device(), ~0U);
	for (int i = 0; i < 1000; i++)
		add_increment(batch, &count);
	for (int runs = 1; runs <= 2; runs++) {
		run_batch(batch);
		CHECK_EQ(count, 1000 * runs);
	}
}

CASE(batch_unmaps_its_ring, ON_RING)
{
	struct raw_batch batch = new_batch();
	const struct batchdev_ring_params *params = &batch.ring.params;

	RAW_ADD(&batch, SYS_munmap, (uintptr_t)batch.ring.memory, params->map_size);
	add_mkdir(&batch, "after");
	*batch.ring.sq_tail = 1;
	CHECK_EQ(raw_doorbell(&batch.ring, 0, 0), 0);
	CHECK(file_exists("after"));

	MUST(mmap(batch.ring.memory, params->map_size, PROT_READ, MAP_SHARED | MAP_FIXED, batch.fd,
		  (off_t)params->map_offset));
	CHECK_EQ(batch.ring.cq->cursor, 2);
	CHECK_EQ(batch.results[1].status, BATCHDEV_STATUS_OK);
}

static void expect_fault_after_unmapping(struct raw_batch *batch, const void *page, int cursor)
{
	RAW_ADD(batch, SYS_munmap, (uintptr_t)page, 1);
	add_mkdir(batch, "after");
	CHECK_EQ(raw_submit(batch), -EFAULT);
	CHECK_EQ(batch->submission->progress.state, BATCHDEV_STATE_FAULT);
	CHECK_EQ(batch->submission->progress.cursor, cursor);
	CHECK(!file_exists("after"));
}

CASE(batch_unmaps_its_results, ON_WRITE)
{
	struct raw_batch batch = new_batch();

	expect_fault_after_unmapping(&batch, batch.results, 0);
}

CASE(batch_unmaps_its_ops, ON_WRITE)
{
	struct raw_batch batch = new_batch();

	expect_fault_after_unmapping(&batch, batch.ops, 1);
}

/* The state says that ops may have run, so that nobody submits them again. */
CASE(batch_write_protects_its_submission, ON_WRITE)
{
	struct raw_batch batch = new_batch();

	RAW_ADD(&batch, SYS_mprotect, (uintptr_t)batch.submission, 1, PROT_READ);
	CHECK_EQ(raw_submit(&batch), -EFAULT);
	CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_RUNNING);
}

CASE(op_whose_result_has_no_place_does_not_run, ON_WRITE)
{
	struct raw_batch batch = new_batch();

	add_mkdir(&batch, "ran");
	MUST(mprotect(batch.results, 1, PROT_READ));
	CHECK_EQ(raw_submit(&batch), -EFAULT);
	CHECK(!file_exists("ran"));
}

static void expect_nesting_refused(struct raw_batch *outer, int inner_fd)
{
	static const struct timespec nap = { .tv_nsec = 1000000 };
	struct raw_batch by_write, by_ring;

	raw_batch_init(&by_write, inner_fd, BATCHDEV_BACKEND_WRITE, 1);
	raw_batch_init(&by_ring, inner_fd, BATCHDEV_BACKEND_RING, 1);
	add_mkdir(&by_write, "by-write");
	add_mkdir(&by_ring, "by-ring");
	*by_ring.ring.sq_tail = 1;

	/* The mark must survive both a sleep and a refusal. */
	RAW_ADD(outer, SYS_nanosleep, (uintptr_t)&nap);
	RAW_ADD(outer, SYS_write, inner_fd, (uintptr_t)by_write.submission,
		sizeof(*by_write.submission));
	RAW_ADD(outer, SYS_ioctl, inner_fd, BATCHDEV_IOC_DOORBELL,
		BATCHDEV_DOORBELL(by_ring.ring.params.id, 0, 0));
	CHECK_EQ(raw_run(outer), 0);
	CHECK_EQ(outer->results[1].value, -EDEADLK);
	CHECK_EQ(outer->results[2].value, -EDEADLK);
	CHECK(!file_exists("by-write") && !file_exists("by-ring"));

	CHECK(!raw_run(&by_write) && !raw_run(&by_ring));
	CHECK(file_exists("by-write") && file_exists("by-ring"));
}

CASE(batch_submits_through_its_own_descriptor, ON_PATHS)
{
	struct raw_batch batch = new_batch();

	expect_nesting_refused(&batch, batch.fd);
}

CASE(batch_submits_through_another_descriptor, ON_PATHS)
{
	struct raw_batch batch = new_batch();

	expect_nesting_refused(&batch, raw_open());
}

/* The driver could not tell which descriptor number the op used. */
CASE(batch_cannot_bind_for_write, ON_PATHS)
{
	struct batchdev_info info = { .flags = BATCHDEV_BIND_WRITE };
	struct raw_batch batch = new_batch();

	RAW_ADD(&batch, SYS_ioctl, raw_open_unbound(), BATCHDEV_IOC_BIND, (uintptr_t)&info);
	CHECK_EQ(raw_run(&batch), 0);
	CHECK_EQ(batch.results->value, -EDEADLK);
}

/* Every number has its class checked elsewhere. These are the ones that would hurt. */
CASE(calls_that_do_not_return_are_refused, ON_PATHS)
{
	const int refused[] = {
		SYS_exit,  SYS_exit_group,	 SYS_execve, SYS_rt_sigreturn, SYS_restart_syscall,
		SYS_clone, X86_64_ONLY(SYS_fork)
	};
	struct raw_batch batch = new_batch();

	for (size_t i = 0; i < COUNT_OF(refused); i++)
		RAW_ADD(&batch, refused[i], 1);
	CHECK_EQ(raw_run(&batch), 0);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		CHECK_EQ(batch.results[i].value, -ENOSYS);
}

CASE(unknown_and_register_calls_are_handed_back, ON_PATHS)
{
	const int handed_back[] = { SYS_prctl, SYS_delete_module, 511, 512 + SYS_getpid,
				    X86_64_ONLY(SYS_arch_prctl) };
	struct raw_batch batch = new_batch();
	struct batchdev_op *op = RAW_ADD(&batch, 0);

	for (size_t i = 0; i < COUNT_OF(handed_back); i++) {
		op->nr = handed_back[i];
		CHECK_EQ(raw_run(&batch), 0);
		CHECK_EQ(batch.submission->progress.state, BATCHDEV_STATE_HANDED_BACK);
	}
	CHECK_EQ(fdinfo_read(batch.fd).calls, 0);
}
