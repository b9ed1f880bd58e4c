/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * /dev/batch: run a batch of system calls in one kernel crossing. See batch(4).
 *
 * Reserved fields and unknown flags must be zero.
 */
#ifndef _UAPI_LINUX_BATCHDEV_H
#define _UAPI_LINUX_BATCHDEV_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Changes only if old programs would break. Additions get a feature bit. */
#define BATCHDEV_ABI_VERSION		1

#define BATCHDEV_FEATURE_WRITE		(1U << 0)
#define BATCHDEV_FEATURE_RING		(1U << 1)
#define BATCHDEV_FEATURE_POLL		(1U << 2)
#define BATCHDEV_FEATURE_SHORT_PATHS	(1U << 3)
#define BATCHDEV_FEATURE_SECCOMP	(1U << 4)

#define BATCHDEV_MAX_ARGS		6

/* Values of batchdev_op.nr from here up are in-line ops, not system calls. */
#define BATCHDEV_NR_INLINE		0xff00
#define BATCHDEV_NR_LOAD		0xff00	/* address, size: the value, zero-extended */
#define BATCHDEV_NR_STORE		0xff01	/* address, value, size: 0 */
#define BATCHDEV_NR_ADD			0xff02	/* a, b: a + b, wrapping */
#define BATCHDEV_NR_SUB			0xff03	/* a, b: a - b, wrapping */
#define BATCHDEV_NR_AND			0xff04	/* a, b: a & b */

/* Runs even in a submission with BATCHDEV_SUBMIT_CLEANUP. */
#define BATCHDEV_OP_CLEANUP		(1U << 0)
/* EINTR is not a result: the batch stops at this op, which runs again on resuming. */
#define BATCHDEV_OP_RETRY		(1U << 1)
/* A reference to a failed op passes its negative errno, and this op still runs. */
#define BATCHDEV_OP_ACCEPT_FAILED	(1U << 2)
/* For user space, which marks with it a failure that it expects. It never affects a run. */
#define BATCHDEV_OP_MAY_FAIL		(1U << 3)

/* Indices into batchdev_op.skip. */
#define BATCHDEV_JUMP_FAILED		0	/* failed, did not run, or in-line and negative */
#define BATCHDEV_JUMP_ZERO		1
#define BATCHDEV_JUMP_POSITIVE		2	/* any other result */

/* Any skip that passes the last op ends the batch. This one always does. */
#define BATCHDEV_SKIP_REST		0xffffffffU

/**
 * struct batchdev_op - one step of a batch
 * @nr: a system call number, or BATCHDEV_NR_*
 * @references: bit i set: @args[i] counts back to an earlier op (1 is the one
 *	before), whose result is the argument. If that op failed or did not
 *	run, this one does not run.
 * @flags: BATCHDEV_OP_*
 * @skip: how many ops to pass over next, by BATCHDEV_JUMP_*
 * @args: the arguments
 */
struct batchdev_op {
	__u16 nr;
	__u8 references;
	__u8 flags;
	__u32 skip[3];
	__aligned_u64 args[BATCHDEV_MAX_ARGS];
};

#define BATCHDEV_STATUS_NOT_RUN		0	/* value is BATCHDEV_NOT_RUN */
#define BATCHDEV_STATUS_OK		1
#define BATCHDEV_STATUS_FAILED		2	/* value is a negative errno */

#define BATCHDEV_NOT_RUN		(-0x7fffffffffffffffLL - 1)

/**
 * struct batchdev_result - what became of one op
 * @value: the op's result
 * @status: BATCHDEV_STATUS_*. Loads and arithmetic can give any 64-bit value,
 *	so only this tells their results from an errno or from "did not run".
 */
struct batchdev_result {
	__s64 value;
	__aligned_u64 status;
};

#define BATCHDEV_STATE_NEW		0	/* never set by the driver */
#define BATCHDEV_STATE_RUNNING		1	/* after write(): the outcome was lost; final */
#define BATCHDEV_STATE_DONE		2
#define BATCHDEV_STATE_PAUSED		3	/* time to yield: submit again */
#define BATCHDEV_STATE_SIGNALLED	4	/* stopped for a signal: submit again */
#define BATCHDEV_STATE_INTERRUPTED	5	/* EINTR from the submit is the op's result */
#define BATCHDEV_STATE_RESTART_BLOCK	6	/* whatever the submit gave is the op's result */
#define BATCHDEV_STATE_HANDED_BACK	7	/* make this one call directly */
#define BATCHDEV_STATE_DECLINED		8	/* make this call and the rest directly */
#define BATCHDEV_STATE_INVALID		9	/* malformed op or ring entry; final */
#define BATCHDEV_STATE_FAULT		10	/* op or result out of reach; final */

/* Why the driver declines: something must see each call on its way in. */
#define BATCHDEV_GATE_OPEN		0
#define BATCHDEV_GATE_SECCOMP		1
#define BATCHDEV_GATE_TRACER		2
#define BATCHDEV_GATE_AUDIT		3
#define BATCHDEV_GATE_OTHER		4	/* tracepoints, user dispatch, or newer */

