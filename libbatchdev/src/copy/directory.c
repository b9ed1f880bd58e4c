// SPDX-License-Identifier: MIT

#include "directory.h"

#include "file.h"
#include "replace/attributes.h"
#include "replace/replace.h"

int bd_list_directory(struct bd_copier *copier, int fd, struct bd_entries *entries, size_t enough)
{
	int result = 0;

	while (!result && entries->count < enough &&
	       (result = BD_DO(copier, getdents64, fd, (uintptr_t)copier->buffer, BD_COPY_BUFFER)) >
		       0)
		result = bd_entries_add(entries, copier->buffer, result);
	return result;
}

static int make(struct bd_copier *copier, struct bd_place place, mode_t mode)
{
	return BD_DO(copier, mkdirat, place.dir_fd, (uintptr_t)place.path, mode);
}

/* Make it writable, which shows whether chmod works, and note what new files get there. */
static int try_chmod(struct bd_copier *copier, struct bd_place place)
{
	struct bd_file made = { .fd = bd_copier_open(copier, place,
						     O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0) };

	if (made.fd < 0)
		return made.fd;

	int error = bd_learn_from_new(copier, &made, 0);

	if (!error)
		error = BD_DO(copier, fchmod, made.fd,
			      (made.status.st_mode & BD_MODE_BITS) | S_IRWXU);
	bd_close(made.fd);
	copier->can_chmod_directories = !error;
	return error;
}

static int make_with_last_mode(struct bd_copier *copier, struct bd_place from, struct bd_place to)
{
	struct bd_file source = { .fd = bd_copier_open(copier, from, O_RDONLY | O_DIRECTORY, 0),
				  .may_have_xattrs = true };
	const struct bd_rights rights = bd_rights_of_copy(&source, false);

	if (source.fd < 0)
		return source.fd;

	int error = bd_copier_fstat(copier, source.fd, &source.status);

	if (!error)
		error = bd_rights_load(copier, &rights);
	bd_close(source.fd);
	return error ? error : make(copier, to, bd_rights_first_mode(copier, &rights) | S_IRWXU);
}

int bd_make_directory(struct bd_copier *copier, struct bd_place from, struct bd_place to)
{
	if (copier->can_chmod_directories)
		return make(copier, to, S_IRWXU);

	int error = make(copier, to, S_IRUSR | S_IXUSR);

	if (error || !(error = try_chmod(copier, to)))
		return error;
	bd_remove_now(to, true);
	return bd_is_refusal(error) ? make_with_last_mode(copier, from, to) : error;
}

int bd_begin_directory(struct bd_copier *copier, struct bd_directory_copy *directory)
{
	struct bd_file *copy = &directory->copy;
	const struct bd_rights rights =
		bd_rights_of_copy(&directory->source, directory->keeps_owner);
	const bool is_private = !(copy->status.st_mode & (S_IRWXG | S_IRWXO));
	int error = 0;

	/* One that is private may be from a run that was cut short, and its group means nothing. */
	directory->group = directory->is_new || directory->keeps_owner || is_private
				   ? rights.group
				   : copy->status.st_gid;
	bd_xattrs_look(copier, &directory->source);
	bd_xattrs_look(copier, copy);
	if (directory->is_new && copy->may_have_xattrs)
		error = bd_xattr_remove(copier, copy, BD_DEFAULT_ACL_NAME);
	/* Each entry then sheds what it inherits. */
	if (bd_is_refusal(error))
		error = 0;
	/* A new directory that adds nothing of its own gives its files what the last one did. */
	if (!directory->is_new || copy->may_have_xattrs || (copy->status.st_mode & S_ISGID) ||
	    copier->new_files.inherit_acl || copier->new_files.group != copy->status.st_gid ||
	    copier->new_files.device != copy->status.st_dev)
		copier->new_files = (struct bd_new_files){ 0 };
	if (!error && !is_private) {
		error = bd_rights_load(copier, &rights);
		if (!error)
			error = bd_rights_shield(copier, &rights, copy);
	}
	/* An earlier copy may be read-only. If this fails, so will the entries, each by name. */
	if (!error && (~copy->status.st_mode & S_IRWXU) &&
	    !BD_DO(copier, fchmod, copy->fd, (copy->status.st_mode & BD_MODE_BITS) | S_IRWXU))
		copy->status.st_mode |= S_IRWXU;
	return error;
}

int bd_end_directory(struct bd_copier *copier, struct bd_directory_copy *directory)
{
	struct bd_rights rights = bd_rights_of_copy(&directory->source, directory->keeps_owner);
	int error = bd_rights_load(copier, &rights);

	rights.group = directory->group;
	if (!error)
		error = bd_rights_give(copier, &rights, &directory->copy);
	if (!error)
		error = bd_copy_times(copier, &directory->source.status,
				      (struct bd_place){ directory->copy.fd, NULL }, 0);
	return rights.late_error ? rights.late_error : error;
}
