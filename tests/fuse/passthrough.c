// SPDX-License-Identifier: MIT
/* The file system itself. The backing directory is the current one. */

#define FUSE_USE_VERSION 312

#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fuse3/fuse.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "quirks.h"

#define CACHE_SECONDS 60
#define BILLION 1000000000LL

#define MEET(name) quirks_meet(name, fuse_get_context()->pid)
/* The failure that a switch asks for, or else the call's result or negative errno. */
#define PASS(name, call) (MEET(name) ?: or_errno(call))

typedef struct fuse_file_info handle;

static int or_errno(long result)
{
	return result < 0 ? -errno : (int)result;
}

/* In UTF-8 this folds the letters of Latin-1 too, and some signs that no test uses. */
static bool is_alike(const char *one, const char *other, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		const bool has_case =
			isalpha((unsigned char)one[at]) || (at && one[at - 1] == '\xc3');

		if ((one[at] ^ other[at]) & (has_case ? ~('a' - 'A') : ~0))
			return false;
	}
	return true;
}

/* Spell the name as the directory does, if it has one like it. */
static void respell(const char *parent, char *name, size_t length)
{
	DIR *directory = opendir(parent);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (strlen(entry->d_name) == length && is_alike(entry->d_name, name, length))
			memcpy(name, entry->d_name, length);
	}
	if (directory)
		closedir(directory);
}

/* No call has more than two paths. */
static const char *fold(const char *path)
{
	static __thread char paths[2][PATH_MAX];
	static __thread int turn;
	char *folded = paths[turn ^= 1];

	snprintf(folded, PATH_MAX, ".%s", path);
	for (char *slash = folded; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		respell(folded, slash + 1, strcspn(slash + 1, "/"));
	}
	return folded;
}

static const char *backing(const char *path)
{
	return quirks.fold_case ? fold(path) : path[1] ? path + 1 : ".";
}

static void round_down(struct timespec *time)
{
	const long long total = time->tv_sec * BILLION + time->tv_nsec;
	const long long kept = total - total % quirks.time_step;

	*time = (struct timespec){ kept / BILLION, kept % BILLION };
}

static int on_getattr(const char *path, struct stat *status, handle *file)
{
	const int error =
		PASS("stat", file ? fstat((int)file->fh, status) : lstat(backing(path), status));

	if (!error && quirks.fixed_mode && S_ISREG(status->st_mode))
		status->st_mode = S_IFREG | quirks.mode;
	if (!error && quirks.time_step) {
		round_down(&status->st_mtim);
		round_down(&status->st_ctim);
	}
	if (!error && quirks.fixed_size && S_ISREG(status->st_mode))
		status->st_size = quirks.size;
	if (quirks.no_blocks)
		status->st_blocks = 0;
	return error;
}

static int on_readlink(const char *path, char *target, size_t size)
{
	const int length = PASS("readlink", readlink(backing(path), target, size - 1));

	if (length < 0)
		return length;
	target[length] = '\0';
	return 0;
}

static int on_mkdir(const char *path, mode_t mode)
{
	return PASS("mkdir", mkdir(backing(path), mode));
}

static int on_unlink(const char *path)
{
	return PASS("unlink", unlink(backing(path)));
}

static int on_rmdir(const char *path)
{
	return PASS("rmdir", rmdir(backing(path)));
}

static int on_symlink(const char *target, const char *path)
{
	return PASS("symlink", symlink(target, backing(path)));
}

static int on_rename(const char *from, const char *to, unsigned int flags)
{
	if (flags && quirks.no_rename_flags)
		return -EINVAL;
	return PASS("rename", renameat2(AT_FDCWD, backing(from), AT_FDCWD, backing(to), flags));
}

static int on_link(const char *from, const char *to)
{
	return PASS("link", link(backing(from), backing(to)));
}

static int on_chmod(const char *path, mode_t mode, handle *file)
{
	return PASS("chmod", file ? fchmod((int)file->fh, mode) : chmod(backing(path), mode));
}

