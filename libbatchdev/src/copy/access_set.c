// SPDX-License-Identifier: MIT

#include "access_set.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/inode_set.h"

#define LOWER_CASE 0x20
#define LAST_ASCII 0x7f

/* In place of a device. An overlay shows one inode on two devices, so those are ignored. */
enum use {
	READ = 1,
	WRITTEN,
	READ_LIKE,
	WRITTEN_LIKE
};

bool bd_path_inside(const struct batchdev_pair *pair, char path[PATH_MAX])
{
	const char *name = pair->source + bd_parent_length(pair->source);

	return snprintf(path, PATH_MAX, "%s/%s", pair->destination, name) < PATH_MAX;
}

/* Names that a file system might take for one, by case or by normal form, share a number. */
static uint64_t number_of_name(ino_t directory, const char *name)
{
	uint64_t number = directory * BD_GOLDEN_RATIO;

	for (const unsigned char *next = (const unsigned char *)name; *next; next++) {
		if (*next > LAST_ASCII)
			return directory * BD_GOLDEN_RATIO;
		if (*next != '.')
			number = (number ^ (*next | LOWER_CASE)) * BD_GOLDEN_RATIO;
	}
	return number;
}

static uint64_t likeness_of(const char *path, const struct stat *status)
{
	return number_of_name(status->st_size, path + bd_parent_length(path)) | 1;
}

static bool finds_new_name(struct bd_copier *copier, struct bd_place place,
			   struct bd_access_set *access_set)
{
	char parent[PATH_MAX];
	struct stat status;

	if (!bd_parent_path(place.path, parent) ||
	    bd_copier_stat(copier, (struct bd_place){ place.dir_fd, parent }, &status, 0))
		return false;
	access_set->writes =
		number_of_name(status.st_ino, place.path + bd_parent_length(place.path));
	access_set->writes_like = 0;
	access_set->written_device = status.st_dev;
	return true;
}

/* Returns the type of what is there, S_IFREG for a new name too, or 0 if it is not known. */
static mode_t find_written(struct bd_copier *copier, struct bd_place place,
			   struct bd_access_set *access_set)
{
	struct stat status;
	int error = bd_copier_stat(copier, place, &status, AT_SYMLINK_NOFOLLOW);

	if (error == -ENOENT)
		return finds_new_name(copier, place, access_set) ? S_IFREG : 0;
	if (!error && S_ISLNK(status.st_mode))
		error = bd_copier_stat(copier, place, &status, 0);
	access_set->writes = status.st_ino;
	access_set->writes_like = likeness_of(place.path, &status);
	access_set->written_device = status.st_dev;
	return error ? 0 : status.st_mode & S_IFMT;
}

struct bd_access_set bd_access_set_of(struct bd_copier *copier, int dir_fd,
				      const struct batchdev_pair *pair)
{
	struct bd_access_set access_set = { 0 };
	char inside[PATH_MAX];
	struct stat status;

	if (bd_copier_stat(copier, (struct bd_place){ dir_fd, pair->source }, &status, 0) ||
	    !S_ISREG(status.st_mode))
		return access_set;
	access_set.reads = status.st_ino;
	access_set.reads_like = likeness_of(pair->source, &status);

	mode_t type =
		find_written(copier, (struct bd_place){ dir_fd, pair->destination }, &access_set);

	if (type == S_IFDIR && bd_path_inside(pair, inside))
		type = find_written(copier, (struct bd_place){ dir_fd, inside }, &access_set);
	access_set.is_known = type == S_IFREG;
	return access_set;
}

static bool joins(struct bd_inode_set *used, const struct bd_access_set *access_set)
{
	return access_set->is_known && !bd_inode_set_has(used, WRITTEN, access_set->reads) &&
	       !bd_inode_set_has(used, READ, access_set->writes) &&
	       !bd_inode_set_has(used, WRITTEN_LIKE, access_set->reads_like) &&
	       !bd_inode_set_has(used, READ_LIKE, access_set->writes_like) &&
	       bd_inode_set_add(used, READ_LIKE, access_set->reads_like) >= 0 &&
	       (!access_set->writes_like ||
		bd_inode_set_add(used, WRITTEN_LIKE, access_set->writes_like) >= 0) &&
	       bd_inode_set_add(used, WRITTEN, access_set->writes) > 0 &&
	       bd_inode_set_add(used, READ, access_set->reads) >= 0;
}

size_t bd_count_independent(const struct bd_access_set *access_sets, size_t count)
{
	struct bd_inode_set used = { 0 };
	size_t joined = 0;

	/* Writes through two mounts may meet in a name that is not there yet. */
	while (joined < count &&
	       access_sets[joined].written_device == access_sets->written_device &&
	       joins(&used, &access_sets[joined]))
		joined++;
	bd_inode_set_destroy(&used);
	return joined ? joined : 1;
}
