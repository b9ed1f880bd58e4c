// SPDX-License-Identifier: MIT

#include "replace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "attributes.h"
#include "base/clock.h"
#include "base/hash.h"

/* Its length does not depend on the file's own name, which may be the longest allowed. */
#define NAME_SIZE sizeof(".tmp0123456789abcdef")
#define PREFIX ".tmp"
#define CHECKSUM_KEY UINT64_C(0x6261746368646576)
#define MOST_NAMES 8

static uint32_t hash(uint64_t number)
{
	number *= BD_GOLDEN_RATIO;
	return (number ^ number >> 29) * BD_GOLDEN_RATIO >> 32;
}

static void spell(char name[NAME_SIZE], uint32_t number)
{
	(void)snprintf(name, NAME_SIZE, PREFIX "%08" PRIx32 "%08" PRIx32, number,
		       hash(number ^ CHECKSUM_KEY));
}

bool bd_is_temporary_name(const char *name)
{
	char ours[NAME_SIZE];

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	spell(ours, strtoull(name + strlen(PREFIX), NULL, 16) >> 32);
	return !strcmp(name, ours);
}

int bd_make_beside(struct bd_copier *copier, struct bd_place place, bd_maker *make, void *context,
		   char path[PATH_MAX])
{
	const size_t length = bd_parent_length(place.path);
	const struct bd_place temporary = { place.dir_fd, path };
	int error = -EEXIST;

	if (length + NAME_SIZE > PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(path, place.path, length);
	for (int tries = 0; error == -EEXIST && tries < MOST_NAMES; tries++) {
		spell(path + length,
		      hash(bd_clock_now() ^ (uintptr_t)copier << 16) + copier->temporary_names++);
		error = make(copier, temporary, context);
	}
	return error;
}

int bd_replace(struct bd_copier *copier, struct bd_place place, bd_maker *make, void *context)
{
	char path[PATH_MAX];
	int error = bd_make_beside(copier, place, make, context, path);

	if (error)
		return error;
	error = BD_DO(copier, renameat2, place.dir_fd, (uintptr_t)path, place.dir_fd,
		      (uintptr_t)place.path, 0);
	if (error)
		bd_remove_now((struct bd_place){ place.dir_fd, path }, false);
	return error;
}

/* What is known of new files holds while their directory is spelt the same. */
static void enter_parent(struct bd_copier *copier, const char *path)
{
	const size_t length = bd_min(bd_parent_length(path), sizeof(copier->parent));

	if (length == copier->parent_length && !memcmp(path, copier->parent, length))
		return;
	copier->new_files = (struct bd_new_files){ 0 };
	copier->parent_length = length;
	memcpy(copier->parent, path, length);
}

int bd_learn_from_new(struct bd_copier *copier, struct bd_file *file, mode_t mode)
{
	struct bd_new_files *new = &copier->new_files;
	int result = bd_copier_fstat(copier, file->fd, &file->status);

	file->may_have_xattrs = true;
	if (!result && !new->is_known) {
		result = bd_acl_read(copier, file, &copier->found_acl);
		new->inherit_acl = result || bd_acl_is_extended(&copier->found_acl);
	}
	if (result < 0)
		return result;
	new->is_known = true;
	new->device = file->status.st_dev;
	new->owner = file->status.st_uid;
	new->group = file->status.st_gid;
	new->asked = (file->status.st_mode & S_IFMT) | mode;
	new->got = file->status.st_mode;
	return 0;
}

static int create_with(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file,
		       mode_t mode)
{
	const struct bd_new_files *new = &copier->new_files;

	file->fd = bd_copier_open(copier, file->place, O_WRONLY | O_CREAT | O_EXCL, mode);
	if (file->fd < 0)
		return file->fd;
	file->status =
		(struct stat){ .st_mode = new->got, .st_uid = new->owner, .st_gid = new->group };

	const int error =
		new->asked == (S_IFREG | mode) ? 0 : bd_learn_from_new(copier, file, mode);

	file->may_have_xattrs = new->inherit_acl;
	rights->late_error = 0;
	return error ? error : bd_rights_give(copier, rights, file);
}

int bd_create(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file)
{
	enter_parent(copier, file->place.path);
	for (bool is_first = true;; is_first = false) {
		const mode_t mode = bd_rights_first_mode(copier, rights);
		const int error = create_with(copier, rights, file, mode);
		/* Without chmod it keeps the mode that it was made with, and we now know better. */
		const bool starts_again = is_first && copier->new_files.refuse_chmod &&
					  bd_rights_first_mode(copier, rights) != mode;

		if (file->fd < 0 || (!error && !starts_again))
			return error;
		bd_close(file->fd);
		bd_remove_now(file->place, false);
		if (error)
			return error;
	}
}

int bd_write_all(struct bd_copier *copier, int fd, const char *data, size_t size)
{
	while (size) {
		const int written =
			BD_DO(copier, write, fd, (uintptr_t)data, bd_min(size, BD_PIECE));

		/* A file that takes nothing would be asked for ever. */
		if (written <= 0)
			return written ? written : -EIO;
		data += written;
		size -= written;
	}
	return 0;
}
