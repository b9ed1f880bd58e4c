// SPDX-License-Identifier: MIT

#include "fetch.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <time.h>

#include "leases.h"

#define DIRENTS_SIZE 32768
/* For a directory that the command may never list, for any one, and for all at once. */
#define GUESSED_LISTING ((size_t)128 << 10)
#define LONGEST_LISTING ((size_t)4 << 20)
#define ALL_LISTINGS ((size_t)8 << 20)
/* One call reads no more than the device's window, which is at least this as a rule. */
#define READAHEAD_STEP ((size_t)128 << 10)
#define DAY (24 * 60 * 60)

/* Not all are in older headers. */
#define FUSE_MAGIC 0x65735546
#define RELATIME_FLAG 4096
static const uint32_t remote_types[] = {
	NFS_SUPER_MAGIC,
	FUSE_MAGIC,
	V9FS_MAGIC,
	AFS_FS_MAGIC,
	0xff534d42 /* CIFS */,
	0xfe534d42 /* SMB2 */,
	0x00c36400 /* Ceph */,
	0x0bd00bd0 /* Lustre */
};

struct fetch {
	struct bd_fetcher *fetcher;
	struct bd_executor *executor;
	struct bd_task *task;
	/* Opened with O_PATH. */
	int handle;
	struct stat status;
	struct rusage usage;
};

/* Opens and closes are not watched, as a server may be asked about those however much is cached. */
static void start_watching(struct fetch *fetch)
{
	getrusage(RUSAGE_THREAD, &fetch->usage);
}

/* A disk's reads are counted, and a server's show as a sleep. */
static void stop_watching(struct fetch *fetch)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	fetch->task->has_waited |= usage.ru_inblock != fetch->usage.ru_inblock ||
				   usage.ru_nvcsw != fetch->usage.ru_nvcsw;
}

static int call(const struct fetch *fetch, struct batchdev_op op)
{
	return (int)bd_executor_call(fetch->executor, op, &(int){ 0 });
}

/* Its argument 0 is the result of the op this far back. */
static struct batchdev_op chained(struct batchdev_op op)
{
	op.references = 1;
	return op;
}

/* Open the last name of the path, unless it leads to another mount. A link is not followed. */
static int open_entry(struct fetch *fetch)
{
	static const struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
					     .resolve = RESOLVE_NO_XDEV };
	const char *path = fetch->task->path, *name = strrchr(path, '/') + 1;
	struct bd_executor *executor = fetch->executor;
	char parent[BD_HINT_PATH];

	*(char *)mempcpy(parent, path, name - path) = '\0';
	batchdev_clear(executor->batch);
	bd_executor_add(executor, BD_CALL(openat, AT_FDCWD, (uintptr_t)parent, O_PATH | O_CLOEXEC));
	bd_executor_add(executor, chained(BD_CALL(openat2, 1, (uintptr_t)name, (uintptr_t)&how,
						  sizeof(how))));
	bd_executor_add(executor, chained(BD_CALL(fstat, 1, (uintptr_t)&fetch->status)));
	bd_executor_add(executor, chained(BD_CALL(close, 3)));
	start_watching(fetch);
	bd_executor_run(executor);
	stop_watching(fetch);
	fetch->handle = (int)executor->batch->results[1].value;
	if (fetch->handle < 0 || executor->batch->results[2].value)
		return -ENOENT;
	fetch->task->type = IFTODT(fetch->status.st_mode);
	return 0;
}

/* 0 for one with nothing to fetch, such as /proc or autofs, where even a look may do something. */
static uint8_t describe_mount(const struct statfs *system)
{
	const uint32_t type = (uint32_t)system->f_type;
	uint8_t mount = BD_MOUNT_KNOWN;

	for (size_t i = 0; i < sizeof(remote_types) / sizeof(remote_types[0]); i++)
		mount |= type == remote_types[i] ? BD_MOUNT_REMOTE : 0;
	if (!system->f_blocks && !(mount & BD_MOUNT_REMOTE))
		return 0;
	if (system->f_flags & (ST_RDONLY | ST_NOATIME) || type == NFS_SUPER_MAGIC ||
	    type == FUSE_MAGIC)
		mount |= BD_MOUNT_NOATIME;
	return mount | (system->f_flags & RELATIME_FLAG ? BD_MOUNT_RELATIME : 0);
}

