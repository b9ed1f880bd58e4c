// SPDX-License-Identifier: MIT
/* The effects that several areas look at. */

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "differential.h"

#define FIRST_FD 3
#define FD_COUNT 10

void observe_descriptors(void)
{
	struct pollfd fds[FD_COUNT];

	for (int i = 0; i < FD_COUNT; i++)
		fds[i] = (struct pollfd){ .fd = FIRST_FD + i, .events = POLLIN | POLLOUT };
	poll(fds, FD_COUNT, 0);
	SEE(digest(fds, sizeof(fds)));
	for (int i = 0; i < FD_COUNT; i++) {
		const int fd = fds[i].fd;
		int unread = -1;

		if (fds[i].revents & POLLNVAL)
			continue;
		ioctl(fd, FIONREAD, &unread);
		SEE(unread);
		SEE(fcntl(fd, F_GETFL) << 1 | fcntl(fd, F_GETFD));
	}
}

static void observe_file(const char *name)
{
	struct stat status = { 0 };
	char contents[64] = "";

	lstat(name, &status);

	const long facts[] = { status.st_mode, (long)status.st_nlink, status.st_uid, status.st_gid,
			       status.st_size };

	SEE(digest(facts, sizeof(facts)));
	if (S_ISREG(status.st_mode)) {
		const int fd = open(name, O_RDONLY);

		SEE(read(fd, contents, sizeof(contents)));
		SEE(digest(contents, sizeof(contents)));
		close(fd);
	}
}

void observe_files(void)
{
	observe_file("f");
	observe_file("g");
	observe_file("d");
	observe_file("l");
	observe_descriptors();
}

int make_file(void)
{
	const int fd = MUST(open("f", O_RDWR | O_CREAT, 0644));

	MUST(pwrite(fd, "0123456789", 10, 0));
	return fd;
}

bool is_status_of(const char *name)
{
	struct stat status;

	return !lstat(name, &status) && !memcmp(&status, &out, sizeof(status));
}

long modified(void)
{
	struct stat status;

	MUST(stat("f", &status));
	return status.st_mtime;
}