static int on_chown(const char *path, uid_t user, gid_t group, handle *file)
{
	return PASS("chown",
		    file ? fchown((int)file->fh, user, group) : lchown(backing(path), user, group));
}

static int on_truncate(const char *path, off_t size, handle *file)
{
	return PASS("truncate",
		    file ? ftruncate((int)file->fh, size) : truncate(backing(path), size));
}

static int on_utimens(const char *path, const struct timespec times[2], handle *file)
{
	return PASS("utimens",
		    file ? futimens((int)file->fh, times)
			 : utimensat(AT_FDCWD, backing(path), times, AT_SYMLINK_NOFOLLOW));
}

static int keep(handle *file, int fd)
{
	file->fh = fd;
	return fd < 0 ? fd : 0;
}

static int on_create(const char *path, mode_t mode, handle *file)
{
	const int fd = PASS("open", open(backing(path), file->flags, mode));

	if (fd >= 0 && quirks.create_then_open && !(mode & S_IWUSR)) {
		close(fd);
		return -EACCES;
	}
	file->nonseekable = quirks.no_seek;
	return keep(file, fd);
}

static int on_open(const char *path, handle *file)
{
	if (quirks.needs_trunc && (file->flags & O_ACCMODE) != O_RDONLY && !(file->flags & O_TRUNC))
		return -EPERM;
	return on_create(path, S_IWUSR, file);
}

static int on_read(const char *, char *data, size_t size, off_t offset, handle *file)
{
	return PASS("read", pread((int)file->fh, data, size, offset));
}

static int on_write(const char *, const char *data, size_t size, off_t offset, handle *file)
{
	return PASS("write", pwrite((int)file->fh, data, size, offset));
}

static int on_fsync(const char *, int, handle *file)
{
	return PASS("fsync", fsync((int)file->fh));
}

static void append_byte(int fd)
{
	char path[sizeof("/proc/self/fd/2147483647")];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	const int writable = open(path, O_WRONLY | O_APPEND);

	if (write(writable, "+", 1) != 1 || close(writable))
		err(1, "%s", path);
}

static off_t on_lseek(const char *, off_t offset, int whence, handle *file)
{
	if (quirks.false_holes)
		return whence == SEEK_DATA ? -ENXIO : offset;

	const off_t found = lseek((int)file->fh, offset, whence),
		    answer = found < 0 ? -errno : found;

	/* Not where it finds data, so that a reader does come to the end. */
	if (quirks.grow && (whence == SEEK_HOLE ? !offset : found < 0))
		append_byte((int)file->fh);
	return answer;
}

static ssize_t on_copy_range(const char *, handle *from, off_t from_offset, const char *,
			     handle *to, off_t to_offset, size_t size, int)
{
	if (!quirks.no_seek)
		return -ENOSYS;
	return or_errno(
		copy_file_range((int)from->fh, &from_offset, (int)to->fh, &to_offset, size, 0));
}

static int on_flush(const char *, handle *file)
{
	if (quirks.stamp_on_close && (fcntl((int)file->fh, F_GETFL) & O_ACCMODE) != O_RDONLY)
		futimens((int)file->fh, NULL);
	return MEET("close");
}

static int on_release(const char *, handle *file)
{
	return or_errno(close((int)file->fh));
}

static int on_opendir(const char *path, handle *file)
{
	file->cache_readdir = file->keep_cache = quirks.cache;
	return keep(file, PASS("opendir", open(backing(path), O_RDONLY | O_DIRECTORY)));
}

/* Given no offsets, libfuse takes the whole listing at once, and its own offsets are stable. */
static int on_readdir(const char *, void *listing, fuse_fill_dir_t add, off_t offset, handle *file,
		      enum fuse_readdir_flags)
{
	const int fd = PASS("readdir", openat((int)file->fh, ".", O_RDONLY));

	if (fd < 0)
		return fd;

