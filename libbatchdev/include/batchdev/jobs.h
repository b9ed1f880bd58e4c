/* SPDX-License-Identifier: MIT */
/*
 * Common jobs, one call each: stat, read, write, link, rename, send, sample and more.
 *
 * A job takes its items in order, with the effects that a loop of plain calls would have.
 * An item's failure is a negative errno in its own result, and most jobs then go on.
 * Those that can overwrite (write, rename and copy) begin no item after one has failed,
 * unless the options have BATCHDEV_KEEP_GOING. Items that other threads have begun are
 * finished, and the rest have -ECANCELED. Either way, the job itself returns 0, or:
 *   -ECANCELED  abandoned through options; no descriptor or temporary file is left
 *   -EINVAL     unknown flags, or a NULL array or path; no item was tried
 *   -ENOMEM, or any other error of batchdev_run()
 *
 * Relative paths start at dir_fd, which may be AT_FDCWD. A call that a signal
 * interrupts is made again. Whatever the count, a job needs one descriptor and a few
 * MiB of memory. While the lower half of RLIMIT_NOFILE has room, it may hold up to
 * eight directories open too. After EMFILE it closes those, and waits while other jobs'
 * threads hold descriptors, until 5 s have passed in which none was closed.
 *
 * Where 16 or more neighbours share a directory, or 4 with the driver, stat, read and a plain
 * write look it up once for up to 1,024 of them, and stay with it if it is renamed meanwhile.
 *
 * With threads in the options, those figures are for each thread. Effects then keep
 * their order only among paths whose directory is spelt alike. Sends use one thread.
 * To stat, read and readlink, /proc/thread-self means the caller with any number of threads.
 */
#ifndef BATCHDEV_JOBS_H
#define BATCHDEV_JOBS_H

#include <batchdev/backend.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

BATCHDEV_BEGIN_DECLS

struct batchdev_stat {
	struct stat status; /* all zero if there is an error */
	int error;	    /* 0, or a negative errno */
	int reserved;
};

/* Fill stats[0] to stats[count - 1]. flags are those of fstatat(2): AT_SYMLINK_NOFOLLOW, ... */
int batchdev_stat_many(int dir_fd, const char *const *paths, size_t count, int flags,
		       struct batchdev_stat *stats, const struct batchdev_options *options);

/*
 * Given each item in order: size bytes at data, good until it returns, or NULL
 * and a negative errno as size. Non-zero ends the job, which returns that value.
 */
typedef int batchdev_receiver(void *context, size_t index, const void *data, ssize_t size);

#define BATCHDEV_ANY_SIZE SIZE_MAX

/*
 * Read each file until a read gives 0. One with more than max_size bytes is
 * -EFBIG. A file is held whole, so memory also grows with the largest. Automatic threads
 * read FIFOs and devices one after another, and a fixed number may read them at once.
 */
int batchdev_read_many(int dir_fd, const char *const *paths, size_t count, size_t max_size,
		       batchdev_receiver *receive, void *context,
		       const struct batchdev_options *options);

/* The target of each symbolic link, with no NUL after it. */
int batchdev_readlink_many(int dir_fd, const char *const *paths, size_t count,
			   batchdev_receiver *receive, void *context,
			   const struct batchdev_options *options);

struct batchdev_file {
	const char *path;
	const void *data;
	size_t size;
};

/*
 * Write a temporary file beside the path, named .tmp and 16 hex digits, and rename it into place.
 * That takes write permission on the directory, whose path may have up to 4,075 bytes. A symbolic
 * link is itself replaced, and other hard links keep the old contents. A directory is -EISDIR,
 * and a device, FIFO or socket -EINVAL. After an interrupted close the file is written again, and
 * after eight the item is -EIO.
 *
 * At no moment is the new file open to anyone that the old one was closed to, but the caller:
 *   mode and ACL  are handed on, with nothing from a default ACL. If the ACL can't be read, only
 *                 the owner's bits stay, and if it can't be set, those that allow no more than it
 *                 did. A refused chmod fails only if it leaves more open.
 *   group         is handed on if allowed. If not, group and others get only what both had.
 *   owner         is handed on if allowed. If not, group and others get no more than it had.
 *   attributes    are handed on if allowed, but an NFSv4 ACL not if the group changes.
 * Set-ID and sticky bits, capabilities and IMA or EVM signatures are dropped. A link whose target
 * the caller may not look at becomes a private file. With a dir_fd and no /proc, learning the ACL
 * takes a second descriptor and permission to read the old file.
 */
#define BATCHDEV_WRITE_ATOMIC (1U << 0)
/*
 * Flush each file, and then its directory, which must be readable. Up to 16 neighbours share that
 * flush, and all have its error though their data is in place. EINVAL from it is no error.
 */
#define BATCHDEV_WRITE_FSYNC (1U << 1)

