// SPDX-License-Identifier: MIT

#include "backend_emulator.h"

#include <stdbool.h>
#include <string.h>
#include <sys/uio.h>

#include "shared/call_table.h"
#include "base/syscall.h"

#ifndef __always_inline
#define __always_inline inline __attribute__((always_inline))
#endif
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* These ops are the library's own, and no other thread writes them. */
#define READ_ONCE(field) (field)

struct bd_host {
	const volatile sig_atomic_t *interrupt;
};

union word {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
};

static const volatile sig_atomic_t never = 0;
static const volatile sig_atomic_t at_once = 1;

static inline int bd_host_pending(struct bd_host *host, struct bd_machine *machine)
{
	(void)machine;
	return __atomic_load_n(host->interrupt, __ATOMIC_RELAXED) ? BATCHDEV_STATE_SIGNALLED : 0;
}

static inline bool bd_host_fetch(struct bd_host *host, const struct batchdev_op **op,
				 struct batchdev_result *result)
{
	(void)host;
	(void)op;
	(void)result;
	return true;
}

static inline bool bd_host_get_result(const struct batchdev_result *from,
				      struct batchdev_result *copy)
{
	*copy = *from;
	return true;
}

static inline bool bd_host_put_result(struct batchdev_result *to, int64_t value, uint64_t status)
{
	to->value = value;
	to->status = status;
	return true;
}

static inline unsigned long bd_host_clamp(unsigned long index, unsigned long size)
{
	(void)size;
	return index;
}

static inline bool bd_host_runs(unsigned char class)
{
	return class != BD_CALL_REFUSED;
}

static inline long bd_host_call(struct bd_host *host, unsigned long nr, const __u64 *args)
{
	(void)host;
	return bd_syscall6((long)nr, (long)args[0], (long)args[1], (long)args[2], (long)args[3],
			   (long)args[4], (long)args[5]);
}

/* After EINTR, stop before the next op, as the driver does for the signal behind it. */
static inline int bd_host_failed(struct bd_host *host, long error)
{
	if (error == -EINTR)
		host->interrupt = &at_once;
	return 0;
}

/* Nobody could check an address that an op computed, so let the kernel find the fault. */
static int copy_checked(long nr, union word *word, uint64_t address, size_t size)
{
	const struct iovec local = { word, size };
	const struct iovec remote = { (void *)(uintptr_t)address, size };
	long copied = bd_syscall6(nr, gettid(), (long)&local, 1, (long)&remote, 1, 0);

	if (copied < 0)
		return (int)copied;
	return (size_t)copied == size ? 0 : -EFAULT;
}

static inline void copy_word(void *to, const void *from, size_t size)
{
	if (size == 8)
		memcpy(to, from, 8);
	else
		memcpy(to, from, size);
}

static inline int bd_host_load(uint64_t address, __u64 *value, size_t size, bool computed)
{
	union word word = { .u64 = 0 };
	int error = 0;

	if (computed)
		error = copy_checked(SYS_process_vm_readv, &word, address, size);
	else
		copy_word(&word, (const void *)(uintptr_t)address, size);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*value = size == 8 ? word.u64 : size == 4 ? word.u32 : size == 2 ? word.u16 : word.u8;
	return error;
}

static inline int bd_host_store(uint64_t address, uint64_t value, size_t size, bool computed)
{
	union word word = { .u64 = value };

	if (size == 4)
		word.u32 = value;
	else if (size == 2)
		word.u16 = value;
	else if (size == 1)
		word.u8 = value;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (computed)
		return copy_checked(SYS_process_vm_writev, &word, address, size);
	copy_word((void *)(uintptr_t)address, &word, size);
	return 0;
}

#include "shared/interpreter.h"

/* On its own, the loop has every register to itself. */
__attribute__((noinline)) void bd_emulate(struct bd_machine *machine, uint32_t end,
					  const volatile sig_atomic_t *interrupt)
{
	struct bd_host host = { interrupt ? interrupt : &never };

	bd_interpret(machine, &host, end);
	if (host.interrupt == &at_once && machine->progress.state == BATCHDEV_STATE_PAUSED)
		machine->progress.state = BATCHDEV_STATE_SIGNALLED;
}

void bd_emulator_advance(struct bd_run *run, uint32_t limit, const volatile sig_atomic_t *interrupt)
{
	struct bd_machine *machine = &run->machine;
	const uint32_t calls = machine->progress.calls;

	bd_emulate(machine, bd_machine_end(machine, limit), interrupt);
	run->crossings += machine->progress.calls - calls;
}

long bd_step_emulator(struct bd_run *run)
{
	bd_emulator_advance(run, BD_OPS_PER_SUBMIT, run->options->interrupt);
	return 0;
}

void bd_emulator_try_once(struct bd_run *run)
{
	struct batchdev_op *op = &run->batch->ops[run->machine.progress.cursor];

	op->flags &= ~BATCHDEV_OP_RETRY;
	bd_emulator_advance(run, 1, NULL);
	op->flags |= BATCHDEV_OP_RETRY;
}

void bd_emulator_supply(struct bd_machine *machine, int64_t value)
{
	struct batchdev_progress *progress = &machine->progress;
	struct bd_step step = { .op = &machine->ops[progress->cursor],
				.result = &machine->results[progress->cursor] };

	bd_set_call_result(&step, value);
	progress->skip = step.skip;
	progress->cursor++;
	progress->calls++;
}