	DIR *directory = fdopendir(fd);
	const struct dirent *entry;

	if (!directory)
		err(1, "fdopendir");
	for (off_t next = 1; (entry = readdir(directory)); next++) {
		const struct stat status = {
			.st_ino = entry->d_ino,
			.st_mode = quirks.no_d_type ? 0 : DTTOIF(entry->d_type),
		};

		if (!quirks.shifting_offsets)
			add(listing, entry->d_name, &status, 0, 0);
		else if (next > offset && add(listing, entry->d_name, &status, next, 0))
			break;
	}
	return or_errno(closedir(directory));
}

static int on_fsyncdir(const char *, int, handle *file)
{
	return PASS("fsyncdir", fsync((int)file->fh));
}

static int on_statfs(const char *, struct statvfs *status)
{
	return PASS("statfs", statvfs(".", status));
}

static int on_getxattr(const char *path, const char *name, char *value, size_t size)
{
	return PASS("getxattr", lgetxattr(backing(path), name, value, size));
}

static int on_setxattr(const char *path, const char *name, const char *value, size_t size,
		       int flags)
{
	return PASS("setxattr", lsetxattr(backing(path), name, value, size, flags));
}

static int on_listxattr(const char *path, char *names, size_t size)
{
	return PASS("listxattr", llistxattr(backing(path), names, size));
}

static int on_removexattr(const char *path, const char *name)
{
	return PASS("removexattr", lremovexattr(backing(path), name));
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	connection->want &= ~(FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO);
	config->entry_timeout = config->attr_timeout = quirks.cache ? CACHE_SECONDS : 0;
	config->negative_timeout = 0;
	config->kernel_cache = quirks.cache;
	config->direct_io = !quirks.cache;
	config->use_ino = !quirks.own_inodes;
	config->hard_remove = config->nullpath_ok = 1;
	return NULL;
}

static const struct fuse_operations operations = {
	.init = on_init,
	.getattr = on_getattr,
	.readlink = on_readlink,
	.mkdir = on_mkdir,
	.unlink = on_unlink,
	.rmdir = on_rmdir,
	.symlink = on_symlink,
	.rename = on_rename,
	.link = on_link,
	.chmod = on_chmod,
	.chown = on_chown,
	.truncate = on_truncate,
	.utimens = on_utimens,
	.create = on_create,
	.open = on_open,
	.read = on_read,
	.write = on_write,
	.lseek = on_lseek,
	.copy_file_range = on_copy_range,
	.fsync = on_fsync,
	.flush = on_flush,
	.release = on_release,
	.opendir = on_opendir,
	.readdir = on_readdir,
	.fsyncdir = on_fsyncdir,
	.releasedir = on_release,
	.statfs = on_statfs,
	.getxattr = on_getxattr,
	.setxattr = on_setxattr,
	.listxattr = on_listxattr,
	.removexattr = on_removexattr,
};

int main(int argc, char **argv)
{
	char *options[] = { argv[0], "-oallow_other" };
	struct fuse_args arguments = FUSE_ARGS_INIT(2, options);
	int first = 1;

	while (first < argc && quirks_parse(argv[first]))
		first++;
	if (argc - first != 2)
		errx(2, "usage: [SWITCH]... BACKING MOUNTPOINT; see tests/fuse/quirks.h");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	umask(0);

	struct fuse *fuse = fuse_new(&arguments, &operations, sizeof(operations), NULL);

	if (!fuse || fuse_mount(fuse, argv[first + 1]))
		return 1;
	if (chdir(argv[first]))
		err(1, "%s", argv[first]);
	puts("mounted");
	fflush(stdout);
	if (!quirks.threads)
		return fuse_loop(fuse) != 0;

	struct fuse_loop_config *loop = fuse_loop_cfg_create();

	fuse_loop_cfg_set_max_threads(loop, quirks.threads);
	return fuse_loop_mt(fuse, loop) != 0;
}
