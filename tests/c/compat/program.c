/* SPDX-License-Identifier: MIT */
/*
 * A program as sys_batch's users write them, in C89 that is also C++. It prints
 * the file named by its argument, twice.
 */
#include <linux/batch.h>

/* These would clash with the C library's. */
struct stat {
	long words[32];
};
struct timespec {
	long seconds, nanoseconds;
};
typedef char pid_t, off_t, uint32_t;

/* Like the C library's stat and open, with large files. */
#define read read_under_another_name

#define CURRENT_DIRECTORY (-100)

int main(int argc, char **argv)
{
	static struct syscall by_position = { __NR_close, 0, 0, 0, 1, { -1 } };
	char buffer[256];
	int to_close = 2;
	syscall_t calls[7];
	long rets[7];

	calls[0] = scall3(openat, -1, 0, 0, CURRENT_DIRECTORY, argv[argc - 1], 0);
	calls[1] = scall2(wdcpy, 0, 0, 0, &calls[3].arg[0], &rets[0]);
	calls[2] = scall2(wdcpy, 0, 0, 0, &calls[6].arg[0], &rets[0]);
	calls[3] = scall3(read, to_close, to_close, 0, -1, buffer, sizeof(buffer));
	calls[4] = scall2(wdcpy, 0, 0, 0, &calls[5].arg[2], &rets[3]);
	calls[5] = scall3(write, 0, 0, 0, 1, buffer, 0);
	calls[6] = by_position;

	if (batch(rets, calls, 7, 0, 0) < 0)
		return errno;
	if (batch(rets, calls, 7, 0, 0) != 6)
		return (int)-rets[0];
	return syscall(__NR_close, rets[0]) == -1 && errno == EBADF ? 0 : 1;
}
