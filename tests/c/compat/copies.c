// SPDX-License-Identifier: MIT
/* The sys_batch interface: wdcpy. */

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "compat.h"

static void map_a_file(void)
{
	struct stat status;
	long rets[8];
	syscall_t calls[8] = {
		scall3(openat, -1, 0, 0, AT_FDCWD, "file", O_RDONLY),
		COPY(&calls[4].arg[0], &rets[0]),
		COPY(&calls[6].arg[4], &rets[0]),
		COPY(&calls[7].arg[0], &rets[0]),
		scall2(fstat, 2, 0, 0, -1, &status),
		COPY(&calls[6].arg[1], &status.st_size),
		scall6(mmap, 0, 0, 0, 0, 0, PROT_READ, MAP_PRIVATE, -1, 0),
		scall1(close, 0, 0, 0, -1),
	};

	MUST(close(MUST(creat("file", 0600))));
	write_text("file", "contents");
	poison(rets, 8);
	CHECK_EQ(RUN(rets, calls), 7);
	CHECK_RETS(rets + 1, UNTOUCHED, UNTOUCHED, UNTOUCHED, 0, UNTOUCHED);
	CHECK_GE(rets[6], 1);
	CHECK_STREQ((const char *)rets[6], "contents");
	CHECK_EQ(rets[7], 0);
	CHECK_EQ(calls[6].arg[1], strlen("contents"));
	CHECK_EQ(calls[7].arg[0], rets[0]);
	CHECK_EQ(OR_ERRNO(close(rets[0])), -EBADF);
}

CASE(results_and_memory_become_arguments, ON_BACKENDS)
{
	map_a_file();
}

CASE(a_batch_with_copies_takes_one_crossing, ON_PATHS | ONCE_IN_GUEST)
{
	map_a_file();
	CHECK_EQ(fdinfo_of_library().entries, 1);
	CHECK_EQ(fdinfo_of_library().calls, 4);
}

CASE(all_six_arguments_can_be_copied, ON_BACKENDS)
{
	const long page = getpagesize();
	const int fd = MUST(open("file", O_RDWR | O_CREAT, 0600));
	const long args[] = { (long)shared_memory(page), page, PROT_READ,
			      MAP_PRIVATE | MAP_FIXED,	 fd,   page };
	syscall_t calls[7];
	long rets[7];

	CHECK_EQ(pwrite(fd, "second page", 11, page), 11);
	for (int position = 0; position < 6; position++)
		calls[position] = COPY(&calls[6].arg[position], &args[position]);
	calls[6] = scall6(mmap, 0, 0, 0, -1, -1, -1, -1, -1, -1);
	CHECK_EQ(RUN(rets, calls), 6);
	CHECK_EQ(rets[6], args[0]);
	CHECK_STREQ((const char *)rets[6], "second page");
}

CASE(a_failure_is_copied_along_a_chain, ON_BACKENDS)
{
	const int fd = open_echo();
	long rets[6], first, second;
	syscall_t calls[6] = {
		scall1(close, 0, 0, 0, -1),
		COPY(&first, &rets[0]),
		COPY(&second, &first),
		COPY(&calls[5].arg[1], &second),
		COPY(&rets[1], &calls[5].arg[1]),
		ECHO(fd, 0, 0, 0, 0),
	};

	poison(rets, 6);
	CHECK_EQ(RUN(rets, calls), 5);
	CHECK_RETS(rets, -EBADF, -EBADF, UNTOUCHED, UNTOUCHED, UNTOUCHED, -EBADF);
	CHECK_EQ(second, -EBADF);
}

CASE(a_skipped_copy_leaves_what_the_last_run_left, ON_BACKENDS)
{
	static const long words[] = { 0, 42, 0, 43 }, expected[] = { 9, 42, 42, 43 };
	const int fd = open_echo();
	long rets[3];
	syscall_t calls[3] = { ECHO(fd, 0, 0, 1, 0), COPY(&calls[2].arg[1], &rets[0]),
			       ECHO(fd, 9, 0, 0, 0) };

	for (size_t run = 0; run < COUNT_OF(words); run++) {
		calls[0].arg[1] = words[run];
		CHECK_EQ(RUN(rets, calls), 2);
		CHECK_EQ(rets[2], expected[run]);
	}
}

