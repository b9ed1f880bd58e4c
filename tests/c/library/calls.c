// SPDX-License-Identifier: MIT
/* Each typed helper makes the call that it is named for. */

#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "library.h"

static void run_without_failure(struct batchdev_batch *batch)
{
	CHECK_EQ(batchdev_run(batch, NULL), 0);
	for (int op = 0; op < batchdev_count(batch); op++) {
		if (batchdev_get_status(batch, op) != BATCHDEV_STATUS_OK)
			FAIL("op %d gave %lld", op, (long long)batchdev_get_result(batch, op));
	}
}

CASE(files, ON_BACKENDS)
{
	char whole[8] = "", part[8] = "";
	struct stat by_fd, by_path, direct;
	struct statx extended;
	BATCH(batch);
	const struct batchdev_arg fd = REF(batchdev_open(batch, "file", O_RDWR | O_CREAT, 0600));

	batchdev_write(batch, fd, "abcdefg", INT(7));
	batchdev_pwrite(batch, fd, "XY", INT(2), INT(2));
	batchdev_ftruncate(batch, fd, INT(6));
	batchdev_fsync(batch, fd);
	batchdev_lseek(batch, fd, INT(-5), SEEK_END);
	batchdev_read(batch, fd, whole, INT(7));
	batchdev_pread(batch, fd, part, INT(2), INT(3));
	batchdev_fstat(batch, fd, &by_fd);
	batchdev_fstatat(batch, INT(AT_FDCWD), "file", &by_path, 0);
	batchdev_statx(batch, fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended);
	batchdev_close(batch, fd);
	run_without_failure(batch);

	MUST(stat("file", &direct));
	CHECK_STREQ(whole, "bXYef");
	CHECK_STREQ(part, "Ye");
	CHECK_EQ(direct.st_mode, S_IFREG | 0600);
	CHECK_EQ(by_fd.st_size, direct.st_size);
	CHECK_EQ(by_path.st_ino, direct.st_ino);
	CHECK_EQ(extended.stx_ino, direct.st_ino);
}

CASE(directories, ON_BACKENDS)
{
	char target[16] = "";
	struct dirent64 entries[4], direct[4];
	BATCH(batch);

	batchdev_mkdirat(batch, INT(AT_FDCWD), "top", 0700);

	const struct batchdev_arg top = REF(batchdev_open(batch, "top", O_DIRECTORY, 0));

	batchdev_symlinkat(batch, "somewhere", top, "old");
	batchdev_renameat2(batch, top, "old", top, "new", RENAME_NOREPLACE);
	batchdev_readlinkat(batch, top, "new", target, INT(sizeof(target)));
	batchdev_mkdirat(batch, top, "gone", 0700);
	batchdev_faccessat(batch, top, "gone", X_OK);
	batchdev_unlinkat(batch, top, "gone", AT_REMOVEDIR);

	const int listed = batchdev_getdents64(batch, top, entries, INT(sizeof(entries)));

	batchdev_close(batch, top);
	run_without_failure(batch);

	CHECK_STREQ(target, "somewhere");
	CHECK_EQ(batchdev_get_result(batch, listed),
		 getdents64(MUST(open("top", O_DIRECTORY)), direct, sizeof(direct)));
	MUST(unlink("top/new"));
	MUST(rmdir("top"));
}

CASE(memory, ON_BACKENDS)
{
	const int fd = MUST(open("file", O_RDWR | O_CREAT, 0600));
	struct stat status;
	BATCH(batch);

	MUST(write(fd, "abc", 3));
	batchdev_fstat(batch, INT(fd), &status);

	const struct batchdev_arg size = REF(batchdev_load(batch, PTR(&status.st_size), 8));
	const int map = batchdev_mmap(batch, INT(0), size, PROT_READ, MAP_SHARED, INT(fd), INT(0));
	const int byte = batchdev_load(batch, REF(batchdev_add(batch, REF(map), INT(2))), 1);

	batchdev_madvise(batch, REF(map), size, MADV_WILLNEED);
	batchdev_munmap(batch, REF(map), size);
	run_without_failure(batch);

	CHECK_EQ(batchdev_get_result(batch, byte), 'c');
	CHECK_EQ(OR_ERRNO(syscall(SYS_msync, batchdev_get_result(batch, map), 1, MS_ASYNC)),
		 -ENOMEM);
}

CASE(sockets, ON_BACKENDS)
{
	const struct sockaddr_un named = { AF_UNIX, "socket" };
	const struct sockaddr *address = (const struct sockaddr *)&named;
	const int listener = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
	char received[8] = "";
	BATCH(batch);

	MUST(bind(listener, address, sizeof(named)));
	MUST(listen(listener, 1));

	const struct batchdev_arg client = REF(batchdev_socket(batch, AF_UNIX, SOCK_STREAM, 0));

	batchdev_connect(batch, client, address, sizeof(named));

	const int server = batchdev_accept4(batch, INT(listener), NULL, NULL, SOCK_CLOEXEC);

	batchdev_send(batch, client, "hello", INT(5), MSG_NOSIGNAL);
	batchdev_shutdown(batch, client, SHUT_WR);
	batchdev_recv(batch, REF(server), received, INT(7), MSG_WAITALL);
	run_without_failure(batch);

	CHECK_STREQ(received, "hello");
	CHECK_EQ(fcntl((int)batchdev_get_result(batch, server), F_GETFD), FD_CLOEXEC);
}
