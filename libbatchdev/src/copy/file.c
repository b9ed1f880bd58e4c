// SPDX-License-Identifier: MIT

#include "file.h"

#include <sys/sysmacros.h>

#include "contents.h"
#include "destination.h"
#include "replace/attributes.h"
#include "replace/replace.h"

#define NULL_DEVICE makedev(1, 3)

struct copy {
	const struct bd_entry *entry;
	struct bd_file source;
	struct bd_rights rights;
	/* Writing in place would keep the owner, so a replacement that can't have it is no use. */
	bool needs_owner;
	/* If moving the contents failed, it would in place too, and there cost the old file. */
	bool has_begun, is_whole;
};

static int refusal_to_write(const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		return 0;
	return S_ISDIR(status->st_mode) ? -EISDIR : -ENXIO;
}

int bd_refusal_to_read(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == NULL_DEVICE
		       ? 0
		       : refusal_to_write(status);
}

bool bd_is_irreplaceable(int error)
{
	return bd_is_refusal(error) || error == -EROFS || error == -EBUSY || error == -EXDEV ||
	       error == -EEXIST || error == -ENOENT || error == -ENAMETOOLONG;
}

int bd_copy_times(struct bd_copier *copier, const struct stat *source, struct bd_place to,
		  int flags)
{
	const struct timespec times[] = { source->st_atim, source->st_mtim };

	return BD_DO(copier, utimensat, to.dir_fd, (uintptr_t)to.path, (uintptr_t)times, flags);
}

/* The name may have become a FIFO's since it was looked at, and that must not block. */
static int open_file(struct bd_copier *copier, struct bd_file *file, int flags,
		     int (*refusal_of)(const struct stat *status))
{
	file->fd = bd_copier_open(copier, file->place, flags | O_NOCTTY | O_NONBLOCK, 0);
	/* Someone has a lease on it, which is worth waiting for. */
	if (file->fd == -EAGAIN)
		file->fd = bd_copier_open(copier, file->place, flags | O_NOCTTY, 0);
	if (file->fd < 0)
		return file->fd;

	int error = bd_copier_fstat(copier, file->fd, &file->status);

	if (!error)
		error = refusal_of(&file->status);
	if (error)
		bd_close(file->fd);
	return error;
}

/*
 * Closes the file. The times go last: some file systems stamp it as it is closed, and a copy whose
 * process was killed must not look up to date.
 */
static int fill(struct bd_copier *copier, struct copy *copy, struct bd_file *file, int read_ahead,
		int flags)
{
	int error = bd_copy_contents(copier, &copy->source, file->fd, read_ahead);

	if (!error)
		bd_rights_finish(copier, &copy->rights, file);

	/* A network file system may tell only now that the data did not arrive. */
	const int closed = bd_close_written(file->fd);

	if (error || closed)
		return error ? error : closed == -EINTR ? -EIO : closed;
	error = bd_copy_times(copier, &copy->source.status, file->place, flags);
	if (!copy->rights.late_error)
		copy->rights.late_error = error;
	return copier->error ? -ECANCELED : 0;
}

static int make(struct bd_copier *copier, struct bd_place place, void *context)
{
	struct copy *copy = context;
	struct bd_file file = { .place = place };
	int error = bd_create(copier, &copy->rights, &file);

	if (error)
		return error;

	const bool lacks_owner = copy->needs_owner && file.status.st_uid != copy->rights.owner;

	/* Such a file is still filled, to show that the contents fit, if they can be read twice. */
	if (lacks_owner && BD_DO(copier, lseek, copy->source.fd, 0, SEEK_SET)) {
		bd_close(file.fd);
	} else {
		copy->has_begun = true;
		error = fill(copier, copy, &file, 0, AT_SYMLINK_NOFOLLOW);
		copy->is_whole = !error;
	}
	if (!error && lacks_owner)
		error = -EPERM;
	if (error)
		bd_remove_now(place, false);
	return error;
}

