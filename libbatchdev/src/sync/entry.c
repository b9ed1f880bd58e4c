// SPDX-License-Identifier: MIT

#include "entry.h"

#include "copy/links.h"
#include "metadata.h"
#include "put.h"
#include "replace/attributes.h"
#include "times.h"

#define HALF_BUFFER (BD_COPY_BUFFER / 2)

/* Fills half of the buffer, unless the file ends. */
static int read_half(struct bd_copier *copier, int fd, const char *data)
{
	size_t size = 0;
	int got = 1;

	while (got > 0 && size < HALF_BUFFER) {
		got = BD_DO(copier, read, fd, (uintptr_t)data + size, HALF_BUFFER - size);
		size += got > 0 ? got : 0;
	}
	return got < 0 ? got : (int)size;
}

/* Given the sizes of what is in the two halves. */
static bool halves_agree(const struct bd_copier *copier, int first, int second)
{
	return first >= 0 && first == second &&
	       !memcmp(copier->buffer, copier->buffer + HALF_BUFFER, first);
}

/* What can't be read is taken to differ, and copying it then meets the error if it is real. */
static bool has_same_bytes(struct bd_copier *copier, const struct bd_sync_pair *pair)
{
	const int source = bd_copier_open(copier, pair->source.place, BD_SYNC_OPEN_FILE, 0);
	const int old =
		source < 0 ? source : bd_copier_open(copier, pair->old.place, BD_SYNC_OPEN_FILE, 0);
	bool is_same = old >= 0;

	for (int size = HALF_BUFFER; is_same && size == HALF_BUFFER;) {
		size = read_half(copier, source, copier->buffer);
		is_same = halves_agree(copier, size,
				       read_half(copier, old, copier->buffer + HALF_BUFFER));
	}
	bd_close(source);
	bd_close(old);
	return is_same;
}

static int read_link(struct bd_copier *copier, struct bd_place place, const char *target)
{
	return BD_DO(copier, readlinkat, place.dir_fd, (uintptr_t)place.path, (uintptr_t)target,
		     HALF_BUFFER);
}

static bool has_same_contents(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	struct bd_copier *copier = &worker->copier;
	const struct stat *source = &pair->source.status, *old = &pair->old.status;

	if ((source->st_mode ^ old->st_mode) & S_IFMT)
		return false;
	if (S_ISLNK(source->st_mode))
		return halves_agree(
			copier, read_link(copier, pair->source.place, copier->buffer),
			read_link(copier, pair->old.place, copier->buffer + HALF_BUFFER));
	if (!S_ISREG(source->st_mode))
		return source->st_rdev == old->st_rdev;
	return source->st_size == old->st_size &&
	       (bd_sync_has(worker, BATCHDEV_SYNC_CHECKSUM) ? has_same_bytes(copier, pair)
							    : bd_sync_has_time(worker, pair));
}

/* A writer may put the time back, so a copy that may be torn gets one that the source never had. */
static int mark_if_torn(struct bd_copier *copier, const struct bd_file *source, struct bd_place to)
{
	const struct stat *before = &source->status;
	struct stat after;

	if (bd_copier_stat(copier, source->place, &after, AT_SYMLINK_NOFOLLOW) ||
	    (bd_is_same_time(before->st_ctim, after.st_ctim) &&
	     bd_is_same_time(before->st_mtim, after.st_mtim)))
		return 0;
	if (before->st_mtim.tv_sec < after.st_mtim.tv_sec)
		after.st_mtim = before->st_mtim;
	after.st_mtim.tv_sec -= BD_COARSEST_STEP;
	return bd_copy_times(copier, &after, to, AT_SYMLINK_NOFOLLOW);
}

struct copying {
	struct bd_sync_worker *worker;
	const struct bd_file *source;
};

static int make_copy(struct bd_copier *copier, struct bd_place to, void *context)
{
	const struct copying *copying = context;
	const struct bd_file *source = copying->source;
	const struct bd_entry entry = { source->place, to, .keeps_owner = true,
					.overwrite = BD_ALWAYS_REPLACE };

	if (S_ISLNK(source->status.st_mode))
		return bd_copy_symlink(copier, &entry);
	if (!S_ISREG(source->status.st_mode))
		return bd_copy_special(copier, &entry, &source->status);
	bd_sync_await_next_step(copying->worker, &source->status);

	const int error = bd_copy_file(copier, &entry);

	return error ? error : mark_if_torn(copier, source, to);
}

static int copy(struct bd_sync_worker *worker, const struct bd_sync_pair *pair, int change)
{
	const int error =
		bd_sync_put(worker, pair, make_copy, &(struct copying){ worker, &pair->source });

	if (!error && S_ISREG(pair->source.status.st_mode))
		worker->counts.bytes += pair->source.status.st_size;
	return error ? error : change;
}

/* Open the old file if it is regular. False if it is not what it was, or can't be opened. */
static bool is_ready_for_update(struct bd_copier *copier, struct bd_file *old)
{
	const struct bd_identity identity = bd_identity_of(&old->status);
	struct stat status;

	if (!S_ISREG(old->status.st_mode))
		return true;

	const int fd = bd_copier_open(copier, old->place, BD_SYNC_OPEN_FILE, 0);

	if (fd < 0)
		return false;
	if (bd_copier_fstat(copier, fd, &status) || !bd_is_same(identity, &status) ||
	    status.st_nlink > 1) {
		bd_close(fd);
		return false;
	}
	old->fd = fd;
	return true;
}

/* Those are given only to contents that are known to be the source's. */
static bool grants_privileges(struct bd_copier *copier, const struct bd_file *source)
{
	return (source->status.st_mode & (S_ISUID | S_ISGID)) ||
	       (source->may_have_xattrs &&
		bd_xattr_get(copier, source, "security.capability", NULL) >= 0);
}

int bd_sync_entry(struct bd_sync_worker *worker, struct bd_sync_pair *pair, bool *is_replaced)
{
	struct bd_file *old = &pair->old;

	*is_replaced = !has_same_contents(worker, pair);
	if (*is_replaced)
		return copy(worker, pair, BATCHDEV_CHANGE_COPY);

	/* Another name may be in an older snapshot, and opening a special file has effects. */
	const bool is_untouchable = old->status.st_nlink > 1 ||
				    grants_privileges(&worker->copier, &pair->source) ||
				    !(S_ISREG(old->status.st_mode) || S_ISLNK(old->status.st_mode));
	int change = is_untouchable ? bd_sync_compare_untouched(worker, pair)
				    : bd_sync_compare_metadata(worker, pair);

	if (change <= 0 || (!is_untouchable && bd_sync_is_dry(worker)))
		return change;
	*is_replaced = is_untouchable || !is_ready_for_update(&worker->copier, old);
	if (*is_replaced)
		return copy(worker, pair, change);
	change = bd_sync_update_metadata(worker, pair);
	bd_close(old->fd);
	old->fd = BD_NO_FD;
	return change;
}
