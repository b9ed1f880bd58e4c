// SPDX-License-Identifier: MIT
/* batch(): choose a backend, and run the slots a piece at a time. */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "translate.h"

#define UNCHOSEN (-1)

static int chosen_backend = UNCHOSEN;
/* As many as have been in use at once. */
static struct bd_piece *pieces;

static struct bd_piece *new_piece(void)
{
	struct bd_piece *piece = mmap(NULL, sizeof(*piece), PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (piece == MAP_FAILED)
		return NULL;
	/* Most batches touch a few pages of it. */
	madvise(piece, sizeof(*piece), MADV_NOHUGEPAGE);
	piece->taken = true;
	piece->batch.ops = piece->ops;
	piece->batch.results = piece->results;
	piece->batch.capacity = BD_PIECE_SLOTS * BD_OPS_PER_SLOT;
	while (!__atomic_compare_exchange_n(&pieces, &piece->next, piece, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		continue;
	return piece;
}

/* A signal handler may call batch(), so this takes no lock and nothing from the heap. */
static struct bd_piece *take_piece(void)
{
	struct bd_piece *piece = __atomic_load_n(&pieces, __ATOMIC_ACQUIRE);

	for (; piece; piece = piece->next) {
		if (!__atomic_load_n(&piece->taken, __ATOMIC_RELAXED) &&
		    !__atomic_exchange_n(&piece->taken, true, __ATOMIC_ACQUIRE))
			return piece;
	}
	return new_piece();
}

static void announce(bool has_driver)
{
	const char *line = has_driver ? "sys_batch Real\n" : "sys_batch Emul\n";

	syscall(__NR_write, STDERR_FILENO, line, strlen(line));
}

/* These programs ask for one crossing, so the ring is named: auto would keep small batches out. */
static enum batchdev_backend choose_backend(void)
{
	const enum batchdev_backend wanted =
		secure_getenv("BATCH_EMUL") ? BATCHDEV_BACKEND_EMULATOR : BATCHDEV_BACKEND_DEFAULT;
	const int usable = batchdev_probe(wanted, NULL);
	const enum batchdev_backend backend =
		usable == BATCHDEV_BACKEND_RING ? BATCHDEV_BACKEND_RING : wanted;
	int unchosen = UNCHOSEN;

	if (__atomic_compare_exchange_n(&chosen_backend, &unchosen, backend, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
	    usable >= 0 && secure_getenv("BATCH_VERBOSE"))
		announce(usable != BATCHDEV_BACKEND_EMULATOR);
	return backend;
}

static int run_piece(struct bd_piece *piece, struct batchdev_options *options)
{
	const int error = batchdev_run(&piece->batch, options);

	if (!error || options->backend != BATCHDEV_BACKEND_RING || piece->batch.result_count)
		return error;
	/* The device has gone out of reach, as it does for a child that drops its privileges. */
	options->backend = BATCHDEV_BACKEND_DEFAULT;
	__atomic_store_n(&chosen_backend, options->backend, __ATOMIC_RELAXED);
	return batchdev_run(&piece->batch, options);
}

static long run_slots(struct bd_piece *piece, long *rets, const syscall_t *calls, size_t count,
		      enum batchdev_backend backend)
{
	struct batchdev_options options = { .backend = backend };

	for (size_t first = 0; first < count;) {
		bd_piece_translate(piece, rets + first, calls + first, count - first);

		const int error = run_piece(piece, &options);
		const int last = error ? error : bd_piece_collect(piece);

		if (last < 0)
			return last;

		const int jump = bd_piece_jump(piece, last);

		if (jump < 0)
			return (long)first + last;
		first += last + 1 + jump;
	}
	return (long)count - 1;
}

/* Returns as batch(), but with a negative errno. */
static long run(long *rets, const syscall_t *calls, size_t count)
{
	int backend = __atomic_load_n(&chosen_backend, __ATOMIC_RELAXED);

	if (backend == UNCHOSEN)
		backend = choose_backend();
	if (!calls || (count && !rets))
		return -EFAULT;
	if (!count)
		return 0;
	/* A lone call is one crossing as it is. */
	if (count == 1 && backend == BATCHDEV_BACKEND_RING)
		backend = BATCHDEV_BACKEND_DEFAULT;

	struct bd_piece *piece = take_piece();

	if (!piece)
		return -ENOMEM;

	const long result = run_slots(piece, rets, calls, count, backend);

	__atomic_store_n(&piece->taken, false, __ATOMIC_RELEASE);
	return result;
}

long batchdev_sys_batch(long rets[], syscall_t calls[], unsigned long ncall)
{
	const int old_errno = errno;
	const long result = run(rets, calls, ncall);

	errno = result < 0 ? (int)-result : old_errno;
	return result < 0 ? -1 : result;
}
