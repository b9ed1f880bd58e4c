// SPDX-License-Identifier: MIT
/* A filter rules on each call that a short path stands for. */

#include <stdlib.h>

#include "support/filter.h"
#include "support/short_meddler.h"

static int refused_call, refused_fd;
static bool refuses_any_fd;

static void refuse_on_all_threads(void)
{
	install_filter(FILTER({ .nr = refused_call,
				.action = REFUSE,
				.word = refuses_any_fd ? 0 : ARGUMENT(0),
				.value = refused_fd }),
		       SECCOMP_FILTER_FLAG_TSYNC);
}

/* Runs the request before the refusal, which also shows the number that its open gives. */
static void choose_refusal(struct request request, int call)
{
	compare(request, SHORT_PATH);
	refused_call = call;
	refused_fd = call == SYS_read || call == SYS_close ? batched[0].values[STAT_OR_OPEN]
							   : request.dir;
}

static void do_nothing(void)
{
}

static void report_descriptor(FILE *to)
{
	const bool is_open = fcntl(refused_fd, F_GETFD) >= 0;

	fputs(is_open ? "open" : "closed", to);
	if (refused_call == SYS_close)
		MUST(close_range(refused_fd, refused_fd, 0));
}

static void check_refusal(int dir, int call, enum step step)
{
	const bool of_stat = call == SYS_newfstatat;
	struct request request = of_stat ? STAT(dir, "file") : READ(dir, "file");

	choose_refusal(request, call);
	refuse_on_all_threads();
	request.rows = 1;
	compare_watched(request, FULL_PATH, (struct watch){ do_nothing, report_descriptor });
	CHECK_EQ(batched[0].values[step], -REFUSAL);
	CHECK_EQ(counter("handbacks"), 1);
	CHECK_EQ(counter("declines"), 0);
	/* The other short path stands for none of these calls. */
	compare(of_stat ? READ(dir, "file") : STAT(dir, "file"), SHORT_PATH);
}

static void expect_refusal(int call, enum step step)
{
	expect_success(SPAWN(MUST(chdir(mkdtemp((char[]){ "XXXXXX" })));
			     check_refusal(set_scene(), call, step)));
	refuses_any_fd = true;
	check_refusal(set_scene(), call, step);
}

CASE(filter_refuses_the_stat, ON_PATHS | ON_RING_WORKER)
{
	expect_refusal(SYS_newfstatat, STAT_OR_OPEN);
}

CASE(filter_refuses_the_open, ON_PATHS | ON_RING_WORKER)
{
	expect_refusal(SYS_openat, STAT_OR_OPEN);
}

CASE(filter_refuses_the_read, ON_PATHS | ON_RING_WORKER)
{
	expect_refusal(SYS_read, FIRST_READ);
}

CASE(filter_refuses_the_close, ON_PATHS | ON_RING_WORKER)
{
	expect_refusal(SYS_close, CLOSE);
}

CASE(filter_refuses_the_other_calls_on_names, ON_PATHS)
{
	const int dir = set_scene();

	filter_call(SYS_faccessat, REFUSE);
	CHECK_EQ(compare(ACCESS(dir, "file", R_OK), FULL_PATH), -REFUSAL);
	CHECK_EQ(compare(ACCESS2(dir, "file", R_OK, 0), SHORT_PATH), 0);
	filter_call(SYS_faccessat2, REFUSE);
	CHECK_EQ(compare(ACCESS2(dir, "file", R_OK, 0), FULL_PATH), -REFUSAL);
	filter_call(SYS_readlinkat, REFUSE);
	CHECK_EQ(compare(READLINK(dir, "file"), FULL_PATH), -REFUSAL);
}

CASE(allowed_calls_take_the_short_paths, ON_PATHS | ON_RING_WORKER)
{
	const int dir = set_scene();

	filter_call_on_all_threads(SYS_linkat, REFUSE);
	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), 0);
	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), TEXT_SIZE);
	CHECK_EQ(counter("handbacks") + counter("declines"), 0);
}

/* The library's own call needs a real descriptor. */
CASE(held_file_is_installed_for_a_read_that_is_handed_back, ON_PATHS | ON_RING_WORKER)
{
	const int dir = set_scene();

	filter_call_on_all_threads(SYS_read, SECCOMP_RET_LOG);
	CHECK_EQ(compare(READ(dir, "file"), FULL_PATH), TEXT_SIZE);
	CHECK_GE(counter("short_reads_declined"), 1);
}

/* The call under way is past the filter. The very next is not, though it be of the same row. */
static void run_with_late_filter(struct request request, int call)
{
	prepare_to_meddle();
	choose_refusal(request, call);
	run_batched(request, SHORT_PATH, during_second_row(refuse_on_all_threads));
	expect_outcome(request, &batched[0], &direct[0]);
	CHECK(!memcmp(batched[1].buffer, direct[1].buffer, ROOM));
}

CASE(filter_comes_during_a_stat, ON_PATHS)
{
	run_with_late_filter(STAT(set_scene(), "file"), SYS_newfstatat);
	CHECK_EQ(batched[1].values[STAT_OR_OPEN], 0);
	CHECK_EQ(batched[2].values[STAT_OR_OPEN], -REFUSAL);
}

CASE(filter_comes_before_the_second_read, ON_PATHS)
{
	run_with_late_filter(READ(set_scene(), "file"), SYS_read);
	CHECK_EQ(batched[1].values[SECOND_READ], -REFUSAL);
	CHECK_EQ(batched[1].values[CLOSE], 0);
}

CASE(filter_comes_before_the_close, ON_PATHS)
{
	run_with_late_filter(READ(set_scene(), "file"), SYS_close);
	CHECK_EQ(batched[1].values[SECOND_READ], 0);
	CHECK_EQ(batched[1].values[CLOSE], -REFUSAL);
	CHECK_EQ(lseek(refused_fd, 0, SEEK_CUR), TEXT_SIZE);
}

CASE(second_filter_comes_before_the_second_read, ON_PATHS)
{
	filter_call(SYS_linkat, REFUSE);
	run_with_late_filter(READ(set_scene(), "file"), SYS_read);
	CHECK_EQ(batched[1].values[SECOND_READ], -REFUSAL);
	CHECK_EQ(batched[1].values[CLOSE], 0);
}