/* Open a directory by any way that leads to it, since the command has been that way. */
static int open_top(struct fetch *fetch)
{
	struct statfs system;

	bd_close(fetch->handle);
	fetch->handle = call(fetch, BD_CALL(openat, AT_FDCWD, (uintptr_t)fetch->task->path,
					    O_PATH | O_DIRECTORY | O_CLOEXEC));
	if (fetch->handle < 0 || call(fetch, BD_CALL(fstatfs, fetch->handle, (uintptr_t)&system)))
		return -ENOENT;
	fetch->task->mount = describe_mount(&system);
	return call(fetch, BD_CALL(fstat, fetch->handle, (uintptr_t)&fetch->status));
}

static int reopen(const struct fetch *fetch, int flags)
{
	char name[16];

	(void)snprintf(name, sizeof(name), "%d", fetch->handle);
	return call(fetch, BD_CALL(openat, fetch->fetcher->descriptors, (uintptr_t)name,
				   O_RDONLY | O_NONBLOCK | O_CLOEXEC | flags));
}

/* Only its owner may ask for O_NOATIME. Others rely on the mount's rule, with a margin. */
static bool listing_keeps_atime(const struct fetch *fetch)
{
	const struct stat *status = &fetch->status;

	return fetch->task->mount & BD_MOUNT_NOATIME ||
	       (fetch->task->mount & BD_MOUNT_RELATIME && status->st_atime > status->st_mtime &&
		status->st_atime > status->st_ctime && status->st_atime > time(NULL) - DAY + 60);
}

/* A server's client drops the status of what it has read, as the access time may have changed. */
static void close_read(struct fetch *fetch, int fd)
{
	if (fetch->task->mount & BD_MOUNT_REMOTE)
		call(fetch, BD_CALL(fstat, fd, (uintptr_t)&fetch->status));
	bd_close(fd);
}

static void list(struct fetch *fetch)
{
	struct bd_task *task = fetch->task;
	int fd = reopen(fetch, O_NOATIME), size = 0;
	_Alignas(struct bd_dirent) char dirents[DIRENTS_SIZE];

	if (fd == -EPERM && (task->is_certain || listing_keeps_atime(fetch)))
		fd = reopen(fetch, 0);
	if (fd < 0)
		return;
	task->was_fetched = true;
	start_watching(fetch);
	while (task->listing_bytes < (task->is_whole ? LONGEST_LISTING : GUESSED_LISTING) &&
	       __atomic_load_n(&fetch->fetcher->listing_bytes, __ATOMIC_RELAXED) < ALL_LISTINGS &&
	       (size = call(fetch, BD_CALL(getdents64, fd, (uintptr_t)dirents, sizeof(dirents)))) >
		       0 &&
	       !bd_entries_add(&task->entries, dirents, size)) {
		task->listing_bytes += size;
		__atomic_add_fetch(&fetch->fetcher->listing_bytes, size, __ATOMIC_RELAXED);
	}
	stop_watching(fetch);
	task->is_partial &= size || !task->listing_bytes;
	close_read(fetch, fd);
}

static void fetch_directory(struct fetch *fetch)
{
	struct bd_task *task = fetch->task;
	bool is_open = task->mount && !open_entry(fetch) && task->type == DT_DIR;

	if (!is_open && task->is_certain) {
		task->type = DT_DIR;
		is_open = !open_top(fetch);
	}
	task->is_partial = !task->is_certain;
	if (is_open && task->mount)
		list(fetch);
}

