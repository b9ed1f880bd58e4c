// SPDX-License-Identifier: MIT

#include "rights.h"

#include "attributes.h"

#define SET_ID_BITS (S_ISUID | S_ISGID)
#define CAPABILITY_NAME "security.capability"

/* Returns the error if the file must be given up. */
static int outlive(struct bd_rights *rights, int error)
{
	if (!rights->is_copy)
		return bd_is_refusal(error) ? 0 : error;
	if (!rights->late_error)
		rights->late_error = error;
	return 0;
}

int bd_rights_load(struct bd_copier *copier, const struct bd_rights *rights)
{
	struct bd_acl *acl = &copier->model_acl;
	const int state = bd_acl_read(copier, rights->model, acl);

	/* An ACL might deny anyone. But where nothing can be listed, few files have one. */
	if (state == BD_ACL_UNKNOWN && rights->is_copy)
		bd_acl_from_mode(acl, bd_acl_safe_mode(acl));
	else if (state > BD_ACL_KNOWN)
		bd_acl_from_mode(acl, rights->model->status.st_mode & S_IRWXU);
	return state < 0 ? state : 0;
}

/* The permissions for a file that has this owner and group. */
static struct bd_acl *plan(struct bd_copier *copier, const struct bd_rights *rights, uid_t owner,
			   gid_t group)
{
	const struct stat *model = &rights->model->status;
	struct bd_acl *acl = &copier->wanted_acl;

	bd_acl_assign(acl, &copier->model_acl);
	if (group != model->st_gid)
		bd_acl_narrow_for_new_group(acl);
	/* A directory's owner could open it at will, and its entries have their own rights. */
	if (owner != model->st_uid && !S_ISDIR(model->st_mode))
		bd_acl_narrow_for_new_owner(acl, model->st_uid);
	return acl;
}

mode_t bd_rights_first_mode(struct bd_copier *copier, const struct bd_rights *rights)
{
	const struct bd_new_files *new = &copier->new_files;
	const bool is_foreseen = new->is_known && !new->inherit_acl &&
				 (rights->group == BD_ANY_ID || rights->group == new->group);
	const mode_t mode =
		is_foreseen ? bd_acl_plain_mode(plan(copier, rights, new->owner, new->group))
			    : bd_acl_safe_mode(&copier->model_acl);

	/* Even the owner needs this to set attributes, and on some servers to open the file. */
	return new->refuse_chmod && !rights->model->may_have_xattrs ? mode : mode | S_IWUSR;
}

/* Which of the file's mode bits let in someone new. With has_other_acl, they may go to anyone. */
static mode_t excess_of(const struct bd_copier *copier, const struct bd_rights *rights,
			const struct bd_file *file, bool has_other_acl)
{
	const mode_t mode = file->status.st_mode;
	const mode_t guarded = !rights->is_copy ? 077 : S_ISDIR(mode) ? 055 : 044;

	return mode & guarded &
	       ~(has_other_acl ? bd_acl_safe_mode : bd_acl_plain_mode)(&copier->wanted_acl);
}

/* Returns 1 if the file has an ACL or may have one, 0 if not, or an error. */
static int find_acl(struct bd_copier *copier, const struct bd_file *file)
{
	const int state = bd_acl_read(copier, file, &copier->found_acl);

	return state < 0 ? state : state != BD_ACL_KNOWN || bd_acl_is_extended(&copier->found_acl);
}

static bool has_wanted_acl(const struct bd_copier *copier)
{
	return bd_acl_is_extended(&copier->wanted_acl) &&
	       bd_acl_equals(&copier->found_acl, &copier->wanted_acl);
}

/* Some file systems agree and change nothing, so a mode that must be narrowed is verified. */
static int set_mode(struct bd_copier *copier, struct bd_file *file, mode_t mode, bool verifies)
{
	const struct bd_place place = file->place;
	const bool is_open = file->fd != BD_NO_FD;

	if ((file->status.st_mode & BD_MODE_BITS) == mode)
		return 0;

	const int error =
		is_open ? BD_DO(copier, fchmod, file->fd, mode)
			: BD_DO(copier, fchmodat, place.dir_fd, (uintptr_t)place.path, mode);

	if (error)
		return error;
	file->status.st_mode = (file->status.st_mode & S_IFMT) | mode;
	if (!verifies)
		return 0;

	struct stat status;
	const int unseen = is_open ? bd_copier_fstat(copier, file->fd, &status)
				   : bd_copier_stat(copier, place, &status, 0);

	file->status.st_mode = unseen ? file->status.st_mode | BD_RWX_BITS : status.st_mode;
	return unseen;
}

