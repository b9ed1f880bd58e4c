// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Submission by ring: the ops and results are in the driver's own pages, so nothing is copied. */

#include <linux/file.h>
#include <linux/ktime.h>
#include <linux/rcupdate.h>

#include "doorbell.h"
#include "host.h"
#include "ring.h"

/* The doorbell's return value when the queue may not be empty. */
#define BD_CAME_BACK_EARLY 1

static __always_inline bool bd_host_put_result(struct batchdev_result *to, s64 value, u64 status)
{
	WRITE_ONCE(to->value, value);
	WRITE_ONCE(to->status, status);
	return true;
}

static __always_inline bool bd_host_get_result(const struct batchdev_result *from,
					       struct batchdev_result *copy)
{
	copy->value = READ_ONCE(from->value);
	copy->status = READ_ONCE(from->status);
	return true;
}

static __always_inline bool bd_host_fetch(struct bd_host *host, const struct batchdev_op **op,
					  struct batchdev_result *result)
{
	return true;
}

#include "shared/interpreter.h"

/* Whether an array lies whole in the ring's room for ops and results. */
static bool bd_doorbell_holds(const struct bd_ring *ring, u64 offset, u64 size)
{
	return offset >= ring->data_offset && offset <= ring->size && size <= ring->size - offset;
}

static int bd_doorbell_load(struct bd_host *host, const struct bd_ring *ring,
			    struct bd_machine *machine, const struct batchdev_submission *submission)
{
	const u64 count = submission->count;

	if (bd_submit_load(host, machine, submission) ||
	    !bd_doorbell_holds(ring, submission->ops, count * sizeof(*machine->ops)) ||
	    !bd_doorbell_holds(ring, submission->results, count * sizeof(*machine->results)))
		return -EINVAL;
	/* Two offsets, the count and the cursor all become addresses: one fence serves for all. */
	bd_arch_stop_speculation();
	machine->ops = (void *)ring->header + submission->ops;
	machine->results = (void *)ring->header + submission->results;
	return 0;
}

static void bd_doorbell_complete(struct bd_ring *ring, u64 user_data, int error, u32 cursor)
{
	struct batchdev_completion *completion = &ring->cq[ring->cq_tail & ring->mask];

	/* Another thread may act on the completion before this one leaves the kernel. */
	bd_gate_run_deferred();

	WRITE_ONCE(completion->user_data, user_data);
	WRITE_ONCE(completion->error, error);
	WRITE_ONCE(completion->cursor, cursor);
	/* Pairs with user space's acquire, before it reuses the entry. */
	smp_store_release(&ring->header->sq_head, ++ring->sq_head);
	/* Pairs with user space's acquire, before it reads the completion and the results. */
	smp_store_release(&ring->header->cq_tail, ++ring->cq_tail);
}

/*
 * Run the entry at the head, and return 0 if it has completed. One that stops
 * early stays there, with its progress, so a restarted doorbell resumes it.
 */
static __always_inline int bd_doorbell_run_entry(struct bd_host *host, struct bd_ring *ring)
{
	struct batchdev_submission *entry = &ring->sq[ring->sq_head & ring->mask];
	struct batchdev_submission submission = *entry;
	struct bd_machine machine __uninitialized;
	int error;

	/* From here on, only the copy is read. */
	barrier();
	if (likely(!bd_doorbell_load(host, ring, &machine, &submission)))
		bd_interpret(&machine, host, bd_machine_end(&machine, host->budget));
	else
		machine.progress.state = BATCHDEV_STATE_INVALID;
	error = bd_submit_account(host, &submission.progress, &machine.progress);
	WRITE_ONCE(ring->calls, ring->calls + (machine.progress.calls - submission.progress.calls));
	entry->progress = machine.progress;

	if (machine.progress.state != BATCHDEV_STATE_DONE &&
	    machine.progress.state != BATCHDEV_STATE_INVALID)
		return error ?: BD_CAME_BACK_EARLY;
	bd_doorbell_complete(ring, submission.user_data, error, machine.progress.cursor);
	return 0;
}

static bool bd_doorbell_has_entry(const struct bd_ring *ring)
{
	/* Pairs with user space's release, after it filled the entry and its ops. */
	return smp_load_acquire(&ring->header->sq_tail) != ring->sq_head;
}

static bool bd_doorbell_has_room(const struct bd_ring *ring)
{
	/* Pairs with user space's release, after it read the completion. */
	return ring->cq_tail - smp_load_acquire(&ring->header->cq_head) <= ring->mask;
}

static bool bd_doorbell_is_watched(const struct bd_ring *ring)
{
	/* A waiter sets notify and then reads the tail, so one side sees the other. */
	smp_mb();
	return READ_ONCE(ring->header->notify);
}

/* Spin until there is an entry or the time is up. False if it has to leave the kernel first. */
static bool bd_doorbell_poll(struct bd_host *host, const struct bd_ring *ring, u32 poll_us)
{
	const ktime_t deadline = ktime_add_us(ktime_get(), poll_us);

	while (!bd_doorbell_has_entry(ring) && ktime_before(ktime_get(), deadline)) {
		if (bd_gate_yield(&host->owes_resume))
			return false;
		/* This may go on for minutes without a sleep or a return to user space. */
		cond_resched_tasks_rcu_qs();
		cpu_relax();
	}
	return true;
}

static int bd_doorbell_drain(struct bd_host *host, struct bd_ring *ring, u32 poll_us)
{
	for (;;) {
		int stop;

		if (!bd_doorbell_has_entry(ring)) {
			if (likely(!poll_us))
				return 0;
			if (!host->budget || !bd_doorbell_poll(host, ring, poll_us))
				return BD_CAME_BACK_EARLY;
			if (!bd_doorbell_has_entry(ring))
				return 0;
		}
		if (!host->budget || !bd_doorbell_has_room(ring))
			return BD_CAME_BACK_EARLY;
		stop = bd_doorbell_run_entry(host, ring);
		if (stop)
			return stop;
		if (poll_us && bd_doorbell_is_watched(ring))
			return BD_CAME_BACK_EARLY;
	}
}

static int bd_doorbell_ring(struct bd_host *host, u32 id, u8 flags, u32 poll_us)
{
	struct bd_ring *ring = bd_ring_find(host->device, id);
	int result;

	if (flags & ~BATCHDEV_DOORBELL_ADOPT)
		return -EINVAL;
	if (!ring)
		return -ENOENT;
	if (test_and_set_bit_lock(0, &ring->busy))
		return -EBUSY;
	WRITE_ONCE(ring->entries, ring->entries + 1);

	/* Any values are safe: an index is masked at each use, and the budget ends the loop. */
	if (flags & BATCHDEV_DOORBELL_ADOPT) {
		ring->sq_head = READ_ONCE(ring->header->sq_head);
		ring->cq_tail = READ_ONCE(ring->header->cq_tail);
	}
	result = bd_doorbell_drain(host, ring, poll_us);
	clear_bit_unlock(0, &ring->busy);
	return result;
}

/* The argument is a BATCHDEV_DOORBELL(). */
long bd_doorbell(struct file *file, u64 argument)
{
	struct bd_host host __uninitialized;
	int result = bd_submit_enter(&host, file);

	if (result)
		return result;
	result = bd_doorbell_ring(&host, argument & BD_RING_ID_MASK, (u8)(argument >> 24),
				  argument >> 32);
	bd_submit_leave(&host);
	/* Unlike write(), ioctl() does not touch the file again. */
	fput(file);
	return result;
}
