// SPDX-License-Identifier: MIT
/* Random ops, which act only on the episode's own descriptors, arena and directory. */

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fuzz.h"
#include "support/arch.h"

#define READ_ONLY_PAGE (ARENA + ARENA_SIZE)
#define SPARE_PAGE (READ_ONLY_PAGE + PAGE)
#define RW (PROT_READ | PROT_WRITE)
#define OP_WORDS (sizeof(struct batchdev_op) / sizeof(uint64_t))
#define SLEEP_COUNT 8
#define BLOCKING_FD 0
#define OPEN_FD_COUNT 7

/*
 * Harmless whatever their arguments, which are usually: f a descriptor, p a pointer, s a size,
 * n a small number, z the size of a load, v any value, t a time to sleep, b a blocking descriptor,
 * d a directory, e the name of an entry, a the flags of a stat, m a mode of access,
 * x the flags of an access.
 */
struct loose_call {
	uint16_t nr;
	const char *arguments;
};

static const struct loose_call quick_calls[] = { { SYS_getpid, "" },
						 { SYS_getuid, "" },
						 { SYS_read, "fps" },
						 { SYS_write, "fps" },
						 { SYS_pread64, "fpss" },
						 { SYS_pwrite64, "fpss" },
						 { SYS_lseek, "fsn" },
						 { SYS_fstat, "fp" },
						 { SYS_ftruncate, "fs" },
						 { SYS_dup, "f" },
						 { SYS_close, "f" },
						 { SYS_getcwd, "ps" },
						 { SYS_clock_gettime, "np" },
						 { SYS_readv, "fpn" },
						 { SYS_fsync, "f" },
						 { SYS_nfsservctl, "v" },
						 { BATCHDEV_NR_LOAD, "pz" },
						 { BATCHDEV_NR_LOAD, "pz" },
						 { BATCHDEV_NR_STORE, "pvz" },
						 { BATCHDEV_NR_STORE, "pvz" },
						 { BATCHDEV_NR_ADD, "vv" },
						 { BATCHDEV_NR_ADD, "ps" },
						 { BATCHDEV_NR_SUB, "vv" },
						 { BATCHDEV_NR_SUB, "nn" },
						 { BATCHDEV_NR_AND, "vv" },
						 { SYS_newfstatat, "depa" },
						 { SYS_faccessat, "dem" },
						 { SYS_faccessat2, "demx" },
						 { SYS_readlinkat, "deps" },
						 { SYS_newfstatat, "depa" },
						 X86_64_ONLY({ SYS_poll, "pn" }) };

/* ppoll can't stand in on arm64: given a stray mask, it could wait for ever. */
static const struct loose_call waiting_calls[] = { { SYS_nanosleep, "tp" },
						   { SYS_read, "bps" },
						   { SYS_sched_yield, "" },
						   X86_64_ONLY({ SYS_poll, "pnn" },
							       { SYS_pause, "" }) };

static const uint16_t refused_calls[] = { SYS_restart_syscall, SYS_execve, SYS_rt_sigreturn, 471 };
static const uint16_t handed_back_calls[] = { SYS_io_uring_enter, 337, 511, 512, 551, 0xfeff };

/* Harmless only as they stand, so they take no references and no part in races. */
static const struct timespec moment = { .tv_nsec = 100000 };
static const sigset_t no_signals;
static const struct batchdev_op exact_calls[] = {
#define EXACT(name, ...)                                  \
	{                                                 \
		.nr = SYS_##name, .args = { __VA_ARGS__ } \
	}
	EXACT(openat, AT_FDCWD, (uintptr_t) "a", O_RDWR | O_CREAT, 0600),
	EXACT(mkdirat, AT_FDCWD, (uintptr_t) "b", 0700),
	EXACT(renameat, AT_FDCWD, (uintptr_t) "a", AT_FDCWD, (uintptr_t) "b"),
	EXACT(unlinkat, AT_FDCWD, (uintptr_t) "b"),
	EXACT(unlinkat, AT_FDCWD, (uintptr_t) "b", AT_REMOVEDIR),
	EXACT(pipe2, ARENA, O_NONBLOCK),
	EXACT(dup3, 1, OPEN_FD_COUNT),
	EXACT(close_range, OPEN_FD_COUNT, OWN_FD_LIMIT),
	EXACT(mmap, SPARE_PAGE, PAGE, RW, MAP_SHARED | MAP_FIXED, 1),
	EXACT(mmap, SPARE_PAGE, PAGE, RW, MAP_SHARED | MAP_FIXED, DEVICE_FD),
	EXACT(munmap, SPARE_PAGE, PAGE),
	EXACT(madvise, ARENA, ARENA_SIZE, MADV_DONTNEED),
	EXACT(ppoll, 0, 0, 0, (uintptr_t)&no_signals, sizeof(long)),
	EXACT(clock_nanosleep, CLOCK_MONOTONIC, 0, (uintptr_t)&moment),
	EXACT(write, DEVICE_FD, ARENA, sizeof(struct batchdev_submission)),
	EXACT(ioctl, DEVICE_FD, BATCHDEV_IOC_DOORBELL),
	EXACT(ioctl, DEVICE_FD, BATCHDEV_IOC_BIND, ARENA),
	EXACT(ioctl, DEVICE_FD, BATCHDEV_IOC_RING_SETUP, ARENA),
#undef EXACT
};

