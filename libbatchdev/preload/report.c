// SPDX-License-Identifier: MIT

#include "report.h"

#include <sys/mman.h>
#include <time.h>

#include "prefetch/launch.h"

/* Higher descriptors are not followed. */
#define DESCRIPTORS 1024
/* A claim waits for the prefetcher to close that one file, but for no more than about a second. */
#define CLAIM_NAP_NANOSECONDS 250000
#define CLAIM_NAPS 3000
/* An exit waits no longer than this for the fetches that are under way. */
#define EXIT_MILLISECONDS 100

/* An absolute path with no final slash, so that of the root is empty. */
struct path {
	bool is_known;
	uint16_t length;
	char text[BD_HINT_PATH];
};

static struct bd_hint_ring *ring;
/* Every way to a directory's descriptor is wrapped, so closing one needs no note. */
static struct path paths[DESCRIPTORS], directory;
static bool doubts_directory = true;
/* In a page that fork clears. */
static bool *is_command;

static struct path *path_of(int fd)
{
	if (fd != AT_FDCWD)
		return fd >= 0 && fd < DESCRIPTORS ? &paths[fd] : NULL;
	if (doubts_directory) {
		const int saved = errno;
		const long size = bd_syscall3(SYS_getcwd, (long)directory.text, BD_HINT_PATH, 0);

		directory.is_known = size > 0 && directory.text[0] == '/';
		directory.length = size > 2 ? size - 1 : 0;
		doubts_directory = false;
		errno = saved;
	}
	return &directory;
}

static bool join(struct path *joined, int dir_fd, const char *path)
{
	static const struct path root = { .is_known = true };
	const struct path *base = *path == '/' ? &root : path_of(dir_fd);

	if (!base || !base->is_known)
		return false;

	size_t length = base->length;

	memcpy(joined->text, base->text, length);
	/* That is how a walk goes back up. Elsewhere ".." may come after a link, so it stays. */
	if (!strcmp(path, "..") && length > 2 && memcmp(joined->text + length - 2, "..", 2) != 0) {
		while (length && joined->text[--length] != '/')
			continue;
		path = "";
	}
	for (size_t size; (size = strcspn(path += strspn(path, "/"), "/")); path += size) {
		if (size == 1 && *path == '.')
			continue;
		if (length + 1 + size >= BD_HINT_PATH)
			return false;
		joined->text[length++] = '/';
		memcpy(joined->text + length, path, size);
		length += size;
	}
	joined->length = length;
	return true;
}

static void send(enum bd_use use, const struct path *path)
{
	bd_hint_add(ring, use, path->length ? path->text : "/", path->length ?: 1);
}

void bd_report(enum bd_use use, int dir_fd, const char *path)
{
	struct path joined;

	if (ring && (use == BD_USE_LIST || !__atomic_load_n(&ring->rests, __ATOMIC_RELAXED)) &&
	    join(&joined, dir_fd, path))
		send(use, &joined);
}

void bd_report_parent(const char *path)
{
	struct path joined;

	if (!ring || !join(&joined, AT_FDCWD, path))
		return;
	while (joined.length && joined.text[--joined.length] != '/')
		continue;
	send(BD_USE_LIST, &joined);
}

void bd_note_path(int fd, int dir_fd, const char *path)
{
	struct path joined, *noted = ring ? path_of(fd) : NULL;

	if (!noted)
		return;
	noted->is_known = path && join(&joined, dir_fd, path);
	if (noted->is_known) {
		memcpy(noted->text, joined.text, joined.length);
		noted->text[noted->length = joined.length] = '\0';
	}
}

void bd_doubt_directory(void)
{
	doubts_directory = true;
}

static bool is_held(const uint32_t *claim, uint32_t holders)
{
	const uint32_t value = __atomic_load_n(claim, __ATOMIC_SEQ_CST);

	return value & holders && !(value & BD_CLAIM_STUCK);
}