int bd_rights_shield(struct bd_copier *copier, const struct bd_rights *rights, struct bd_file *file)
{
	const int has_acl = find_acl(copier, file);

	plan(copier, rights, file->status.st_uid, file->status.st_gid);
	if (has_acl < 0 || has_wanted_acl(copier))
		return has_acl < 0 ? has_acl : 0;

	const mode_t excess = excess_of(copier, rights, file, has_acl);
	/* Without its mask an ACL counts for nothing, not even where it denies. */
	const mode_t cleared = excess && has_acl ? S_IRWXG | S_IRWXO : excess;
	const int error =
		set_mode(copier, file, file->status.st_mode & BD_MODE_BITS & ~cleared, true);

	return error ? error : excess_of(copier, rights, file, has_acl) ? -EPERM : 0;
}

static bool has_models_ids(const struct bd_rights *rights, const struct stat *status)
{
	const struct stat *model = &rights->model->status;

	return status->st_gid == model->st_gid &&
	       (status->st_uid == model->st_uid || S_ISDIR(model->st_mode));
}

/* The bits beyond rwx that it may have, before its contents are written or after. */
static mode_t special_bits(const struct bd_rights *rights, const struct stat *status, bool is_full)
{
	const mode_t kept = is_full && has_models_ids(rights, status) ? SET_ID_BITS : 0;

	return rights->is_copy ? rights->model->status.st_mode & (kept | S_ISVTX) : 0;
}

/*
 * Give the file the ACL that is wanted or, if it won't take that, want one that it can have.
 * Returns 1 if it is left with some other ACL, 0 if not, or an error.
 */
static int set_acl(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file)
{
	struct bd_acl *wanted = &copier->wanted_acl;
	const int has_acl = find_acl(copier, file);
	int error = 0;

	if (has_acl < 0 || has_wanted_acl(copier))
		return has_acl < 0 ? has_acl : 0;
	if (bd_acl_is_extended(wanted)) {
		error = bd_xattr_set(copier, file, BD_ACL_NAME, &wanted->value, wanted->size);
		if (!error) {
			file->may_have_xattrs = true;
			file->status.st_mode &= ~BD_RWX_BITS;
			file->status.st_mode |= bd_acl_mode(wanted);
			return 0;
		}
		bd_acl_from_mode(wanted, bd_acl_plain_mode(wanted));
		if (!bd_is_refusal(error) && outlive(rights, error))
			return error;
	}
	error = has_acl ? bd_xattr_remove(copier, file, BD_ACL_NAME) : 0;
	if (!error)
		return 0;
	if ((!bd_is_refusal(error) || bd_acl_mode(wanted) != bd_acl_safe_mode(wanted)) &&
	    outlive(rights, error))
		return error;
	bd_acl_from_mode(wanted, bd_acl_safe_mode(wanted));
	return 1;
}

static int set_permissions(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file)
{
	const struct stat *status = &file->status;
	const struct bd_acl *wanted = plan(copier, rights, status->st_uid, status->st_gid);
	const int has_other_acl = set_acl(copier, rights, file);

	if (has_other_acl < 0)
		return has_other_acl;

	const bool is_too_open =
		!bd_acl_is_extended(wanted) && excess_of(copier, rights, file, has_other_acl);
	const mode_t special = special_bits(rights, status, S_ISDIR(status->st_mode));
	const int error = set_mode(copier, file, bd_acl_mode(wanted) | special, is_too_open);

	if (is_too_open && excess_of(copier, rights, file, has_other_acl))
		return error ? error : -EPERM;
	copier->new_files.refuse_chmod |= bd_is_refusal(error);
	return outlive(rights, error);
}

