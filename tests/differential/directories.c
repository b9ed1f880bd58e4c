// SPDX-License-Identifier: MIT
/* Directories, and the names in them. */

#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "differential.h"

SCENARIO(names, .observe = observe_files)
{
	const long here = OK(openat, AT_FDCWD, ".", O_PATH);

	OK(mkdirat, here, "d", 0750);
	OK(mkdirat, here, "d/d", 0700);
	FAILS(ENOENT, mkdirat, here, "g/d", 0700);
	FAILS(ENOTEMPTY, unlinkat, here, "d", AT_REMOVEDIR);
	OK(unlinkat, here, "d/d", AT_REMOVEDIR);
	OK(mknodat, here, "f", S_IFREG | 0640, 0);
	OK(symlinkat, "f", here, "l");
	OK(linkat, here, "l", here, "g", AT_SYMLINK_FOLLOW);
	FAILS(EINVAL, linkat, here, "l", here, "x", NO_FLAGS);
	OK(renameat, here, "l", here, "g");
	OK(symlinkat, "a longer target", here, "l");
	FAILS(EBADF, symlinkat, "f", NO_FD, "x");
	OK(readlinkat, here, "l", &out, 4);
	FAILS(EFAULT, readlinkat, here, "l", NO_MEMORY, 4);
	OK(renameat, here, "g", here, "l");
	FAILS(ENOENT, renameat, here, "g", here, "l");
	OK(mknodat, here, "g", S_IFIFO | 0600, 0);
	FAILS(EINVAL, mknodat, here, "x", S_IFMT, 0);
	OK(renameat2, here, "f", here, "g", RENAME_EXCHANGE);
	FAILS(EEXIST, renameat2, here, "f", here, "g", RENAME_NOREPLACE);
	OK(unlinkat, here, "d", AT_REMOVEDIR);
	FAILS(ENOTDIR, unlinkat, here, "f", AT_REMOVEDIR);
}

static void observe_working_directory(void)
{
	char path[PATH_MAX] = "";

	SEE(getcwd(path, sizeof(path)) ? digest(path, strlen(path)) : 0);
}

SCENARIO(working_directory, .observe = observe_working_directory)
{
	const long top = OK(openat, AT_FDCWD, ".", O_RDONLY);

	MUST(mkdir("d", 0755));
	OK(chdir, "d");
	FAILS(ENOENT, chdir, "d");
	OK(getcwd, &out, sizeof(out));
	FAILS(ERANGE, getcwd, &out, 1);
	OK(fchdir, top);
	FAILS(EBADF, fchdir, NO_FD);
	OK(chroot, "/");
	FAILS(ENOENT, chroot, "g");
}

void list_directory_by(long nr)
{
	const int file = make_file();
	const long fd = OK(openat, AT_FDCWD, ".", O_RDONLY | O_DIRECTORY);
	char direct[sizeof(out)];

	STEP(EINVAL, nr, fd, &out, 1);
	STEP(ENOTDIR, nr, file, &out, sizeof(out));

	/* Inode numbers differ from play to play. Padding keeps the pattern. */
	const long size = STEP(VARYING_SUCCESS, nr, fd, &out, sizeof(out));

	memcpy(direct, &out, sizeof(direct));
	MUST(lseek(fd, 0, SEEK_SET));
	HOLDS(syscall(nr, fd, direct, sizeof(direct)) == size);
	HOLDS(!memcmp(direct, out.bytes, sizeof(direct)));
	STEP(SAME_SUCCESS, nr, fd, &out, sizeof(out));
}

SCENARIO(listing, .observe = NULL)
{
	list_directory_by(SYS_getdents64);
}

SCENARIO(watching, .observe = NULL)
{
	const long fd = OK(inotify_init1, IN_NONBLOCK);
	const long watch = OK(inotify_add_watch, fd, ".", IN_CREATE | IN_CLOSE_WRITE);

	FAILS(EINVAL, inotify_init1, NO_FLAGS);
	FAILS(ENOENT, inotify_add_watch, fd, "g", IN_CREATE);
	FAILS(EAGAIN, read, fd, &out, sizeof(out));
	OK(close, OK(openat, AT_FDCWD, "f", O_WRONLY | O_CREAT, 0600));
	OK(inotify_rm_watch, fd, watch);
	FAILS(EINVAL, inotify_rm_watch, fd, watch);
	OK(read, fd, &out, sizeof(out));
}