static void read_ahead(struct fetch *fetch)
{
	struct bd_task *task = fetch->task;
	int fd = reopen(fetch, O_NOATIME);
	const bool keeps_atime = fd >= 0 || task->mount & BD_MOUNT_NOATIME;
	char last;

	/* Unlike read, readahead sets no access time. */
	if (fd == -EPERM)
		fd = reopen(fetch, 0);
	if (fd < 0)
		return;
	task->bytes = bd_min(fetch->status.st_size, BD_FETCH_BYTES);
	batchdev_clear(fetch->executor->batch);
	for (size_t at = 0; at < task->bytes; at += READAHEAD_STEP)
		bd_executor_add(fetch->executor, BD_CALL(readahead, fd, at, READAHEAD_STEP));
	/* A read that is under way keeps the file open, so the claim must outlast it. */
	if (task->mount & BD_MOUNT_REMOTE && keeps_atime)
		bd_executor_add(fetch->executor,
				BD_CALL(pread64, fd, (uintptr_t)&last, 1, task->bytes - 1));
	start_watching(fetch);
	task->was_fetched = !bd_executor_run(fetch->executor);
	stop_watching(fetch);
	close_read(fetch, fd);
}

static void fetch_file(struct fetch *fetch)
{
	struct bd_task *task = fetch->task;

	if (open_entry(fetch))
		return;
	task->was_fetched =
		task->use == BD_USE_STAT || (task->type == DT_REG && !fetch->status.st_size);
	if (!task->was_fetched && task->type == DT_REG && !bd_may_be_leased(fetch->status.st_ino) &&
	    !__atomic_load_n(&fetch->fetcher->ring->takes_leases, __ATOMIC_SEQ_CST))
		read_ahead(fetch);
}

static void claim_and_fetch(struct bd_fetcher *fetcher, struct bd_executor *executor,
			    struct bd_task *task)
{
	struct fetch fetch = {
		.fetcher = fetcher, .executor = executor, .task = task, .handle = -1
	};
	uint32_t unshared = 0;
	uint32_t *claim = task->type == DT_DIR ? &unshared : bd_claim_of(fetcher->ring, task->path);
	/* Even O_PATH counts as open to NFS. */
	const uint32_t share = task->mount & BD_MOUNT_REMOTE ? BD_CLAIM_REMOTE : BD_CLAIM_LOCAL;

	if (share == BD_CLAIM_REMOTE && task->type != DT_DIR) {
		__atomic_store_n(&fetcher->ring->has_remote, 1, __ATOMIC_SEQ_CST);
		if (__atomic_load_n(&fetcher->ring->unlinks, __ATOMIC_SEQ_CST))
			return;
	}
	if (__atomic_fetch_add(claim, share, __ATOMIC_SEQ_CST) < BD_CLAIM_COMMAND)
		(task->use == BD_USE_LIST ? fetch_directory : fetch_file)(&fetch);
	bd_close(fetch.handle);
	__atomic_fetch_sub(claim, share, __ATOMIC_SEQ_CST);
}

void bd_fetch(struct bd_fetcher *fetcher, struct bd_executor *executor, struct bd_task *task)
{
	struct bd_hint_ring *ring = fetcher->ring;

	if (task->use == BD_USE_READ)
		bd_renew_leases();
	if (__atomic_fetch_add(&ring->mounts, BD_CLAIM_LOCAL, __ATOMIC_SEQ_CST) % BD_CLAIM_STUCK <
		    BD_CLAIM_COMMAND &&
	    !__atomic_load_n(&ring->ends, __ATOMIC_SEQ_CST))
		claim_and_fetch(fetcher, executor, task);
	__atomic_fetch_sub(&ring->mounts, BD_CLAIM_LOCAL, __ATOMIC_SEQ_CST);
	__atomic_fetch_and(&ring->mounts, ~BD_CLAIM_STUCK, __ATOMIC_SEQ_CST);
}

void bd_fetch_release(struct bd_fetcher *fetcher, struct bd_task *task)
{
	__atomic_sub_fetch(&fetcher->listing_bytes, task->listing_bytes, __ATOMIC_RELAXED);
	bd_entries_destroy(&task->entries);
}
