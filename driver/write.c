// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Submission by write(): the ops and results are in the caller's own memory. */

#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/slab.h>

#include "host.h"
#include "lookup.h"
#include "write.h"

/* The interpreter's pointers are user pointers here. Only these hooks follow them. */
#define bd_user(pointer) ((typeof(*(pointer)) __force __user *)(pointer))

static __always_inline bool bd_host_put_result(struct batchdev_result *to, s64 value, u64 status)
{
	struct batchdev_result __user *result = bd_user(to);

	if (!user_write_access_begin(result, sizeof(*result)))
		return false;
	unsafe_put_user(value, &result->value, fault);
	unsafe_put_user(status, &result->status, fault);
	user_write_access_end();
	return true;
fault:
	user_write_access_end();
	return false;
}

static __always_inline bool bd_host_get_result(const struct batchdev_result *from,
					       struct batchdev_result *copy)
{
	return !get_user(copy->value, &bd_user(from)->value) &&
	       !get_user(copy->status, &bd_user(from)->status);
}

static __always_inline bool bd_host_fetch(struct bd_host *host, const struct batchdev_op **op,
					  struct batchdev_result *result)
{
	const u64 __user *from = bd_user((const u64 *)*op);
	u64 *to = (u64 *)&host->op;

	/* Find out now, not after the call, that its result would be lost. */
	if (!bd_host_put_result(result, BATCHDEV_NOT_RUN, BATCHDEV_STATUS_NOT_RUN))
		return false;

	/* For eight words, this is several times cheaper than copy_from_user(). */
	if (!user_read_access_begin(from, sizeof(**op)))
		return false;
	unsafe_get_user(to[0], from + 0, fault);
	unsafe_get_user(to[1], from + 1, fault);
	unsafe_get_user(to[2], from + 2, fault);
	unsafe_get_user(to[3], from + 3, fault);
	unsafe_get_user(to[4], from + 4, fault);
	unsafe_get_user(to[5], from + 5, fault);
	unsafe_get_user(to[6], from + 6, fault);
	unsafe_get_user(to[7], from + 7, fault);
	user_read_access_end();
	*op = &host->op;
	return true;
fault:
	user_read_access_end();
	return false;
}

#include "shared/interpreter.h"

struct bd_deferred_put {
	struct callback_head work;
	struct file *file;
};

static void bd_write_put_deferred(struct callback_head *work)
{
	struct bd_deferred_put *put = container_of(work, struct bd_deferred_put, work);
	struct file *file = put->file;

	kfree(put);
	fput(file);
}

static bool bd_write_is_installed(struct file *file, unsigned int fd)
{
	struct file *installed = fget(fd);

	if (installed)
		fput(installed);
	return installed == file;
}

void bd_write_bind(struct bd_device *device)
{
	WRITE_ONCE(device->write_table, current->files);
	WRITE_ONCE(device->write_fd, bd_arch_caller_fd());
}

/* Once the bound number is closed, a copy that a child sends back could be given it. */
int bd_write_flush(struct file *file, fl_owner_t table)
{
	struct bd_device *device = file->private_data;
	const int fd = READ_ONCE(device->write_fd);

	if (table == current->files && table == READ_ONCE(device->write_table) &&
	    !bd_write_is_installed(file, fd))
		cmpxchg(&device->write_fd, fd, -1);
	return 0;
}

/*
 * vfs_write() touches the file after ->write returns. If that is on a borrowed
 * reference, and the batch has closed the descriptor or started a thread that
 * could, keep the pin until the task is on its way back to user space.
 */
static void bd_write_unpin(struct file *file, bool borrowed)
{
	struct bd_deferred_put *put;

	if (likely(!borrowed || (!bd_table_is_shared() &&
				 bd_write_is_installed(file, bd_arch_caller_fd())))) {
		fput(file);
		return;
	}

	put = kmalloc(sizeof(*put), GFP_KERNEL | __GFP_NOFAIL);
	put->file = file;
	init_task_work(&put->work, bd_write_put_deferred);
	/* This fails only for a task that has exited. */
	WARN_ON_ONCE(static_call(bd_task_work_add)(current, &put->work, TWA_RESUME));
}

static int bd_write_run(struct bd_host *host, struct batchdev_submission __user *user, size_t size)
{
	struct batchdev_submission submission;
	struct bd_machine machine;
	int error;

	/* A child can send an inherited descriptor back, as a file for its parent to write to. */
	if (bd_arch_caller_fd() != READ_ONCE(host->device->write_fd))
		return -EBADFD;
	atomic64_inc(&host->device->entries);

	error = bd_device_copy_in(&submission, sizeof(submission), user, size);
	if (!error)
		error = bd_submit_load(host, &machine, &submission);
	if (error)
		return error;
	machine.ops = (void __force *)u64_to_user_ptr(submission.ops);
	machine.results = (void __force *)u64_to_user_ptr(submission.results);

	/* If the progress can't be stored at the end, this is what the caller finds. */
	if (put_user(BATCHDEV_STATE_RUNNING, &user->progress.state))
		return -EFAULT;

	bd_interpret(&machine, host, bd_machine_end(&machine, host->budget));

	error = bd_submit_account(host, &submission.progress, &machine.progress);
	atomic64_add(machine.progress.calls - submission.progress.calls, &host->device->calls);
	if (copy_to_user(&user->progress, &machine.progress, sizeof(machine.progress)))
		return -EFAULT;
	return error;
}

ssize_t bd_write(struct file *file, const char __user *buffer, size_t size, loff_t *position)
{
	const bool borrowed = !bd_table_is_shared();
	struct bd_host host __uninitialized;
	int error = bd_submit_enter(&host, file);

	if (error)
		return error;
	error = bd_write_run(&host, (struct batchdev_submission __user *)buffer, size);
	bd_submit_leave(&host);
	/* If the batch gave its number to another file, a restart would write to that. */
	if (unlikely(error <= -ERESTARTSYS) && !bd_write_is_installed(file, bd_arch_caller_fd()))
		bd_arch_disarm_restart();
	bd_write_unpin(file, borrowed);
	return error ?: (ssize_t)size;
}
