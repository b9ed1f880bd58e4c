// SPDX-License-Identifier: MIT

#include "write_replace.h"

#include <unistd.h>

#include "write_acl.h"

#define TEMPORARY_PREFIX ".tmp"
#define TEMPORARY_DIGITS 16

static struct bd_replacement *replacement_of(const struct bd_chunk *chunk, size_t row)
{
	return (struct bd_replacement *)chunk->room + row;
}

/* Its length does not depend on the file's own name, which may be the longest allowed. */
static void name_temporary(char name[PATH_MAX], const char *path, uint64_t number)
{
	const size_t length = bd_parent_length(path);

	if (length + sizeof(TEMPORARY_PREFIX) + TEMPORARY_DIGITS <= PATH_MAX) {
		name = stpcpy(mempcpy(name, path, length), TEMPORARY_PREFIX);
		for (int digit = 0; digit < TEMPORARY_DIGITS; digit++, number >>= 4)
			*name++ = "0123456789abcdef"[number & 15];
	}
	*name = '\0';
}

static struct batchdev_op stat_op(struct bd_place place, struct stat *status, int flags)
{
	*status = (struct stat){ 0 };
	return BD_CALL(newfstatat, place.dir_fd, (uintptr_t)place.path, (uintptr_t)status, flags);
}

static bool is_link(struct bd_chunk *chunk, size_t row)
{
	struct stat status;
	int64_t result;

	chunk->error = bd_lane_call(
		chunk->lane, stat_op(chunk->places[row], &status, AT_SYMLINK_NOFOLLOW), &result);
	return S_ISLNK(status.st_mode);
}

void bd_replace_prepare(struct bd_chunk *chunk, uint64_t salt)
{
	struct bd_lane *lane = chunk->lane;

	batchdev_clear(lane->batch);
	for (size_t row = 0; row < chunk->rows; row++) {
		struct bd_replacement *replacement = replacement_of(chunk, row);

		name_temporary(replacement->temporary, chunk->places[row].path,
			       salt + chunk->first + row);
		bd_lane_add(lane, stat_op(chunk->places[row], &replacement->old.status, 0));
	}
	chunk->error = bd_lane_run(lane);
	for (size_t row = 0; row < chunk->rows; row++)
		replacement_of(chunk, row)->old.error = (int)lane->batch->results[row].value;
	for (size_t row = 0; !chunk->error && row < chunk->rows; row++) {
		struct bd_replacement *replacement = replacement_of(chunk, row);

		replacement->is_link = !S_ISREG(replacement->old.status.st_mode) &&
				       replacement->old.error != -ENOENT && is_link(chunk, row);
	}
}

/* The usual case of bd_inherit(). The batch ends before the chmod is done if this is not it. */
static void add_inheritance(struct bd_lane *lane, struct bd_write_row *ops, const char *old_name,
			    const struct stat *old)
{
	struct batchdev_op list = BD_CALL(listxattr, (uintptr_t)old_name, 0, 0);
	struct batchdev_op give = BD_CALL(fchown, 0, old->st_uid, (gid_t)-1);

	list.skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST;
	if (!bd_mode_favours_owner(old->st_mode))
		list.skip[BATCHDEV_JUMP_ZERO] = BATCHDEV_SKIP_REST;
	give.flags |= BATCHDEV_OP_MAY_FAIL;
	bd_write_add(lane, list);
	bd_write_add_on_file(lane, ops, BD_CALL(fchown, 0, (uid_t)-1, old->st_gid));
	bd_write_add_on_file(lane, ops, BD_CALL(fremovexattr, 0, (uintptr_t)BD_ACL_NAME));
	ops->chmod =
		bd_write_add_on_file(lane, ops, BD_CALL(fchmod, 0, old->st_mode & BD_RWX_BITS));
	bd_write_add_on_file(lane, ops, give);
}

int bd_replace_add_open(struct bd_chunk *chunk, size_t row, struct bd_write_row *ops, mode_t mode)
{
	struct bd_replacement *replacement = replacement_of(chunk, row);
	const struct batchdev_stat *old = &replacement->old;
	const struct bd_place place = chunk->places[row];
	const struct bd_place temporary = { place.dir_fd, replacement->temporary };

	if (!*temporary.path)
		return -ENAMETOOLONG;
	if (S_ISREG(old->status.st_mode)) {
		bd_write_add_open(chunk->lane, ops, temporary, O_EXCL,
				  old->status.st_mode & S_IRWXU);
		add_inheritance(chunk->lane, ops,
				bd_full_name(replacement->full_name, place.dir_fd, place.path),
				&old->status);
		return 0;
	}
	if (old->error != -ENOENT && !replacement->is_link)
		return old->error ? old->error : S_ISDIR(old->status.st_mode) ? -EISDIR : -EINVAL;
	/* A link's target that is hidden from us may be private. */
	bd_write_add_open(chunk->lane, ops, temporary, O_EXCL,
			  old->error == -EACCES ? mode & S_IRWXU : mode);
	return 0;
}

void bd_replace_add_rename(struct bd_chunk *chunk, size_t row)
{
	const struct bd_place place = chunk->places[row];

	bd_write_add(chunk->lane, BD_CALL(renameat2, place.dir_fd,
					  (uintptr_t)replacement_of(chunk, row)->temporary,
					  place.dir_fd, (uintptr_t)place.path, 0));
}

int bd_replace_inherit(struct bd_chunk *chunk, size_t row, int fd)
{
	return bd_inherit(chunk, fd, chunk->places[row], &replacement_of(chunk, row)->old.status);
}

void bd_replace_discard(const struct bd_job *job, size_t index, uint64_t salt)
{
	char temporary[PATH_MAX];

	name_temporary(temporary, bd_path_at(&job->paths, index), salt + index);
	unlinkat(job->paths.dir_fd, temporary, 0);
}
