// SPDX-License-Identifier: MIT

#include "links.h"

#include "replace/attributes.h"
#include "replace/replace.h"

struct link {
	const struct bd_entry *entry;
	/* These are not for a hard link. A symbolic one's target is in the copier's buffer. */
	struct bd_file source;
	struct bd_rights rights;
};

/* Returns if_same if the name is that of the very file that the source leads to. */
static int make_or_replace(struct bd_copier *copier, struct link *link, bd_maker *make, int if_same)
{
	const struct bd_entry *entry = link->entry;
	struct stat source, old;
	int error = make(copier, entry->to, link);

	if (error != -EEXIST)
		return error;
	error = bd_copier_stat(copier, entry->to, &old, AT_SYMLINK_NOFOLLOW);
	if (error || S_ISDIR(old.st_mode))
		return error ? error : -EISDIR;
	if (S_ISLNK(old.st_mode))
		return bd_replace(copier, entry->to, make, link);
	error = bd_copier_stat(copier, entry->from, &source, 0);
	if (error && error != -ENOENT && error != -ENOTDIR && error != -ELOOP && error != -EACCES)
		return error;
	if (!error && bd_is_same(bd_identity_of(&source), &old))
		return if_same;
	if (!S_ISREG(old.st_mode) && entry->overwrite != BD_ALWAYS_REPLACE)
		return -ENXIO;
	return bd_replace(copier, entry->to, make, link);
}

static int make_hard(struct bd_copier *copier, struct bd_place to, void *context)
{
	const struct bd_entry *entry = ((struct link *)context)->entry;

	return BD_DO(copier, linkat, entry->from.dir_fd, (uintptr_t)entry->from.path, to.dir_fd,
		     (uintptr_t)to.path, entry->follows ? AT_SYMLINK_FOLLOW : 0);
}

int bd_link_or_copy(struct bd_copier *copier, const struct bd_entry *entry)
{
	struct link link = { .entry = entry };
	const int error = make_or_replace(copier, &link, make_hard, 0);

	return error == -EMLINK || bd_is_irreplaceable(error) ? bd_copy_file(copier, entry) : error;
}

/* A symbolic link, or a special file. */
static int make_node(struct bd_copier *copier, struct bd_place to, void *context)
{
	struct link *link = context;
	const struct stat *source = &link->source.status;
	const bool is_special = !S_ISLNK(source->st_mode);
	struct bd_file file = { BD_NO_FD,
				to,
				{ .st_mode = S_IFLNK, .st_uid = BD_ANY_ID, .st_gid = BD_ANY_ID },
				is_special };
	int error =
		is_special
			? BD_DO(copier, mknodat, to.dir_fd, (uintptr_t)to.path,
				(source->st_mode & S_IFMT) | bd_acl_safe_mode(&copier->model_acl),
				source->st_rdev)
			: BD_DO(copier, symlinkat, (uintptr_t)copier->buffer, to.dir_fd,
				(uintptr_t)to.path);

	if (error)
		return error;
	if (link->entry->keeps_owner || is_special)
		error = bd_copier_stat(copier, to, &file.status, AT_SYMLINK_NOFOLLOW);
	if (!error)
		error = bd_rights_give(copier, &link->rights, &file);
	if (!error && is_special)
		bd_rights_finish(copier, &link->rights, &file);
	if (error) {
		bd_remove_now(to, false);
		return error;
	}
	error = bd_copy_times(copier, &link->source.status, to, AT_SYMLINK_NOFOLLOW);
	if (!link->rights.late_error)
		link->rights.late_error = error;
	return 0;
}

int bd_copy_symlink(struct bd_copier *copier, const struct bd_entry *entry)
{
	const struct bd_place from = entry->from;
	struct link link = { entry, .source = { BD_NO_FD, from, .may_have_xattrs = true } };
	int error = bd_copier_stat(copier, from, &link.source.status, AT_SYMLINK_NOFOLLOW);
	const int length = error ? error
				 : BD_DO(copier, readlinkat, from.dir_fd, (uintptr_t)from.path,
					 (uintptr_t)copier->buffer, BD_COPY_BUFFER - 1);

	if (length < 0)
		return length;
	copier->buffer[length] = '\0';
	link.rights = bd_rights_of_copy(&link.source, entry->keeps_owner);
	error = make_or_replace(copier, &link, make_node, -EINVAL);
	return error ? error : link.rights.late_error;
}

int bd_copy_special(struct bd_copier *copier, const struct bd_entry *entry,
		    const struct stat *status)
{
	struct link link = { entry, .source = { BD_NO_FD, entry->from, *status, true } };

	link.rights = bd_rights_of_copy(&link.source, entry->keeps_owner);

	int error = bd_rights_load(copier, &link.rights);

	if (!error)
		error = bd_replace(copier, entry->to, make_node, &link);
	return error ? error : link.rights.late_error;
}
