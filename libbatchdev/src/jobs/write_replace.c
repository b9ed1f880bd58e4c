// SPDX-License-Identifier: MIT

#include "write_replace.h"

#include "replace/attributes.h"
#include "replace/replace.h"

#define MOST_INTERRUPTED_CLOSES 8

struct replacement {
	const struct batchdev_file *contents;
	mode_t mode;
	bool syncs;
	/* It has no model unless a regular file is there. */
	struct bd_rights rights;
};

static int make(struct bd_copier *copier, struct bd_place place, void *context)
{
	struct replacement *replacement = context;
	struct bd_file file = { .place = place };
	int error = replacement->rights.model
			    ? bd_create(copier, &replacement->rights, &file)
			    : (file.fd = bd_copier_open(copier, place, O_WRONLY | O_CREAT | O_EXCL,
							replacement->mode));

	if (error < 0)
		return error;
	error = bd_write_all(copier, file.fd, replacement->contents->data,
			     replacement->contents->size);
	if (!error && replacement->syncs)
		error = BD_DO(copier, fsync, file.fd);

	const int closed = bd_close_written(file.fd);

	if (error || closed)
		bd_remove_now(place, false);
	return error ? error : closed;
}

/* Returns why the path can't be replaced, or 0. */
static int look_at_old(struct bd_copier *copier, struct replacement *replacement,
		       struct bd_file *old)
{
	const int error = bd_copier_stat(copier, old->place, &old->status, 0);
	struct stat link;

	if (S_ISREG(old->status.st_mode)) {
		bd_xattrs_look(copier, old);
		replacement->rights = (struct bd_rights){ .model = old,
							  .owner = old->status.st_uid,
							  .group = old->status.st_gid };
		return bd_rights_load(copier, &replacement->rights);
	}
	if (error == -ENOENT)
		return 0;
	/* A link's target that is hidden from us may be private. */
	if (error && error != -ENOTDIR && error != -ELOOP && error != -ENAMETOOLONG)
		replacement->mode &= S_IRWXU;
	if (!bd_copier_stat(copier, old->place, &link, AT_SYMLINK_NOFOLLOW) &&
	    S_ISLNK(link.st_mode))
		return 0;
	return error ? error : S_ISDIR(old->status.st_mode) ? -EISDIR : -EINVAL;
}

int bd_write_atomically(struct bd_copier *copier, int dir_fd, const struct batchdev_file *file,
			mode_t mode, bool syncs)
{
	struct replacement replacement = { file, mode, .syncs = syncs };
	struct bd_file old = { BD_NO_FD, .place = { dir_fd, file->path } };
	const int refusal = look_at_old(copier, &replacement, &old);

	/* If close is interrupted, the data may not have arrived. */
	for (int tries = 0; !refusal && tries < MOST_INTERRUPTED_CLOSES; tries++) {
		const int error = bd_replace(copier, old.place, make, &replacement);

		if (error != -EINTR)
			return error;
	}
	return refusal ? refusal : -EIO;
}
