// SPDX-License-Identifier: MIT

#include "destination.h"

/* The kernel's own limit. */
#define MOST_LINKS 40
#define MOUNT_ROOT 0x2000 /* STATX_ATTR_MOUNT_ROOT */

/* Replace the last name in destination->path with that link's target. */
static int step(struct bd_copier *copier, struct bd_destination *destination)
{
	struct bd_file *file = &destination->file;
	const int length = BD_DO(copier, readlinkat, file->place.dir_fd,
				 (uintptr_t)destination->path, (uintptr_t)copier->value, PATH_MAX);

	if (length < 0)
		return length;

	const size_t kept = *copier->value == '/' ? 0 : bd_parent_length(destination->path);

	if (kept + length >= PATH_MAX)
		return -ENAMETOOLONG;
	*(char *)mempcpy(destination->path + kept, copier->value, length) = '\0';
	return bd_copier_stat(copier, file->place, &file->status, AT_SYMLINK_NOFOLLOW);
}

/* The kernel does the following, as it alone knows which links may be followed. */
static int find_target(struct bd_copier *copier, struct bd_destination *destination,
		       struct stat *target)
{
	const struct bd_place link = destination->file.place;
	const int error = bd_copier_stat(copier, link, target, 0);

	if (error != -ENOENT)
		return error;

	const int fd = bd_copier_open(copier, link, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY,
				      S_IRUSR | S_IWUSR);

	if (fd < 0)
		return fd;

	const int result = bd_copier_fstat(copier, fd, target);

	bd_close(fd);
	destination->is_new = !target->st_size;
	return result;
}

int bd_destination_follow(struct bd_copier *copier, struct bd_destination *destination)
{
	struct bd_file *file = &destination->file;
	const struct bd_place link = file->place;
	const mode_t *mode = &file->status.st_mode;
	struct stat target;
	int error = find_target(copier, destination, &target);

	if (error)
		return error;
	/* The kernel took this path, so it fits. */
	file->place.path = memcpy(destination->path, link.path, strlen(link.path) + 1);
	/* A link that is private stands for an open file, which would not see a rename. */
	for (int links = 0; !error && S_ISLNK(*mode) && (*mode & S_IRWXO) && links < MOST_LINKS;
	     links++)
		error = step(copier, destination);
	if (error && error != -ENOENT && error != -EACCES && error != -ENAMETOOLONG)
		return error;
	if (error || !bd_is_same(bd_identity_of(&target), &file->status)) {
		destination->is_behind_link = true;
		file->place = link;
		file->status = target;
	}
	return 0;
}

int bd_destination_check_access(struct bd_copier *copier, struct bd_place place)
{
	const uintptr_t path = (uintptr_t)place.path;
	int error = BD_DO(copier, faccessat2, place.dir_fd, path, W_OK, AT_EACCESS);

	/* Linux before 5.8, or a filter of that age. */
	if (error == -ENOSYS || error == -EPERM)
		error = BD_DO(copier, faccessat, place.dir_fd, path, W_OK);
	return error == -ENOSYS ? 0 : error;
}

bool bd_destination_is_mounted(struct bd_copier *copier, struct bd_place place)
{
	/* What we need of struct statx, which musl lacks. */
	struct {
		uint64_t unused, attributes, unused_end[30];
	} status = { 0 };

	return !BD_DO(copier, statx, place.dir_fd, (uintptr_t)place.path, AT_SYMLINK_NOFOLLOW, 0,
		      (uintptr_t)&status) &&
	       (status.attributes & MOUNT_ROOT);
}