static uint32_t *take(uint32_t *claim, uint32_t holders)
{
	const struct timespec nap = { .tv_nsec = CLAIM_NAP_NANOSECONDS };
	const int saved = errno;

	__atomic_fetch_add(claim, BD_CLAIM_COMMAND, __ATOMIC_SEQ_CST);
	for (int naps = 0; is_held(claim, holders); naps++) {
		if (naps == CLAIM_NAPS)
			__atomic_fetch_or(claim, BD_CLAIM_STUCK, __ATOMIC_SEQ_CST);
		bd_syscall6(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&nap, 0, 0, 0);
	}
	errno = saved;
	return claim;
}

/* Only the kernel can try an address safely. With no directory, it looks up no relative path. */
static bool is_readable(const char *path)
{
	const int saved = errno;
	struct stat status;
	const long result = bd_syscall6(SYS_newfstatat, -1, (long)path, (long)&status,
					AT_SYMLINK_NOFOLLOW, 0, 0);

	errno = saved;
	return result != -EFAULT && result != -ENAMETOOLONG;
}

uint32_t *bd_claim_for_unlink(const char *path)
{
	if (!ring || !path)
		return NULL;
	__atomic_fetch_add(&ring->unlinks, BD_CLAIM_COMMAND, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&ring->has_remote, __ATOMIC_SEQ_CST))
		return &ring->unlinks;
	bd_unclaim(&ring->unlinks);
	return is_readable(path) ? take(bd_claim_of(ring, path), BD_CLAIM_COMMAND - BD_CLAIM_REMOTE)
				 : NULL;
}

uint32_t *bd_claim_for_unmount(void)
{
	return ring ? take(&ring->mounts, BD_CLAIM_COMMAND - 1) : NULL;
}

uint32_t *bd_claim_for_lease(int fd)
{
	const struct path *path = ring && fd >= 0 ? path_of(fd) : NULL;

	if (ring)
		__atomic_store_n(&ring->takes_leases, 1, __ATOMIC_SEQ_CST);
	return path && path->is_known ? take(bd_claim_of(ring, path->text), BD_CLAIM_COMMAND - 1)
				      : NULL;
}

void bd_unclaim(uint32_t *claim)
{
	if (claim)
		__atomic_fetch_sub(claim, BD_CLAIM_COMMAND, __ATOMIC_SEQ_CST);
}

/* This clock needs no system call. */
static int64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* It spins, as a filter that the program has added may kill for a sleep. */
__attribute__((destructor)) void bd_report_exit(void)
{
	if (!is_command || !*is_command)
		return;
	__atomic_store_n(&ring->ends, 1, __ATOMIC_SEQ_CST);
	for (const int64_t end = milliseconds() + EXIT_MILLISECONDS;
	     is_held(&ring->mounts, BD_CLAIM_COMMAND - 1) && milliseconds() < end;)
		continue;
}

static void mark_as_command(void)
{
	bool *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED && !madvise(page, 1, MADV_WIPEONFORK))
		*(is_command = page) = true;
}

/* If the prefetcher has gone, its number may be another's, whose file must not be opened. */
static struct bd_hint_ring *map_ring(const char *path, uint64_t inode)
{
	struct stat status = { 0 };

	if (!bd_stat(path, &status) || status.st_ino != inode || status.st_size != sizeof(*ring))
		return NULL;

	const long fd = bd_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDWR | O_CLOEXEC);
	struct bd_hint_ring *mapped =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	bd_close(fd);
	return mapped != MAP_FAILED && mapped->magic == BD_RING_MAGIC ? mapped : NULL;
}

__attribute__((constructor)) static void attach(void)
{
	char *text = getenv(BD_RING_VARIABLE);
	const int saved = errno;

	/* A filter that a parent has added may kill for any of the calls below. */
	if (text && strtol(text, &text, 10) == bd_count_filters() && *text == ':') {
		const uint64_t inode = strtoull(text + 1, &text, 10);

		if (*text == ':' && (ring = map_ring(text + 1, inode))) {
			__atomic_store_n(&ring->has_programs, 1, __ATOMIC_RELAXED);
			path_of(AT_FDCWD);
			if (ring->command == (uint32_t)getpid())
				mark_as_command();
		}
	}
	errno = saved;
}

/* For a program with AddressSanitizer that bd_can_preload() does not see, as a script's
 * interpreter. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
