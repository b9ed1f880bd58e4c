/* SPDX-License-Identifier: MIT */
/* Random programs in the batch language, in a form that owes nothing to the library's. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <batchdev/batch.h>
#include <batchdev/ring.h>

#include "support/check.h"

#define MOST_OPS 10000
#define MEMORY_SIZE 80
/* Computed addresses lie within this much of their base. */
#define OFFSET_MASK 0x3c
#define UNMAPPED_BASE 16
#define UNKNOWN_CALL 600
#define PROGRAM_SIGNAL SIGRTMIN

enum kind {
	ADD,
	SUB,
	AND,
	OFFSET,	 /* an AND that gives an offset */
	POINTER, /* an ADD of a base and an offset */
	LOAD,
	STORE,
	GOTO,
	/* System calls from here on. */
	GETUID,
	SEEK,
	UMASK,
	COMPARE,  /* a futex requeue with no waiters, which looks at all six arguments */
	RELEASE,  /* a munmap of nothing, which an abandoned batch makes once for each source */
	SET_FLAG, /* handed back, like the next two */
	GET_FLAG,
	UNKNOWN,
	SIGNAL, /* stops the batch after this op */
	REFUSED,
	KIND_COUNT,
};

enum {
	NO_JUMP = 0,
	TO_END = -1
};

struct op {
	enum kind kind;
	long nr;
	unsigned int flags;
	/* A reference's value is the index of its source. */
	struct batchdev_arg args[6];
	/* The index at which to go on after failure, zero and any other result. */
	int targets[3];
};

struct program {
	int count;
	struct op ops[MOST_OPS];
	struct batchdev_batch *batch;
};

/* All that a program can change. */
struct world {
	unsigned char memory[MEMORY_SIZE];
	int64_t offset;
	unsigned int umask;
	bool flag;
	unsigned int signals;
};

/* What ops name, and the answers that only the system can give. */
extern struct fixtures {
	_Alignas(8) unsigned char memory[MEMORY_SIZE];
	int file;
	long pid, tid, uid, unknown_result;
} fixtures;

/* A run is abandoned once it has sent this many signals, or has come to this op. */
struct stop {
	unsigned int signals;
	int op;
};

#define NO_STOP ((struct stop){ UINT32_MAX, MOST_OPS })

struct outcome {
	struct batchdev_result results[MOST_OPS];
	uint64_t calls;
	int first_failure;
	bool abandoned;
	/* The stop came with only jumped-over ops left, so either answer is right. */
	bool may_be_abandoned;
};

/* A number below the limit, from a seed or from a fuzzer's input. */
uint32_t draw(uint32_t limit);

static inline bool one_in(uint32_t odds)
{
	return !draw(odds);
}

/* generate.c: each keeps program->batch in step. */
void program_generate(struct program *program);
void program_change(struct program *program);

/* model.c */
void model_run(const struct program *program, struct stop stop, struct world *world,
	       struct outcome *outcome);

/* trial.c */
extern struct totals {
	uint64_t programs, long_programs, ops, runs, abandoned, queued, on_workers, calls;
} totals;

void trials_start(bool with_driver, bool with_workers);
/* Make a few programs, and compare each backend with the model. Returns what differs, or NULL. */
const char *trial_run(void);
void trials_finish(void);

#endif