/* The odds against each kind of op in one batch; 0 for never. */
struct odds {
	uint32_t waiting, exact, unrunnable, malformed, jump, row;
};

uint64_t bad_address(void)
{
	return PICK(0, ARENA / 2, IS_X86_64 ? 1UL << 47 : 1UL << 52, 1UL << 63, 0xffff800000000000,
		    -(uint64_t)PAGE, -8UL);
}

void ops_map_arena(void)
{
	struct timespec *sleeps = (void *)READ_ONLY_PAGE;

	MUST(mmap((void *)ARENA, ARENA_SIZE + PAGE, RW,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	for (int i = 0; i < SLEEP_COUNT; i++)
		sleeps[i].tv_nsec = 1000L << 2 * i;
	MUST(mprotect(sleeps, PAGE, PROT_READ));
}

/* Racing ops may open and close descriptors meanwhile, so any outcome will do. */
void ops_reopen_descriptors(void)
{
	int pair[2];

	close_range(0, OWN_FD_LIMIT, 0);
	eventfd(0, 0);
	open(".", O_RDWR | O_TMPFILE, 0600);
	eventfd(1, EFD_NONBLOCK);
	(void)!pipe2(pair, O_NONBLOCK);
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair);
}

static uint64_t draw_pointer(void)
{
	if (!one_in(8))
		return ARENA + below(ARENA_SIZE);
	return PICK(bad_address(), ARENA - below(8), READ_ONLY_PAGE - below(8), SPARE_PAGE);
}

static uint64_t draw_value(void)
{
	return PICK(below(4), below(256), -(uint64_t)below(4), -512 - (int64_t)below(6), -4095,
		    -4096, INT64_MAX, INT64_MIN, INT32_MAX, UINT32_MAX, draw_pointer());
}

static uint64_t draw_argument(char kind)
{
	switch (one_in(32) ? 'v' : kind) {
	case 'f':
		return 1 + below(one_in(4) ? OWN_FD_LIMIT : OPEN_FD_COUNT);
	case 'b':
		return BLOCKING_FD;
	case 'd':
		return one_in(8) ? below(OWN_FD_LIMIT) : PICK(DIRECTORY_FD, DIRECTORY_FD, AT_FDCWD);
	case 'e':
		return files_draw_name();
	case 'a':
		return PICK(0, 0, AT_SYMLINK_NOFOLLOW, AT_NO_AUTOMOUNT, AT_EMPTY_PATH, 1);
	case 'm':
		return below(9);
	case 'x':
		return PICK(0, AT_EACCESS, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH);
	case 'p':
		return draw_pointer();
	case 's':
		return below(one_in(8) ? 2 * PAGE : 64);
	case 'n':
		return below(4);
	case 'z':
		return 1 << below(4);
	case 't':
		return READ_ONLY_PAGE + below(SLEEP_COUNT) * sizeof(struct timespec);
	default:
		return draw_value();
	}
}

static void draw_loose_call(struct batchdev_op *op, uint32_t index, const struct loose_call *call)
{
	op->nr = call->nr;
	for (unsigned int position = 0; call->arguments[position]; position++) {
		op->args[position] = draw_argument(call->arguments[position]);
		if (index && one_in(8)) {
			op->references |= 1U << position;
			op->args[position] = PICK(1, index, 1 + below(index));
		}
	}
}

static void malform(struct batchdev_op *op, uint32_t index)
{
	const unsigned int position = below(BATCHDEV_MAX_ARGS);

	switch (below(4)) {
	case 0:
		op->nr = PICK(BATCHDEV_NR_AND + 1, 0xff80, 0xffff);
		break;
	case 1:
		op->flags |= 0x10 << below(4);
		break;
	case 2:
		op->references |= 0x40 << below(2);
		break;
	default:
		op->references |= 1U << position;
		op->args[position] = PICK(0, index + 1, -1UL, (1UL << 32) + 1, INT64_MIN);
	}
}

#define ANY_OF(array) (array)[below(COUNT_OF(array))]

static struct batchdev_op draw_op(uint32_t index, const struct odds *odds)
{
	struct batchdev_op op = { 0 };

	if (one_in(odds->exact)) {
		op = ANY_OF(exact_calls);
	} else {
		if (one_in(odds->unrunnable))
			op.nr = one_in(2) ? ANY_OF(refused_calls) : ANY_OF(handed_back_calls);
		else if (one_in(odds->waiting))
			draw_loose_call(&op, index, &ANY_OF(waiting_calls));
		else
			draw_loose_call(&op, index, &ANY_OF(quick_calls));
		if (one_in(odds->malformed))
			malform(&op, index);
	}
	op.flags |= one_in(2) ? below(16) : 0;
	for (size_t jump = 0; jump < COUNT_OF(op.skip); jump++) {
		if (one_in(odds->jump))
			op.skip[jump] =
				one_in(8) ? PICK(OPS_PER_SUBMIT, INT32_MAX, BATCHDEV_SKIP_REST)
					  : below(4);
	}
	return op;
}

/* An op of a row that opens a file, reads it and closes it. It is so far from the open. */
static struct batchdev_op draw_row_op(uint32_t place, uint32_t length)
{
	const uint64_t flags = PICK(0, O_CLOEXEC | O_NOCTTY, O_NOFOLLOW | O_NONBLOCK, O_PATH);

	if (!place)
		return (struct batchdev_op){ .nr = SYS_openat,
					     .args = { PICK(DIRECTORY_FD, DIRECTORY_FD, AT_FDCWD),
						       files_draw_name(), flags } };

	struct batchdev_op op = { .nr = place == length - 1 ? SYS_close
							    : PICK(SYS_read, SYS_read, SYS_pread64,
								   SYS_fstat, SYS_newfstatat),
				  .references = 1,
				  .flags = below(16),
				  .args = { place, draw_pointer(), draw_argument('s'),
					    draw_argument('s') } };

	if (op.nr == SYS_newfstatat) {
		op.args[1] = one_in(4) ? files_draw_name() : EMPTY_NAME;
		op.args[2] = draw_pointer();
		op.args[3] = AT_EMPTY_PATH;
	}
	return op;
}

/* In one store, since half of one call's number and half of another's could be any call. */
static void copy_word(struct batchdev_op *to, const struct batchdev_op *from, size_t word)
{
	uint64_t bits;

	memcpy(&bits, (const uint64_t *)from + word, sizeof(bits));
	__atomic_store_n((uint64_t *)to + word, bits, __ATOMIC_RELAXED);
}

void ops_generate(struct batchdev_op *ops, uint32_t count)
{
	const struct odds odds = { .waiting = PICK(0, 0, 0, count),
				   .exact = episode.raced ? 0 : PICK(0, 4 + count / 2),
				   .unrunnable = PICK(0, count),
				   .malformed = PICK(0, 0, count),
				   .jump = PICK(0, 8, count),
				   .row = PICK(0, 4, 32) };
	uint32_t row_start = 0, row_length = 0;

	for (uint32_t index = 0; index < count; index++) {
		if (index >= row_start + row_length && one_in(odds.row)) {
			row_start = index;
			row_length = 2 + below(4);
		}

		const uint32_t place = index - row_start;
		const bool in_row = place < row_length && (!place || !one_in(8));
		const struct batchdev_op op =
			in_row ? draw_row_op(place, row_length) : draw_op(index, &odds);

		for (size_t word = 0; word < OP_WORDS; word++)
			copy_word(&ops[index], &op, word);
	}
}

void ops_rewrite_word(struct batchdev_op *op)
{
	static const struct odds odds = {
		.waiting = 64, .unrunnable = 32, .malformed = 8, .jump = 2
	};
	const struct batchdev_op other = draw_op(below(16), &odds);

	copy_word(op, &other, one_in(2) ? 0 : below(OP_WORDS));
}

static bool is_among(uint16_t nr, const uint16_t *numbers, size_t count)
{
	while (count && numbers[count - 1] != nr)
		count--;
	return count;
}

bool op_is_refused(const struct batchdev_op *op)
{
	return is_among(op->nr, refused_calls, COUNT_OF(refused_calls));
}

bool op_is_handed_back(const struct batchdev_op *op)
{
	return is_among(op->nr, handed_back_calls, COUNT_OF(handed_back_calls));
}
