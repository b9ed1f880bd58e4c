// SPDX-License-Identifier: MIT
/* The calls that x86-64 keeps for old programs, and that arm64 never had. */

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

#include "differential.h"

#if IS_X86_64

#define DAY 86400

SCENARIO(old_opening, .observe = observe_files)
{
	const long fd = OK(open, "f", O_RDWR | O_CREAT | O_EXCL, 0666);

	FAILS(EEXIST, open, "f", O_RDWR | O_CREAT | O_EXCL, 0666);
	FAILS(EFAULT, open, NO_MEMORY, O_RDONLY);
	OK(umask, 077);
	OK(creat, "g", 0666);
	FAILS(EISDIR, creat, ".", 0600);
	OK(dup2, fd, fd + 1);
	FAILS(EBADF, dup2, NO_FD, fd);
	OK(pipe, &out);
	FAILS(EFAULT, pipe, NO_MEMORY);
	OK(inotify_init);
}

SCENARIO(old_names, .observe = observe_files)
{
	OK(mkdir, "d", 0750);
	FAILS(EEXIST, mkdir, "d", 0750);
	OK(mkdir, "d/d", 0700);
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
	OK(rename, "l", "g");
	FAILS(EISDIR, rename, "f", "d");
}

SCENARIO(old_listing, .observe = NULL)
{
	list_directory_by(SYS_getdents);
}

SCENARIO(old_status, .observe = NULL)
{
	make_file();
	MUST(symlink("f", "l"));
	VARIES(stat, "l", &out);
	HOLDS(is_status_of("f"));
	FAILS(ENOENT, stat, "g", &out);
	VARIES(lstat, "l", &out);
	HOLDS(is_status_of("l"));
	FAILS(ENOTDIR, lstat, "f/x", &out);
	OK(access, "f", R_OK);
	FAILS(EACCES, access, "f", X_OK);
}

SCENARIO(old_attributes, .observe = observe_files)
{
	make_file();
	MUST(symlink("f", "l"));
	OK(chmod, "f", 0640);
	FAILS(ENOENT, chmod, "g", 0640);
	OK(chown, "f", 1, 2);
	FAILS(ENOENT, chown, "g", 1, 2);
	OK(lchown, "l", 4, 5);
	FAILS(EFAULT, lchown, NO_MEMORY, 4, 5);

	OK(utime, "f", (&(struct utimbuf){ 1, 100 }));
	HOLDS(modified() == 100);
	FAILS(ENOENT, utime, "d", NULL);
	OK(utimes, "f", ((struct timeval[]){ { 1, 0 }, { 200, 0 } }));
	HOLDS(modified() == 200);
	FAILS(EINVAL, utimes, "f", ((struct timeval[]){ { 1, -1 }, { 1, 0 } }));
	OK(futimesat, AT_FDCWD, "f", ((struct timeval[]){ { 1, 0 }, { 300, 0 } }));
	HOLDS(modified() == 300);
	FAILS(EFAULT, futimesat, AT_FDCWD, "f", NO_MEMORY);
}

SCENARIO(old_polling, .observe = observe_descriptors)
{
	const long ready = OK(eventfd, 3);
	const long idle = OK(eventfd, 0);
	struct pollfd fds[] = { { ready, POLLIN, 0 }, { idle, POLLIN, 0 }, { NO_FD, POLLIN, 0 } };
	unsigned long set = 1UL << ready | 1UL << idle;

	OK(poll, fds, 3, -1);
	SEE(digest(fds, sizeof(fds)));
	OK(poll, fds + 1, 1, 1);
	FAILS(EFAULT, poll, NO_MEMORY, 1, 0);
	OK(select, idle + 1, &set, NULL, NULL, NULL);
	HOLDS(set == 1UL << ready);
	FAILS(EINVAL, select, -1, NULL, NULL, NULL, NULL);

	const struct epoll_event wanted = { EPOLLIN, { .u64 = 0x1122334455667788 } };
	const long fd = OK(epoll_create, 1);

	FAILS(EINVAL, epoll_create, 0);
	OK(epoll_wait, fd, &out, 4, 1);
	OK(epoll_ctl, fd, EPOLL_CTL_ADD, ready, &wanted);
	OK(epoll_wait, fd, &out, 4, -1);
	FAILS(EINVAL, epoll_wait, fd, &out, 0, 0);
}

SCENARIO(old_signals, .observe = NULL)
{
	const long only_usr1 = 1L << (SIGUSR1 - 1);

	OK(rt_sigprocmask, SIG_BLOCK, &only_usr1, NULL, sizeof(only_usr1));
	MUST(raise(SIGUSR1));
	VARIES(read, OK(signalfd, -1, &only_usr1, sizeof(only_usr1)), &out, sizeof(out));
	HOLDS(out.ints[0] == SIGUSR1);
	FAILS(EBADF, signalfd, NO_FD, &only_usr1, sizeof(only_usr1));

	start_interrupting();
	FAILS(EINTR, pause);
	FAILS(EINTR, poll, NULL, 0, -1);
	stop_interrupting();
}

SCENARIO(old_process, .observe = NULL)
{
	OK(getpgrp);
	HOLDS(labs(VARIES(time, &out) - time(NULL)) < DAY);
	FAILS(EFAULT, time, NO_MEMORY);
	OK(alarm, DAY);
	HOLDS(VARIES(alarm, 0) > DAY / 2);
	OK(alarm, 0);
}

#endif