/**
 * struct batchdev_progress - how far a batch has come; all zero at its start
 * @cursor: the next op. Every op before it has its result.
 * @skip: how many ops from @cursor on a jump has yet to pass over
 * @calls: grows by one for each system call that ran to a result
 * @state: out: BATCHDEV_STATE_*, about the op at @cursor
 * @gate: out: BATCHDEV_GATE_*, with BATCHDEV_STATE_DECLINED
 */
struct batchdev_progress {
	__u32 cursor;
	__u32 skip;
	__u32 calls;
	__u16 state;
	__u16 gate;
};

/* Abandon the batch: run only its BATCHDEV_OP_CLEANUP ops, and take no more jumps. */
#define BATCHDEV_SUBMIT_CLEANUP		(1U << 0)

/**
 * struct batchdev_submission - the argument of write(), and a submission queue entry
 * @ops: address of the ops; in a ring, their offset in the mapping
 * @results: likewise, room for one result per op
 * @count: the number of ops
 * @flags: BATCHDEV_SUBMIT_*
 * @user_data: passed through to the completion
 * @progress: read at each submit, and updated in place
 * @reserved: zero
 */
struct batchdev_submission {
	__aligned_u64 ops;
	__aligned_u64 results;
	__u32 count;
	__u32 flags;
	__aligned_u64 user_data;
	struct batchdev_progress progress;
	__aligned_u64 reserved[2];
};

/**
 * struct batchdev_completion - a completion queue entry
 * @user_data: from the submission
 * @error: 0, or a negative errno if the batch ended early
 * @cursor: how many ops have their result
 */
struct batchdev_completion {
	__aligned_u64 user_data;
	__s32 error;
	__u32 cursor;
};

/* Let write() submit too, through this number alone, until it is closed or another is bound so. */
#define BATCHDEV_BIND_WRITE		(1U << 0)

/**
 * struct batchdev_info - the argument of BATCHDEV_IOC_BIND
 * @flags: in: BATCHDEV_BIND_*
 * @abi_version: out: BATCHDEV_ABI_VERSION
 * @features: out: BATCHDEV_FEATURE_*
 * @gate: out: BATCHDEV_GATE_*, for the calling thread, now
 * @ops_per_submit: out: one write() or doorbell pauses after this many ops
 * @max_rings: out: per descriptor
 * @max_ring_entries: out: per ring
 * @max_ring_bytes: out: per descriptor, over all its rings
 * @reserved: zero
 */
struct batchdev_info {
	__u32 flags;
	__u32 abi_version;
	__u32 features;
	__u32 gate;
	__u32 ops_per_submit;
	__u32 max_rings;
	__u32 max_ring_entries;
	__u32 max_ring_bytes;
	__aligned_u64 reserved[4];
};

/**
 * struct batchdev_queue_offsets - where a queue lies in the mapping
 * @head: __u32, advanced by the consumer
 * @tail: __u32, advanced by the producer
 * @mask: __u32, the number of entries less one
 * @entries: the array of entries
 */
struct batchdev_queue_offsets {
	__u32 head;
	__u32 tail;
	__u32 mask;
	__u32 entries;
};

/**
 * struct batchdev_ring_params - the argument of BATCHDEV_IOC_RING_SETUP
 * @flags: in: zero
 * @entries: in: the length of each queue, a power of two
 * @data_size: in: bytes of room for ops and results
 * @id: out: names the ring to BATCHDEV_DOORBELL(); opaque
 * @map_offset: out: the offset to give mmap()
 * @map_size: out: the length to give mmap()
 * @data: out: offset of the room for ops and results
 * @sq: out: the submission queue
 * @cq: out: the completion queue
 * @notify: out: offset of a __u32. While user space keeps it non-zero, a
 *	polling doorbell returns after each completion.
 * @reserved: zero
 */
struct batchdev_ring_params {
	__u32 flags;
	__u32 entries;
	__u32 data_size;
	__u32 id;
	__aligned_u64 map_offset;
	__u32 map_size;
	__u32 data;
	struct batchdev_queue_offsets sq;
	struct batchdev_queue_offsets cq;
	__u32 notify;
	__u32 reserved[7];
};

/* User space has retired entries itself: take its sq head and cq tail. */
#define BATCHDEV_DOORBELL_ADOPT		(1U << 0)

/*
 * The argument of BATCHDEV_IOC_DOORBELL, passed by value. With a non-zero
 * poll_us the call waits for new entries, spinning, until none has come for
 * that many microseconds. It returns 0 once the submission queue is empty, and
 * 1 if it came back before then.
 */
#define BATCHDEV_DOORBELL(id, flags, poll_us) \
	((__u64)((id) & 0xffffff) | (__u64)(__u8)(flags) << 24 | (__u64)(poll_us) << 32)

#define BATCHDEV_IOC_MAGIC		0xBD
#define BATCHDEV_IOC_BIND		_IOWR(BATCHDEV_IOC_MAGIC, 0xB0, struct batchdev_info)
#define BATCHDEV_IOC_RING_SETUP		_IOWR(BATCHDEV_IOC_MAGIC, 0xB1, struct batchdev_ring_params)
#define BATCHDEV_IOC_DOORBELL		_IO(BATCHDEV_IOC_MAGIC, 0xB2)

#endif /* _UAPI_LINUX_BATCHDEV_H */
