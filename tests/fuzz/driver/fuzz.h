/* SPDX-License-Identifier: MIT */
/*
 * The driver's fuzzer. A supervisor forks one short episode after another. A calm episode knows
 * what it submitted and checks the answer closely. In a raced one a second thread rewrites
 * everything, so only the errnos and states can be checked, and the kernel's own checkers watch.
 */
#ifndef FUZZ_H
#define FUZZ_H

#include <linux/batchdev.h>

#include "support/random.h"
#include "support/check.h"
#include "support/raw.h"

#define PAGE 4096
#define OPS_PER_SUBMIT 1024
#define MAX_OPS 2048
#define STATE_COUNT (BATCHDEV_STATE_FAULT + 1)
#define ERRNO_COUNT 128
/* Fills results that the driver has yet to write. */
#define POISON_BYTE 0xa5
#define POISON (POISON_BYTE * 0x0101010101010101UL)

/*
 * Fixed addresses with nothing mapped around them. Ops aim only at the arena, and no arithmetic
 * on its address, nor any torn read of a pointer, gives an address in the others.
 */
#define ARENA 0x1000000000
#define ARENA_SIZE (4 * PAGE)
#define WRITE_OPS 0x2b6dc7000000
#define WRITE_RESULTS 0x31e59b000000
#define WRITE_SUBMISSION 0x3a97d3000000
#define SUBMISSION_ROOM (2 * PAGE)

/* Offsets in the ring. Ops come last, so that running off their end leaves the mapping. */
#define RING_RESULTS 0x10000
#define RING_OPS 0x40000
#define RING_OPS_END (RING_OPS + MAX_OPS * sizeof(struct batchdev_op))

/* Ops have the low descriptors to themselves. The devices are out of their way. */
enum {
	OWN_FD_LIMIT = 24,
	DIRECTORY_FD = 936, /* holds the files that ops look up by name */
	DEVICE_FD,	    /* takes the batches */
	CONTROL_FD,	    /* takes the ioctl and mmap input, and starts unbound */
	FOREIGN_FD,	    /* bound to the supervisor */
};

enum entrance {
	BY_WRITE,
	BY_DOORBELL,
	BY_IOCTL,
	BY_MMAP,
	ENTRANCE_COUNT,
};

enum {
	SHORT_STAT,
	SHORT_READ,
	SHORT_ACCESS,
	SHORT_READLINK,
	SHORT_KINDS
};

/* Shared with the supervisor, as an episode has no standard output. */
struct tally {
	uint64_t rounds, ops, signals, rewrites, polls, full_queues, closed_devices;
	uint64_t filtered_ops, doubted_ops;
	uint64_t short_taken[SHORT_KINDS], short_declined[SHORT_KINDS], short_missing;
	uint64_t states[BY_DOORBELL + 1][STATE_COUNT];
	uint64_t errors[ENTRANCE_COUNT][ERRNO_COUNT];
	char violation[512];
};

struct episode {
	bool raced;
	bool traced;
	int filters;
	struct raw_ring ring;
};

extern struct tally *tally;
extern struct episode episode;
extern __thread uint64_t random_state;

#define COUNT(counter, amount) __atomic_add_fetch(&tally->counter, amount, __ATOMIC_RELAXED)

static inline uint32_t below(uint32_t limit)
{
	return random_below(&random_state, limit);
}

static inline bool one_in(uint32_t odds)
{
	return odds && !below(odds);
}

#define PICK(...)                                            \
	({                                                   \
		const uint64_t choices_[] = { __VA_ARGS__ }; \
		choices_[below(COUNT_OF(choices_))];         \
	})

/* episode.c */
__attribute__((noreturn)) void episode_run(uint64_t seed, uint64_t number);
void signals_start(void);

/* ops.c */
uint64_t bad_address(void);
void ops_map_arena(void);
void ops_reopen_descriptors(void);
void ops_generate(struct batchdev_op *ops, uint32_t count);
/* Copy in one word of another op. Any mixture of a raced episode's ops is harmless. */
void ops_rewrite_word(struct batchdev_op *op);
bool op_is_refused(const struct batchdev_op *op);
bool op_is_handed_back(const struct batchdev_op *op);

/* filters.c */
void filters_add(void);
/* Whether a filter has to see this op's call. */
bool filters_doubt(const struct batchdev_op *op);

/* files.c: what the short paths work on. */
#define NAMES (ARENA + ARENA_SIZE + 3 * PAGE)
#define EMPTY_NAME (NAMES + PAGE - PAGE / 4)
/* As root. Enters a new tmpfs with two places for episodes, one of them an overlay. */
void files_mount(void);
/* These two enter such a place, and leave it. */
void files_create(bool on_overlay);
/* Empty the working directory. */
void files_remove(void);
void files_confine_writes(void);
void files_map_names(void);
uint64_t files_draw_name(void);
/* Swap two of the names, or remove one, or make it again. */
void files_shuffle(void);
void files_count_short_paths(void);
void files_check_numbers(void);

/* submission.c: a batch as it stood before the driver had it. */
struct batch {
	struct batchdev_submission before;
	const struct batchdev_op *ops;
	struct batchdev_result *results;
	uint32_t ops_in_reach, results_in_reach;
	bool malformed;
};

uint32_t submission_draw_count(uint32_t most);
void submission_start(struct batch *batch, uint64_t ops, uint64_t results, uint32_t count);
void submission_spoil(struct batch *batch);
/* Do the submitter's part after a stop. False if the batch is over. */
bool submission_resume(struct batchdev_progress *progress, uint32_t count);

/* invariants.c */
__attribute__((noreturn, format(printf, 3, 4))) void violation(const char *file, int line,
							       const char *format, ...);
#define EXPECT(condition, format, ...) \
	((condition) ? (void)0         \
		     : violation(__FILE__, __LINE__, "%s; " format, #condition, __VA_ARGS__))
#define EXPECT_EQ(a, b)                                                                         \
	({                                                                                      \
		const long left_ = (long)(a), right_ = (long)(b);                               \
		if (left_ != right_)                                                            \
			violation(__FILE__, __LINE__, "%s is %ld, not %ld", #a, left_, right_); \
	})

/* Count what a call returned, and give it back. */
long noted(enum entrance entrance, long result);
void check_stretch(enum entrance entrance, const struct batch *batch,
		   const struct batchdev_progress *after, long error);
void check_raced(enum entrance entrance, long result);

/* The rounds of an episode, by file. */
void write_map_memory(void);
long write_submit(const void *submission, size_t size);
void write_round(void);
void ring_set_up(void);
long ring_doorbell(uint8_t flags);
void ring_round(void);
void ring_scramble_index(void);
void control_round(void);
void race_start(void);
void finale_run(uint64_t number);

#endif
