// SPDX-License-Identifier: MIT
/* The ops that write one file. */

#include <fcntl.h>

#include "write_acl.h"
#include "writer.h"

static uint32_t add_step(struct writer *writer, struct batchdev_op op)
{
	if (!(op.flags & BATCHDEV_OP_MAY_FAIL))
		op.skip[BATCHDEV_JUMP_FAILED] = BATCHDEV_SKIP_REST;
	return bd_job_add(writer->batch, op);
}

/* Add an op whose first argument is the row's descriptor. */
static inline uint32_t add_on_file(struct writer *writer, const struct row *row,
				   struct batchdev_op op)
{
	op.references = row->open != NO_OP;
	op.args[0] = op.references ? writer->batch->count - row->open : (uint32_t)writer->fd;
	return add_step(writer, op);
}

static void add_open(struct writer *writer, struct row *row, struct bd_place place, int flags,
		     mode_t mode)
{
	row->open =
		bd_job_add(writer->batch,
			   BD_JOB_CALL(openat, place.dir_fd, (uintptr_t)place.path,
				       flags | O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, mode));
}

/* The usual case of bd_inherit(). The batch ends before the chmod is done if this is not it. */
static void add_inheritance(struct writer *writer, struct row *row, const char *old_name,
			    const struct stat *old)
{
	struct batchdev_op list = BD_JOB_CALL(listxattr, (uintptr_t)old_name, 0, 0);
	struct batchdev_op give = BD_JOB_CALL(fchown, 0, old->st_uid, (gid_t)-1);

	list.skip[BATCHDEV_JUMP_POSITIVE] = BATCHDEV_SKIP_REST;
	if (!bd_mode_favours_owner(old->st_mode))
		list.skip[BATCHDEV_JUMP_ZERO] = BATCHDEV_SKIP_REST;
	give.flags |= BATCHDEV_OP_MAY_FAIL;
	add_step(writer, list);
	add_on_file(writer, row, BD_JOB_CALL(fchown, 0, (uid_t)-1, old->st_gid));
	add_on_file(writer, row, BD_JOB_CALL(fremovexattr, 0, (uintptr_t)BD_ACL_NAME));
	row->chmod = add_on_file(writer, row, BD_JOB_CALL(fchmod, 0, old->st_mode & BD_RWX_BITS));
	add_on_file(writer, row, give);
}

/* Create the temporary file, or return why the path can't be replaced. */
static int add_temporary(struct writer *writer, size_t place)
{
	struct replacements *replacements = writer->replacements;
	const struct batchdev_stat *old = &replacements->old[place];
	const struct bd_place temporary = { writer->dir_fd, replacements->temporary[place] };
	struct row *row = &writer->rows[place];

	if (S_ISREG(old->status.st_mode)) {
		add_open(writer, row, temporary, O_EXCL, old->status.st_mode & S_IRWXU);
		add_inheritance(writer, row,
				bd_full_name(replacements->full_name[place], writer->dir_fd,
					     writer->files[writer->next + place].path),
				&old->status);
	} else if (old->error == -ENOENT || replacements->is_link[place]) {
		/* A target that is hidden from us may be private. */
		add_open(writer, row, temporary, O_EXCL,
			 old->error == -EACCES ? writer->mode & S_IRWXU : writer->mode);
	} else {
		return old->error ? old->error : S_ISDIR(old->status.st_mode) ? -EISDIR : -EINVAL;
	}
	return 0;
}

size_t bd_writer_add_row(struct writer *writer, size_t place)
{
	const struct batchdev_file *file = &writer->files[writer->next + place];
	const bool resumes = place == 0 && writer->started;
	const size_t written = resumes ? writer->written : 0, left = file->size - written;
	char *temporary = writer->replacements ? writer->replacements->temporary[place] : NULL;
	struct row *row = &writer->rows[place];

	*row = (struct row){ .open = NO_OP, .chmod = NO_OP, .write = NO_OP };
	if (temporary &&
	    !bd_parent_name_temporary(temporary, file->path, writer->salt + writer->next + place))
		row->refusal = -ENAMETOOLONG;
	else if (temporary && !resumes)
		row->refusal = add_temporary(writer, place);
	else if (!resumes)
		add_open(writer, row, writer->places[place], O_TRUNC, writer->mode);
	if (row->refusal)
		return 0;

	if (left) {
		row->write = add_on_file(writer, row,
					 BD_JOB_CALL(write, 0, (uintptr_t)file->data + written,
						     bd_job_min(left, BD_JOB_PIECE)));
		add_step(writer, (struct batchdev_op){ .nr = BATCHDEV_NR_SUB,
						       .references = 1,
						       .args = { 1, left } });
	}
	if (writer->syncs)
		add_on_file(writer, row, BD_JOB_CALL(fsync, 0));
	row->close = add_on_file(writer, row, (struct batchdev_op){ .nr = SYS_close });
	if (temporary)
		add_step(writer, BD_JOB_CALL(renameat2, writer->dir_fd, (uintptr_t)temporary,
					     writer->dir_fd, (uintptr_t)file->path, 0));
	row->end = writer->batch->count;
	if (!resumes)
		writer->batch->ops[row->open].skip[BATCHDEV_JUMP_FAILED] = row->end - row->open - 1;
	return left;
}
