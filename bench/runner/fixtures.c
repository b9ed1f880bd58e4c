// SPDX-License-Identifier: MIT

#include "fixtures.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

void tree_path(char path[PATH_SIZE], size_t file)
{
	snprintf(path, PATH_SIZE, "d%03u/f%02u", (unsigned int)(file / FILES_PER_DIRECTORY),
		 (unsigned int)(file % FILES_PER_DIRECTORY));
}

void make_tree(size_t files, size_t size)
{
	char *content = allocate(size + PATH_SIZE, 1);

	memset(content, '.', size);
	for (size_t file = 0; file < files; file++) {
		char *path = content;

		tree_path(path, file);
		if (file % FILES_PER_DIRECTORY == 0) {
			char *slash = strchr(path, '/');

			*slash = '\0';
			must(mkdir(path, 0777), path);
			*slash = '/';
		}

		const int fd = must(open(path, O_WRONLY | O_CREAT | O_EXCL, 0666), path);

		if (size && must(write(fd, content, size), path) != (long)size)
			errx(EXIT_FAILURE, "%s: short write", path);
		close(fd);
	}
	free(content);
}

void start_sleeper(char stat_path[PATH_SIZE])
{
	const pid_t parent = getpid();
	const pid_t child = must(fork(), "fork");

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (getppid() == parent)
			pause();
		_exit(EXIT_SUCCESS);
	}
	snprintf(stat_path, PATH_SIZE, "/proc/%d/stat", child);
	while (!strstr(read_text(stat_path), ") S "))
		sched_yield();
}
