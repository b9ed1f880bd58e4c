// SPDX-License-Identifier: MIT
/*
 * Debian has no Python for musl, and compiling one takes minutes. Its own runs on musl when linked
 * with these: what it, and the modules that it loads, take from glibc alone.
 * Nothing of batchdev may use them, and in_use.py checks that.
 */

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000L

/* Defines the symbol under a name that neither the compiler nor a header has its own idea of. */
#define ADAPT(type, symbol, ...)                             \
	type adapted_##symbol(__VA_ARGS__) __asm__(#symbol); \
	type adapted_##symbol(__VA_ARGS__)

#define RETURN_FORMATTED(call)     \
	va_list list;              \
	va_start(list, format);    \
	const int length = (call); \
	va_end(list);              \
	return length

/* The fortified functions, whose last parameters are left out where they only serve the check. */

ADAPT(void *, __memcpy_chk, void *to, const void *from, size_t size)
{
	return memcpy(to, from, size);
}

ADAPT(void *, __memmove_chk, void *to, const void *from, size_t size)
{
	return memmove(to, from, size);
}

ADAPT(void *, __memset_chk, void *to, int byte, size_t size)
{
	return memset(to, byte, size);
}

ADAPT(void, __explicit_bzero_chk, void *to, size_t size)
{
	explicit_bzero(to, size);
}

ADAPT(char *, __strcpy_chk, char *to, const char *from)
{
	return memcpy(to, from, strlen(from) + 1);
}

ADAPT(char *, __strncat_chk, char *to, const char *from, size_t size)
{
	return strncat(to, from, size);
}

ADAPT(char *, __strcat_chk, char *to, const char *from)
{
	memcpy(to + strlen(to), from, strlen(from) + 1);
	return to;
}

ADAPT(char *, __realpath_chk, const char *path, char *resolved)
{
	return realpath(path, resolved);
}

ADAPT(long, __fdelt_chk, long fd)
{
	return fd / (8 * (long)sizeof(long));
}

ADAPT(int, __open64_2, const char *path, int flags)
{
	return open(path, flags);
}

ADAPT(int, __vfprintf_chk, FILE *file, int flag, const char *format, va_list list)
{
	return vfprintf(file, format, list);
}

ADAPT(int, __vsnprintf_chk, char *to, size_t size, int flag, size_t room, const char *format,
      va_list list)
{
	return vsnprintf(to, size, format, list);
}

ADAPT(int, __printf_chk, int flag, const char *format, ...)
{
	RETURN_FORMATTED(vprintf(format, list));
}

ADAPT(int, __fprintf_chk, FILE *file, int flag, const char *format, ...)
{
	RETURN_FORMATTED(vfprintf(file, format, list));
}

ADAPT(int, __sprintf_chk, char *to, int flag, size_t room, const char *format, ...)
{
	RETURN_FORMATTED(vsprintf(to, format, list));
}

ADAPT(int, __snprintf_chk, char *to, size_t size, int flag, size_t room, const char *format, ...)
{
	RETURN_FORMATTED(vsnprintf(to, size, format, list));
}

ADAPT(int, __syslog_chk, int priority, int flag, const char *format, ...)
{
	RETURN_FORMATTED(vfprintf(stderr, format, list));
}

/* Functions that musl lacks, or has under another name. */

ADAPT(void *, __sched_cpualloc, size_t count)
{
	return CPU_ALLOC(count);
}

ADAPT(void, __sched_cpufree, void *set)
{
	CPU_FREE(set);
}

/* glibc's headers ask for the size of a signal stack by numbers that musl doesn't know. */
ADAPT(long, __sysconf, int name)
{
	const long value = sysconf(name);

	return value < 0 ? 64 << 10 : value;
}

ADAPT(void, arc4random_buf, void *to, size_t size)
{
	if (getrandom(to, size, 0) < 0)
		abort();
}

ADAPT(int, close_range, unsigned int first, unsigned int last, int flags)
{
	return (int)syscall(SYS_close_range, first, last, flags);
}

ADAPT(int, fcntl64, int fd, int command, long argument)
{
	return fcntl(fd, command, argument);
}

ADAPT(ssize_t, preadv64v2, int fd, const struct iovec *parts, int count, off_t at, int flags)
{
	return syscall(SYS_preadv2, fd, parts, count, at, 0, flags);
}

ADAPT(ssize_t, pwritev64v2, int fd, const struct iovec *parts, int count, off_t at, int flags)
{
	return syscall(SYS_pwritev2, fd, parts, count, at, 0, flags);
}

/* OpenSSL names these for its asynchronous engines, which Python doesn't use. */
ADAPT(int, getcontext, void)
{
	return -1;
}

int makecontext(void) __attribute__((alias("getcontext")));
int setcontext(void) __attribute__((alias("getcontext")));

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

ADAPT(int, sem_clockwait, sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
	const long ns = deadline->tv_nsec + now(CLOCK_REALTIME) - now(clock);
	const struct timespec real = { deadline->tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND };

	return sem_timedwait(semaphore, &real);
}