/*
 * Create or replace each file. A new one gets mode, less the umask. If the job is abandoned, a
 * regular file that it has truncated is first written to its end.
 *
 * In this job and the next two, the results hold even if the job ends early:
 * an item that it did not finish has -ECANCELED.
 */
int batchdev_write_many(int dir_fd, const struct batchdev_file *files, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options);

int batchdev_unlink_many(int dir_fd, const char *const *paths, size_t count, int *errors,
			 const struct batchdev_options *options);

/* Send once to each socket, with no blocking or SIGPIPE. sent[i] may be less than size. */
int batchdev_send_many(const int *sockets, size_t count, const void *data, size_t size,
		       ssize_t *sent, const struct batchdev_options *options);

/* An item of a job that takes two paths, in the order of rename(2). */
struct batchdev_pair {
	const char *source, *destination;
};

/*
 * The next six jobs have a loop's outcome with any number of threads. link, symlink and
 * mkdir with no flags use several if every directory exists already, on one file system,
 * and no source is in a directory that gains a name. Then only which items meet a limit,
 * such as ENOSPC, may differ. The rest use one. An unfinished item has -ECANCELED.
 */

/* flags is 0 or AT_SYMLINK_FOLLOW. */
int batchdev_link_many(int source_dir_fd, int destination_dir_fd, const struct batchdev_pair *pairs,
		       size_t count, int flags, int *errors,
		       const struct batchdev_options *options);

/* Make each destination a symbolic link whose target is the source. */
int batchdev_symlink_many(int dir_fd, const struct batchdev_pair *pairs, size_t count, int *errors,
			  const struct batchdev_options *options);

/* flags are those of renameat2(2). */
int batchdev_rename_many(int source_dir_fd, int destination_dir_fd,
			 const struct batchdev_pair *pairs, size_t count, unsigned int flags,
			 int *errors, const struct batchdev_options *options);

struct batchdev_mode {
	const char *path;
	mode_t mode;
};

int batchdev_chmod_many(int dir_fd, const struct batchdev_mode *modes, size_t count, int *errors,
			const struct batchdev_options *options);

/* A struct timespec, which C99 lacks. nanoseconds may be UTIME_NOW or UTIME_OMIT. */
struct batchdev_time {
	int64_t seconds, nanoseconds;
};

struct batchdev_times {
	const char *path;
	struct batchdev_time times[2]; /* of access and of modification, as for utimensat(2) */
};

/* flags is 0 or AT_SYMLINK_NOFOLLOW. */
int batchdev_utime_many(int dir_fd, const struct batchdev_times *times, size_t count, int flags,
			int *errors, const struct batchdev_options *options);

/* Make missing parents too, with mode 0777 less the umask. */
#define BATCHDEV_MKDIR_PARENTS (1U << 0)
/* A directory that is there already, or a symbolic link to one, is no error. */
#define BATCHDEV_MKDIR_EXIST_OK (1U << 1)

int batchdev_mkdir_many(int dir_fd, const char *const *paths, size_t count, mode_t mode,
			unsigned int flags, int *errors, const struct batchdev_options *options);

/*
 * Files to be read again and again. Those whose paths keep their meaning stay open, if there are
 * at least 8: up to 4,096 of them, and only on descriptors below half of RLIMIT_NOFILE. The sampler
 * owns those until it is freed. The rest, and any of 4 KiB or more, are opened each time.
 *
 * They are stat, statm, status, cmdline, comm, cgroup, limits, schedstat, wchan, oom_score and
 * oom_score_adj, in /proc/PID/, /proc/self/ or task/TID/ below those. Each sample makes six calls
 * to notice a fork, mount, chroot, new namespace or Landlock ruleset, and then opens them anew.
 * None is held before Linux 5.8, or where /proc has hidepid or subset=pid. As with any open file,
 * a security module is not asked again whether it may be opened. Nor is hidepid noticed if it is
 * turned on from another mount namespace, or by fsconfig, and process 1 stays visible.
 */
struct batchdev_sampler;

/* The paths are copied, and need not exist yet. Free *sampler with batchdev_sampler_free(). */
int batchdev_sampler_new(struct batchdev_sampler **sampler, const char *const *paths, size_t count,
			 const struct batchdev_options *options);
void batchdev_sampler_free(struct batchdev_sampler *sampler);

/*
 * Add a copy of the path at the end, or remove the last one that is spelt so: -ENOENT if none is.
 * The others keep their order and stay open. -EBUSY during a sample.
 */
int batchdev_sampler_add(struct batchdev_sampler *sampler, const char *path);
int batchdev_sampler_remove(struct batchdev_sampler *sampler, const char *path);

/* Give what batchdev_read_many() would give now. -EBUSY while it is in another sample. */
int batchdev_sampler_sample(struct batchdev_sampler *sampler, batchdev_receiver *receive,
			    void *context, const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