/* As cp does, and only once all that can fail beforehand has been tried. */
static int write_in_place(struct bd_copier *copier, struct copy *copy,
			  const struct bd_destination *destination)
{
	const bool follows = destination->is_behind_link;
	const int read_ahead = bd_read_ahead(copier, &copy->source);
	struct bd_file file = destination->file;
	int error = read_ahead < 0 ? read_ahead : bd_rights_shield(copier, &copy->rights, &file);
	const mode_t old_mode = destination->file.status.st_mode;
	const bool was_narrowed = file.status.st_mode != old_mode;

	if (!error)
		error = open_file(copier, &file, O_WRONLY | O_TRUNC | (follows ? 0 : O_NOFOLLOW),
				  refusal_to_write);
	/* The call is direct, as it must be made even if the job was abandoned. */
	if (error && was_narrowed)
		bd_syscall3(SYS_fchmodat, file.place.dir_fd, (long)file.place.path,
			    old_mode & BD_MODE_BITS);
	if (error)
		return error;
	copier->new_files = (struct bd_new_files){ 0 };
	copy->rights.old = NULL;
	copy->rights.late_error = 0;
	error = bd_rights_give(copier, &copy->rights, &file);
	if (error)
		bd_close(file.fd);
	return error ? error
		     : fill(copier, copy, &file, read_ahead, follows ? 0 : AT_SYMLINK_NOFOLLOW);
}

static int overwrite_regular(struct bd_copier *copier, struct copy *copy,
			     struct bd_destination *destination)
{
	struct bd_file *old = &destination->file;
	const bool is_linked = old->status.st_nlink > 1;
	const bool goes_through = copy->entry->overwrite == BD_THROUGH_LINKS;
	int error = goes_through ? bd_destination_check_access(copier, old->place) : 0;

	if (error)
		return error;
	bd_xattrs_look(copier, old);
	if (!destination->is_new && !copy->entry->keeps_owner) {
		copy->rights.old = old;
		copy->rights.owner = old->status.st_uid;
		copy->rights.group = old->status.st_gid;
		copy->needs_owner = !is_linked;
	}
	if (destination->is_behind_link || (is_linked && goes_through) ||
	    bd_destination_is_mounted(copier, old->place))
		return write_in_place(copier, copy, destination);
	error = bd_replace(copier, old->place, make, copy);
	if (is_linked || !bd_is_irreplaceable(error) ||
	    (copy->has_begun &&
	     (!copy->is_whole || BD_DO(copier, lseek, copy->source.fd, 0, SEEK_SET))))
		return error;
	return write_in_place(copier, copy, destination);
}

static int overwrite(struct bd_copier *copier, struct copy *copy,
		     struct bd_destination *destination)
{
	const struct bd_entry *entry = copy->entry;
	struct bd_file *old = &destination->file;
	int error = bd_copier_stat(copier, old->place, &old->status, AT_SYMLINK_NOFOLLOW);

	if (S_ISLNK(old->status.st_mode) && entry->overwrite == BD_THROUGH_LINKS)
		error = bd_destination_follow(copier, destination);
	if (error == -ENOENT && entry->overwrite == BD_ALWAYS_REPLACE)
		return bd_replace(copier, old->place, make, copy);
	if (error)
		return error;
	if (bd_is_same(bd_identity_of(&old->status), &copy->source.status))
		return -EINVAL;
	if (S_ISLNK(old->status.st_mode) ||
	    (entry->overwrite == BD_ALWAYS_REPLACE && !S_ISDIR(old->status.st_mode)))
		return bd_replace(copier, old->place, make, copy);
	error = refusal_to_write(&old->status);
	if (!error)
		error = overwrite_regular(copier, copy, destination);
	if (error && destination->is_new && !destination->is_behind_link)
		bd_remove_now(old->place, false);
	return error;
}

static int copy_open_file(struct bd_copier *copier, struct copy *copy)
{
	const struct bd_entry *entry = copy->entry;

	bd_xattrs_look(copier, &copy->source);
	copy->rights = bd_rights_of_copy(&copy->source, entry->keeps_owner);

	int error = bd_rights_load(copier, &copy->rights);

	if (!error)
		error = entry->overwrite == BD_ALWAYS_REPLACE ? -EEXIST
							      : make(copier, entry->to, copy);
	if (error == -EEXIST && !copy->has_begun) {
		struct bd_destination destination = { .file = { BD_NO_FD, .place = entry->to } };

		error = overwrite(copier, copy, &destination);
		copy->rights.old = NULL;
	}
	return error ? error : copy->rights.late_error;
}

int bd_copy_file(struct bd_copier *copier, const struct bd_entry *entry)
{
	struct copy copy = { entry, .source.place = entry->from };
	int error = open_file(copier, &copy.source, O_RDONLY | (entry->follows ? 0 : O_NOFOLLOW),
			      bd_refusal_to_read);

	if (error)
		return error;
	error = copy_open_file(copier, &copy);
	bd_close(copy.source.fd);
	return error;
}
