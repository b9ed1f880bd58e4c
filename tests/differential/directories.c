// SPDX-License-Identifier: MIT
/* Directories, and the names in them. */

#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "differential.h"

SCENARIO(names, .observe = observe_files)
{
	const long here = OK(open, ".", O_PATH);

	OK(mkdir, "d", 0750);
	FAILS(EEXIST, mkdir, "d", 0750);
	OK(mkdirat, here, "d/d", 0700);
	FAILS(ENOENT, mkdirat, here, "g/d", 0700);
	FAILS(ENOTEMPTY, rmdir, "d");
	OK(rmdir, "d/d");
	OK(mknod, "f", S_IFREG | 0640, 0);
	FAILS(EEXIST, mknod, "f", S_IFIFO, 0);
	OK(link, "f", "g");
	FAILS(EPERM, link, "d", "l");
	OK(unlink, "g");
	FAILS(EISDIR, unlink, "d");
	OK(symlink, "f", "l");
	FAILS(EEXIST, symlink, "f", "l");
	OK(readlink, "l", &out, sizeof(out));
	FAILS(EINVAL, readlink, "f", &out, sizeof(out));
	OK(linkat, here, "l", here, "g", AT_SYMLINK_FOLLOW);
	FAILS(EINVAL, linkat, here, "l", here, "x", NO_FLAGS);
	OK(rename, "l", "g");
	FAILS(EISDIR, rename, "f", "d");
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
	char path[PAGE] = "";

	SEE(getcwd(path, sizeof(path)) ? digest(path, strlen(path)) : 0);
}

SCENARIO(working_directory, .observe = observe_working_directory)
{
	const long top = OK(open, ".", O_RDONLY);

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

SCENARIO(listing, .observe = NULL)
{
	const long calls[] = { SYS_getdents, SYS_getdents64 };
	const int file = make_file();

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		const long fd = OK(open, ".", O_RDONLY | O_DIRECTORY);
		char direct[sizeof(out)];

		STEP(EINVAL, calls[i], fd, &out, 1);
		STEP(ENOTDIR, calls[i], file, &out, sizeof(out));

		/* Inode numbers differ from play to play. Padding keeps the pattern. */
		const long size = STEP(VARYING_SUCCESS, calls[i], fd, &out, sizeof(out));

		memcpy(direct, &out, sizeof(direct));
		MUST(lseek(fd, 0, SEEK_SET));
		HOLDS(syscall(calls[i], fd, direct, sizeof(direct)) == size);
		HOLDS(!memcmp(direct, out.bytes, sizeof(direct)));
		STEP(SAME_SUCCESS, calls[i], fd, &out, sizeof(out));
	}
}

SCENARIO(watching, .observe = NULL)
{
	const long fd = OK(inotify_init1, IN_NONBLOCK);
	const long watch = OK(inotify_add_watch, fd, ".", IN_CREATE | IN_CLOSE_WRITE);

	FAILS(EINVAL, inotify_init1, NO_FLAGS);
	FAILS(ENOENT, inotify_add_watch, fd, "g", IN_CREATE);
	FAILS(EAGAIN, read, fd, &out, sizeof(out));
	OK(close, OK(creat, "f", 0600));
	OK(inotify_rm_watch, fd, watch);
	FAILS(EINVAL, inotify_rm_watch, fd, watch);
	OK(read, fd, &out, sizeof(out));
	OK(inotify_init);
}
