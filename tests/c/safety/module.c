// SPDX-License-Identifier: MIT
/* Loading and unloading. These need the driver to themselves, and leave it loaded. */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "support/process.h"
#include "support/raw.h"

#define RELOADS 100
/* Each takes it seconds, and its checkers need only one to see a fault. */
#define RELOADS_ON_DEBUG_KERNEL 6

static long load_with(const char *parameters)
{
	static void *image;
	static struct stat status;

	if (!image) {
		const char *path = getenv("BATCHDEV_KO");

		CHECK(path);

		const int file = MUST(open(path, O_RDONLY));

		MUST(fstat(file, &status));
		image = MUST(mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0));
	}
	return OR_ERRNO(syscall(SYS_init_module, image, status.st_size, parameters));
}

static long load(void)
{
	return load_with("");
}

static long unload(void)
{
	return OR_ERRNO(syscall(SYS_delete_module, "batchdev", O_NONBLOCK));
}

static bool try_to_unload(void)
{
	const long error = unload();

	CHECK(!error || error == -EWOULDBLOCK);
	return !error;
}

static void expect_module_held(void)
{
	const long error = unload();

	if (!error)
		load();
	CHECK_EQ(error, -EWOULDBLOCK);
}

CASE(descriptor_or_mapping_holds_the_module, ONCE_IN_GUEST)
{
	struct raw_ring ring;
	const int fd = raw_open();

	expect_module_held();
	raw_ring_init(&ring, fd, 1, 0);
	close(fd);
	expect_module_held();
}

/* As a container's node does, which is made from the numbers that the device had at first. */
static void use_node_across_a_reload(void)
{
	struct stat status;

	mount_privately("tmpfs");
	AWAIT(try_to_unload());
	CHECK_EQ(load_with("minor=242"), -EINVAL);
	CHECK_EQ(load_with("minor=250"), 0);
	MUST(stat(RAW_DEVICE, &status));
	CHECK_EQ(minor(status.st_rdev), 250);
	MUST(mknod("tmpfs/node", S_IFCHR | 0600, status.st_rdev));
	AWAIT(try_to_unload());
	CHECK_EQ(load_with("minor=250"), 0);
	MUST(ioctl(MUST(open("tmpfs/node", O_RDWR)), BATCHDEV_IOC_BIND,
		   &(struct batchdev_info){ 0 }));
}

CASE(minor_number_can_be_fixed, ONCE_IN_GUEST)
{
	const int status = wait_status(SPAWN(use_node_across_a_reload()));

	AWAIT(unload() != -EWOULDBLOCK);
	CHECK_EQ(load(), 0);
	CHECK_EQ(status, 0);
}

struct tally {
	volatile bool should_end;
	volatile long visits[2];
};

/* The batch drops the last descriptor itself, so the module is let go from deep inside it. */
static void visit(int fd, enum batchdev_backend path)
{
	struct raw_batch batch;

	MUST(ioctl(fd, BATCHDEV_IOC_BIND, &(struct batchdev_info){ .flags = BATCHDEV_BIND_WRITE }));
	raw_batch_init(&batch, fd, path, 3);
	RAW_ADD(&batch, SYS_close, fd);
	RAW_ADD(&batch, SYS_sched_yield);
	RAW_ADD(&batch, SYS_getpid);
	CHECK_EQ(raw_submit(&batch), 0);
	CHECK_EQ(batch.results[2].value, getpid());
	if (path == BATCHDEV_BACKEND_RING)
		MUST(munmap(batch.ring.memory, batch.ring.params.map_size));
}

static void come_and_go(struct tally *tally, enum batchdev_backend path)
{
	while (!tally->should_end) {
		const int fd = open(RAW_DEVICE, O_RDWR);

		if (fd >= 0) {
			visit(fd, path);
			tally->visits[path == BATCHDEV_BACKEND_RING]++;
		} else {
			CHECK(errno == ENOENT || errno == ENODEV || errno == ENXIO);
		}
		sleep_ms(10);
	}
}

static void reload_among_users(void)
{
	struct tally *tally = shared_memory(sizeof(*tally));
	const pid_t writer = SPAWN(come_and_go(tally, BATCHDEV_BACKEND_WRITE));
	const pid_t ringer = SPAWN(come_and_go(tally, BATCHDEV_BACKEND_RING));
	const int reloads = on_debug_kernel() ? RELOADS_ON_DEBUG_KERNEL : RELOADS;

	for (int i = 0; i < reloads; i++) {
		const long visits = tally->visits[i % 2];

		AWAIT(tally->visits[i % 2] > visits);
		AWAIT(try_to_unload());
		CHECK_EQ(load(), 0);
	}
	tally->should_end = true;
	expect_success(writer);
	expect_success(ringer);
}

CASE(hundred_reloads_with_users_coming_and_going, ONCE_IN_GUEST)
{
	const int status = wait_status(SPAWN(reload_among_users()));

	CHECK_EQ(load(), -EEXIST);
	CHECK_EQ(status, 0);
}