int bd_permissions_differ(struct bd_copier *copier, const struct bd_rights *rights,
			  const struct bd_file *file)
{
	const struct stat *status = &file->status;
	const int error = bd_rights_load(copier, rights);
	const int has_acl = error ? error : find_acl(copier, file);

	if (has_acl < 0)
		return has_acl;

	struct bd_acl *wanted = plan(copier, rights, status->st_uid, status->st_gid);

	if (!has_acl && bd_acl_is_extended(wanted) &&
	    bd_is_refusal(bd_xattr_get(copier, file, BD_ACL_NAME, NULL)))
		bd_acl_from_mode(wanted, bd_acl_plain_mode(wanted));
	return !bd_acl_equals(&copier->found_acl, wanted) ||
	       (status->st_mode & BD_MODE_BITS & ~BD_RWX_BITS) !=
		       special_bits(rights, status, true);
}

static bool is_access_list(const char *name)
{
	return !strncmp(name, "system.", strlen("system."));
}

static bool is_handed_on(const struct bd_rights *rights, const struct bd_file *from,
			 const struct bd_file *to, const char *name)
{
	const bool is_model = from == rights->model;

	if (!strcmp(name, BD_ACL_NAME) || !strcmp(name, CAPABILITY_NAME))
		return false;
	/* We can't narrow other kinds of ACL, such as NFSv4's. */
	if (is_access_list(name))
		return is_model && (to->status.st_gid == from->status.st_gid ||
				    !strcmp(name, BD_DEFAULT_ACL_NAME));
	/* These two vouch for the contents. */
	return (is_model && rights->is_copy) ||
	       (strcmp(name, "security.ima") != 0 && strcmp(name, "security.evm") != 0);
}

static int copy_attributes(struct bd_copier *copier, struct bd_rights *rights,
			   const struct bd_file *from, const struct bd_file *to)
{
	const int size = from ? bd_xattrs_list(copier, from) : 0;
	int error = size < 0 ? outlive(rights, size) : 0;

	/* An ACL goes last, as it may take away the right to set the others. */
	for (int last = 0; last <= 1; last++) {
		for (int at = 0; !error && at < size; at += (int)strlen(copier->names + at) + 1) {
			const char *name = copier->names + at;

			if (is_access_list(name) == last && is_handed_on(rights, from, to, name))
				error = outlive(rights, bd_xattr_copy(copier, from, to, name));
		}
	}
	return error;
}

static bool needs_models_group(struct bd_copier *copier, const struct bd_rights *rights,
			       const struct bd_file *file)
{
	const struct stat *model = &rights->model->status;
	const bool can_be_set_id = S_ISDIR(model->st_mode) || file->status.st_uid == model->st_uid;

	return rights->group == BD_ANY_ID && file->status.st_gid != model->st_gid &&
	       (((model->st_mode & SET_ID_BITS) && can_be_set_id) ||
		!bd_acl_equals(plan(copier, rights, model->st_uid, BD_ANY_ID), &copier->model_acl));
}

/* The owner goes last, since a caller may be allowed to give a file away and then not change it. */
int bd_rights_give(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file)
{
	const bool has_permissions = !S_ISLNK(file->status.st_mode);
	const uid_t first_owner = file->status.st_uid;
	int error = has_permissions && needs_models_group(copier, rights, file)
			    ? bd_offer_group(copier, file, rights->model->status.st_gid)
			    : bd_set_group(copier, file, rights->group);

	if (!error)
		error = copy_attributes(copier, rights, rights->old, file);
	if (!error)
		error = copy_attributes(copier, rights, rights->model, file);
	if (!error && has_permissions)
		error = set_permissions(copier, rights, file);
	if (!error)
		error = bd_set_owner(copier, file, rights->owner);
	if (!error && has_permissions && file->status.st_uid != first_owner)
		error = set_permissions(copier, rights, file);
	return copier->error ? -ECANCELED : error;
}

void bd_rights_finish(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file)
{
	const struct bd_file *model = rights->model;
	const mode_t mode = file->status.st_mode & BD_MODE_BITS;

	/* Some other owner could have written to it by now. */
	if (model->may_have_xattrs &&
	    (rights->owner == BD_ANY_ID || rights->owner == model->status.st_uid ||
	     rights->owner == geteuid()))
		outlive(rights, bd_xattr_copy(copier, model, file, CAPABILITY_NAME));
	if (special_bits(rights, &file->status, true) & SET_ID_BITS)
		outlive(rights, set_mode(copier, file,
					 mode | special_bits(rights, &file->status, true), false));
}
