// SPDX-License-Identifier: MIT

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "fuse_mock.h"
#include "process.h"

#define MOST_SWITCHES 16

void fuse_mock_mount(const char *name, const char *const *switches)
{
	char self[PATH_MAX] = "", server[PATH_MAX], backing[PATH_MAX], line[16];
	const char *words[MOST_SWITCHES + 4] = { server };
	size_t count = 1;
	int ready[2];

	MUST(readlink("/proc/self/exe", self, sizeof(self) - 1));
	snprintf(server, sizeof(server), "%s/../tests/fuse_mock", dirname(self));
	snprintf(backing, sizeof(backing), "%s.backing", name);
	for (; *switches; switches++) {
		CHECK_LE(count, MOST_SWITCHES);
		words[count++] = *switches;
	}
	words[count++] = backing;
	words[count] = name;

	MUST(mkdir(name, 0755));
	MUST(mkdir(backing, 0755));
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(pipe2(ready, O_CLOEXEC));
	SPAWN(MUST(dup2(ready[1], STDOUT_FILENO)); MUST(execv(server, (char **)words)));
	close(ready[1]);
	CHECK_GE(read(ready[0], line, sizeof(line)), 1);
	close(ready[0]);
}
