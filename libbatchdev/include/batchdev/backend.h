/* SPDX-License-Identifier: MIT */
/* Where a batch runs, why there, and how a run is watched and stopped. */
#ifndef BATCHDEV_BACKEND_H
#define BATCHDEV_BACKEND_H

#include <batchdev/linkage.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

BATCHDEV_BEGIN_DECLS

enum batchdev_backend {
	/* What BATCHDEV_BACKEND names, as read at first use; auto if unset or empty. */
	BATCHDEV_BACKEND_DEFAULT,
	/* The ring if it is usable and the batch is large enough to gain, else the emulator. */
	BATCHDEV_BACKEND_AUTO,
	BATCHDEV_BACKEND_RING,
	BATCHDEV_BACKEND_WRITE,
	BATCHDEV_BACKEND_EMULATOR,
};

/* Why the driver is not in use. Later releases may add values. */
enum batchdev_reason {
	BATCHDEV_REASON_NONE,
	BATCHDEV_REASON_CHOSEN,	     /* the emulator was asked for */
	BATCHDEV_REASON_BAD_BACKEND, /* BATCHDEV_BACKEND names no backend */
	BATCHDEV_REASON_SMALL_BATCH,
	BATCHDEV_REASON_NO_DEVICE,
	BATCHDEV_REASON_PERMISSION,
	BATCHDEV_REASON_ABI_MISMATCH,
	BATCHDEV_REASON_DEVICE_ERROR, /* out of descriptors or memory, or another errno */
	BATCHDEV_REASON_SECCOMP,
	BATCHDEV_REASON_TRACER,
	BATCHDEV_REASON_AUDIT,
	BATCHDEV_REASON_SYSCALL_HOOK, /* system call tracepoints or user dispatch */
	/* Only batchdev_diagnose() looks closely enough to give these. */
	BATCHDEV_REASON_NOT_INSTALLED,
	BATCHDEV_REASON_NOT_LOADED,
	BATCHDEV_REASON_UNSIGNED,
	BATCHDEV_REASON_CONTAINER,
	BATCHDEV_REASON_NO_UDEV_RULE,
	BATCHDEV_REASON_NOT_IN_GROUP,
	BATCHDEV_REASON_NEEDS_LOGIN,
	BATCHDEV_REASON_UNSUPPORTED, /* no driver for this architecture or kernel */
	BATCHDEV_REASON_SECCOMP_OFF, /* the module's parameter under_seccomp */
	BATCHDEV_REASON_SECCOMP_UNPROVED,
	BATCHDEV_REASON_SECCOMP_REFUSAL, /* of the library's own calls on the device */
	BATCHDEV_REASON_OTHER_DEVICE,	 /* /dev/batch is not the driver's node */
};

/* What runs did. Zero it first: the counts add up over the runs that share it. */
struct batchdev_report {
	uint64_t calls;		       /* system calls that ops made */
	uint64_t crossings;	       /* entries into the kernel that those took */
	enum batchdev_backend backend; /* the one on which the latest run ended */
	enum batchdev_reason reason;   /* why, if that is not the driver */
	uint64_t reserved[2];
};

/* As many threads as there are CPUs to use, or more while they wait for a disk. */
#define BATCHDEV_THREADS_AUTO UINT64_MAX
/* A larger number of threads stands for this one. */
#define BATCHDEV_MAX_THREADS 256

/* A job that can overwrite tries every item, and does not stop at its first failure. */
#define BATCHDEV_KEEP_GOING (UINT64_C(1) << 0)

/* How far a job that copies, mirrors, removes or measures a tree has come. Zero the rest. */
struct batchdev_tree_progress {
	/* Called five times a second, on the calling thread. Non-zero abandons the job. */
	int (*show)(void *context, uint64_t entries, uint64_t bytes);
	void *context;
	/* The job adds to these. The bytes are those copied or measured, as by st_size. */
	uint64_t entries, bytes;
	/* The library's. */
	int64_t due;
};

/* Zero is the default for each field, and NULL stands for all of them. */
struct batchdev_options {
	/*
	 * If ring or write is named and the device can't be used, the run fails
	 * before any op. But while a tracer, audit or a seccomp filter that the
	 * driver can't read must see each call, or descriptors are too scarce to
	 * open the device, every backend makes plain calls, and the report says so.
	 */
	enum batchdev_backend backend;
	/*
	 * For a signal handler to set. It is looked at before each op, or each
	 * entry into the driver. With no check, it abandons the run. With one, it
	 * is cleared and check decides.
	 */
	volatile sig_atomic_t *interrupt;
	/*
	 * Called between ops: about every thousand, and, with signalled true, after
	 * an EINTR, a signal that the driver saw, or interrupt. Non-zero abandons
	 * the run. It may run other batches.
	 */
	int (*check)(void *context, bool signalled);
	void *context;
	struct batchdev_report *report;
	/*
	 * The most threads that a job on files or trees may use, the caller's among them,
	 * or BATCHDEV_THREADS_AUTO. 0 is the function's default: 1, unless it says otherwise.
	 * Results keep their order, and only the calling thread calls the program back.
	 */
	uint64_t threads;
	/* 0 or BATCHDEV_KEEP_GOING. Any other bit is -EINVAL. */
	uint64_t flags;
	struct batchdev_tree_progress *progress;
};

/*
 * The backend on which a large batch from this thread would run now, given the
 * one wanted, or a negative errno if that is named and can't be used. *reason,
 * if not NULL, says why it is not the driver.
 */
int batchdev_probe(enum batchdev_backend wanted, enum batchdev_reason *reason);

/* "auto", "ring", "write" or "emulator"; NULL for any other value. */
const char *batchdev_backend_name(enum batchdev_backend backend);

/* The library's version, such as "1.2.3". */
const char *batchdev_version(void);

BATCHDEV_END_DECLS

#endif
