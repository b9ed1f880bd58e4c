// SPDX-License-Identifier: MIT

#include "short_meddler.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

static int faults;
static pthread_t meddler;
static void (*meddle)(void);

void prepare_to_meddle(void)
{
	struct uffdio_register range = { .range = { (uintptr_t)batched[1].buffer, PAGE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	memset(batched, 0, sizeof(batched));
	faults = MUST(syscall(SYS_userfaultfd, 0));
	MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(ioctl(faults, UFFDIO_REGISTER, &range));
}

static void *meddle_during_fault(void *unused)
{
	static char page[PAGE] __attribute__((aligned(PAGE)));
	struct uffdio_copy copy = { (uintptr_t)batched[1].buffer, (uintptr_t)page, PAGE, 0, 0 };
	struct uffd_msg fault;

	MUST(read(faults, &fault, sizeof(fault)));
	meddle();
	memset(page, POISON, PAGE);
	MUST(ioctl(faults, UFFDIO_COPY, &copy));
	return unused;
}

static void start_meddler(void)
{
	MUST(madvise(batched[1].buffer, PAGE, MADV_DONTNEED));
	meddler = start_thread(meddle_during_fault, NULL);
}

static void join_meddler(FILE *to)
{
	(void)to;
	join_thread(meddler);
}

const struct watch *during_second_row(void (*act)(void))
{
	static const struct watch watch = { start_meddler, join_meddler };

	meddle = act;
	return &watch;
}
