// SPDX-License-Identifier: MIT
/* Short paths fail as direct calls do when memory faults or descriptors run out. */

#include <sys/mman.h>
#include <sys/resource.h>

#include "support/arch.h"
#include "support/short.h"

/* The end of a page, beyond which nothing can be read or written. */
static char *edge;

static void map_edge(void)
{
	edge = (char *)shared_memory(2L * getpagesize()) + getpagesize();
	MUST(mprotect(edge, getpagesize(), PROT_NONE));
}

static void poison_page(void)
{
	memset(edge - PAGE, POISON, PAGE);
}

static void report_page(FILE *to)
{
	for (const char *at = edge - 256; at < edge; at++)
		fprintf(to, "%02hhx", *at);
}

static const struct watch page_watch = { poison_page, report_page };

CASE(stat_buffer_that_faults_part_way, ON_PATHS)
{
	static const size_t rooms[] = { 0, 1, 8, 100, sizeof(struct stat) - 1 };
	struct request request = STAT(set_scene(), "file");

	map_edge();
	for (size_t i = 0; i < COUNT_OF(rooms); i++) {
		request.buffer = edge - rooms[i];
		compare_watched(request, EITHER_PATH, page_watch);
		CHECK_EQ(batched[0].values[STAT_OR_OPEN], -EFAULT);
	}
	request.buffer = edge - sizeof(struct stat);
	compare_watched(request, SHORT_PATH, page_watch);
	CHECK_EQ(batched[0].values[STAT_OR_OPEN], 0);

	MUST(mprotect(edge, getpagesize(), PROT_READ));
	request.buffer = edge;
	CHECK_EQ(compare(request, EITHER_PATH), -EFAULT);
	request.buffer = (char *)KERNEL_ADDRESS;
	CHECK_EQ(compare(request, EITHER_PATH), -EFAULT);
	request.name = "missing";
	CHECK_EQ(compare(request, EITHER_PATH), -ENOENT);
}

CASE(link_buffer_that_faults_part_way, ON_PATHS)
{
	struct request request = READLINK(set_scene(), "link");

	MUST(symlink(TEXT, "dir/link"));
	map_edge();
	for (long room = 0; room <= TEXT_SIZE; room += 1 + room % 8) {
		request.buffer = edge - room;
		compare_watched(request, SHORT_PATH, page_watch);
		CHECK_EQ(batched[0].values[STAT_OR_OPEN], room < TEXT_SIZE ? -EFAULT : TEXT_SIZE);
	}
}

CASE(read_buffer_that_faults_part_way, ON_PATHS)
{
	static const size_t rooms[] = { 0, 1, 100, 199, 200 };
	struct request request = READ(set_scene(), "file");

	put_file_of_size(request.dir, "file", 200);
	map_edge();
	for (size_t i = 0; i < COUNT_OF(rooms); i++) {
		request.buffer = edge - rooms[i];
		compare_watched(request, rooms[i] == 200 ? SHORT_PATH : EITHER_PATH, page_watch);
		CHECK(rooms[i] || batched[0].values[FIRST_READ] == -EFAULT);
	}
	request.buffer = (char *)KERNEL_ADDRESS;
	CHECK_EQ(compare(request, EITHER_PATH), -EFAULT);
}

/* At the end of a file a read touches no memory, but still checks its range. */
CASE(second_buffer_that_is_bad, ON_PATHS)
{
	struct request request = READ(set_scene(), "file");

	map_edge();
	request.spill = (char *)KERNEL_ADDRESS;
	compare(request, EITHER_PATH);
	CHECK_EQ(batched[0].values[SECOND_READ], -EFAULT);
	request.spill = edge;
	compare(request, SHORT_PATH);
	CHECK_EQ(batched[0].values[SECOND_READ], 0);
	put_file_of_size(request.dir, "file", ROOM + 1);
	compare(request, EITHER_PATH);
	CHECK_EQ(batched[0].values[SECOND_READ], -EFAULT);
}

CASE(odd_read_sizes, ON_PATHS)
{
	static const size_t sizes[] = { 0, 1, TEXT_SIZE, 1UL << 31, 1UL << 32, 1UL << 63, -1UL };
	struct request request = READ(set_scene(), "file");

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		request.size = sizes[i];
		compare(request, EITHER_PATH);
	}
	CHECK_EQ(batched[0].values[FIRST_READ], -EFAULT);
}

static void expect_name(int dir, const char *name, enum path path, long error)
{
	CHECK_EQ(compare(STAT(dir, name), path), error);
	CHECK_EQ(compare(READ(dir, name), path), error ?: TEXT_SIZE);
}

CASE(name_that_faults_part_way, ON_PATHS)
{
	const int dir = set_scene();

	map_edge();
	expect_name(dir, memcpy(edge - 5, "file", 5), EITHER_PATH, 0);
	edge[-1] = 's';
	expect_name(dir, edge - 5, FULL_PATH, -EFAULT);
	expect_name(dir, edge, FULL_PATH, -EFAULT);
	expect_name(dir, NULL, FULL_PATH, -EFAULT);
	expect_name(dir, (char *)KERNEL_ADDRESS, FULL_PATH, -EFAULT);
}

static void put_name_in_buffer(void)
{
	poison_page();
	memcpy(edge - 16, "file", 5);
}

/* A call that was made again after a fault would find its name overwritten. */
CASE(name_inside_a_buffer_that_faults, ON_PATHS)
{
	const struct watch watch = { put_name_in_buffer, report_page };
	const int dir = set_scene();

	map_edge();

	struct request requests[] = { STAT(dir, edge - 16), READ(dir, edge - 16) };

	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		requests[i].buffer = edge - 16;
		compare_watched(requests[i], EITHER_PATH, watch);
		CHECK(batched[0].values[STAT_OR_OPEN] != -ENOENT);
	}
}

CASE(open_gives_the_lowest_free_number, ON_PATHS)
{
	const int dir = set_scene();

	/* Past the sizes at which the table has to grow. */
	for (int last = 0; last < 130;) {
		last = MUST(dup(dir));
		if (last % 64 > 61 || last % 64 == 0)
			compare(READ(dir, "file"), EITHER_PATH);
	}
	MUST(close(70));
	compare(READ(dir, "file"), SHORT_PATH);
	CHECK_EQ(batched[0].values[STAT_OR_OPEN], 70);
	MUST(close(STDIN_FILENO));
	compare(READ(dir, "file"), SHORT_PATH);
	CHECK_EQ(batched[0].values[STAT_OR_OPEN], 0);
	CHECK_EQ(dup(dir), 0);
	CHECK_EQ(fcntl(0, F_GETFD), 0);
	CHECK_EQ(dup(dir), 70);
}

CASE(no_descriptor_left, ON_PATHS)
{
	const int dir = set_scene();
	const int lowest = MUST(dup(dir));

	MUST(close(lowest));
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest + 1, lowest + 1 }));
	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), TEXT_SIZE);
	CHECK_EQ(dup(dir), lowest);
	CHECK_EQ(compare(READ(dir, "file"), FULL_PATH), -EMFILE);
	CHECK_EQ(compare(READ(dir, "missing"), FULL_PATH), -EMFILE);
	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), 0);
}