CASE(the_same_calls_run_with_other_rets_and_counts, ON_BACKENDS)
{
	long rets[3], other_rets[3], copied;
	syscall_t calls[] = { scall0(getpid, 0, 0, 0), COPY(&copied, &rets[0]),
			      scall0(getppid, 0, 0, 0) };

	poison(rets, 3);
	CHECK_EQ(RUN(other_rets, calls), 2);
	CHECK_EQ(copied, UNTOUCHED);
	CHECK_EQ(batch(rets, calls, 2, 0, 0), 1);
	CHECK_EQ(copied, getpid());
	CHECK_EQ(rets[2], UNTOUCHED);
	CHECK_EQ(RUN(rets, calls), 2);
	CHECK_EQ(rets[2], getppid());
}

CASE(a_skipped_source_gives_what_rets_held, ON_BACKENDS)
{
	const int fd = open_echo();
	long rets[4];
	syscall_t calls[4] = { scall0(getpid, 0, 0, 1), scall0(getpid, 0, 0, 0),
			       COPY(&calls[3].arg[1], &rets[1]), ECHO(fd, 0, 0, 0, 0) };

	poison(rets, 4);
	CHECK_EQ(RUN(rets, calls), 3);
	CHECK_RETS(rets, getpid(), UNTOUCHED, UNTOUCHED, UNTOUCHED);
}

CASE(a_copy_overwrites_a_result_and_takes_no_jump, ON_BACKENDS)
{
	const long word = -5;
	long rets[3];
	syscall_t calls[3] = { scall0(getpid, 0, 0, 0), scall2(wdcpy, -1, -1, -1, &rets[0], &word),
			       scall2(wdcpy, -1, -1, -1, &rets[1], &rets[0]) };

	poison(rets, 3);
	CHECK_EQ(RUN(rets, calls), 2);
	CHECK_RETS(rets, word, word, UNTOUCHED);
}

CASE(a_copy_can_follow_a_pointer, ON_BACKENDS)
{
	const int fd = open_echo();
	const long word = 77;
	long rets[4];
	syscall_t calls[4] = { ECHO(fd, &word, 0, 0, 0), COPY(&calls[2].arg[1], &rets[0]),
			       COPY(&calls[3].arg[1], NULL), ECHO(fd, 0, 0, 0, 0) };

	CHECK_EQ(RUN(rets, calls), 3);
	CHECK_EQ(rets[3], word);
}

CASE(a_copy_can_change_a_number_and_its_jumps, ON_BACKENDS)
{
	const syscall_t other = scall0(getppid, 0, 0, -1);
	syscall_t calls[3] = { COPY(&calls[1], &other), scall0(getpid, 0, 0, 0),
			       scall0(getpid, 0, 0, 0) };
	long rets[3];

	poison(rets, 3);
	CHECK_EQ(RUN(rets, calls), 1);
	CHECK_RETS(rets, UNTOUCHED, getppid(), UNTOUCHED);
}

CASE(a_bad_address_ends_the_batch_and_keeps_its_results, ON_PATHS)
{
	long rets[3], word = 0;
	const syscall_t bad[] = { COPY(&word, 8), COPY(8, &word) };

	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		syscall_t calls[] = { scall0(getpid, 0, 0, 0), bad[i],
				      scall3(mkdirat, 0, 0, 0, AT_FDCWD, "made", 0700) };

		poison(rets, 3);
		CHECK_EQ(OR_ERRNO(RUN(rets, calls)), -EFAULT);
		CHECK_RETS(rets, getpid(), UNTOUCHED, UNTOUCHED);
		CHECK(!file_exists("made"));
	}
}
