// SPDX-License-Identifier: MIT

#include "process.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

long now_ms(void)
{
	struct timespec now;

	MUST(clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(long milliseconds)
{
	usleep(milliseconds * 1000);
}

int wait_status(pid_t child)
{
	int status;

	MUST(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	return status;
}

void expect_success(pid_t child)
{
	CHECK_EQ(wait_status(child), 0);
}

void expect_death(pid_t child, int signal)
{
	CHECK_EQ(wait_status(child) & ~WCOREFLAG, signal);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, run, argument), 0);
	return thread;
}

void join_thread(pthread_t thread)
{
	CHECK_EQ(pthread_join(thread, NULL), 0);
}

char thread_state(pid_t tid)
{
	char path[64], text[128] = "";

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);

	const int file = open(path, O_RDONLY);

	if (file < 0)
		return 0;

	const char *name_end = read(file, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	close(file);
	return name_end ? name_end[2] : 0;
}

void handle_signal(int signal, void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	MUST(sigaction(signal, &action, NULL));
}

void pin_to_first_cpu(void)
{
	cpu_set_t cpus;
	int first = 0;

	MUST(sched_getaffinity(0, sizeof(cpus), &cpus));
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
}

void become_nobody(void)
{
	MUST(setresgid(NOBODY, NOBODY, NOBODY));
	MUST(setresuid(NOBODY, NOBODY, NOBODY));
}

void *shared_memory(size_t size)
{
	return MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

void mount_privately(const char *type)
{
	MUST(unshare(CLONE_NEWNS));
	MUST(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(mkdir(type, 0755));
	MUST(mount(type, type, type, 0, NULL));
}

bool file_exists(const char *path)
{
	struct stat status;

	return !lstat(path, &status);
}

static int open_or_fail(const char *path, int flags)
{
	const int file = open(path, flags);

	if (file < 0)
		FAIL("%s: %s", path, strerror(errno));
	return file;
}

void write_text(const char *path, const char *text)
{
	const int file = open_or_fail(path, O_WRONLY);

	CHECK_EQ(OR_ERRNO(write(file, text, strlen(text))), strlen(text));
	close(file);
}

const char *read_text(const char *path)
{
	static __thread char text[8192];
	const int file = open_or_fail(path, O_RDONLY);
	size_t length = 0;

	for (ssize_t got; (got = MUST(read(file, text + length, sizeof(text) - 1 - length)));)
		length += got;
	close(file);
	text[length] = 0;
	return text;
}

int count_occurrences(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}
