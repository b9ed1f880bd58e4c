// SPDX-License-Identifier: MIT

#include "metadata.h"

#include "copy/file.h"
#include "replace/attributes.h"
#include "replace/replace.h"
#include "times.h"

static bool starts_with(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

/* The access ACL is compared with the mode, and only root may set those of other kinds. */
static bool is_mirrored(const struct bd_sync *sync, const char *name)
{
	if (starts_with(name, "system."))
		return !strcmp(name, BD_DEFAULT_ACL_NAME);
	return sync->is_root || starts_with(name, "user.");
}

/* 1 if the old file lacks an attribute of the source's, or has another value, or 0, or an error. */
static int lacks_attributes(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	struct bd_copier *copier = &worker->copier;
	const int size = bd_xattrs_list(copier, &pair->source);

	for (int at = 0; at < size; at += (int)strlen(copier->names + at) + 1) {
		const char *name = copier->names + at;

		if (!is_mirrored(worker->sync, name))
			continue;

		const int wanted = bd_xattr_get(copier, &pair->source, name, copier->value);
		const int found = wanted < 0
					  ? wanted
					  : bd_xattr_get(copier, &pair->old, name, copier->buffer);

		if (found < 0 && found != -ENODATA && !bd_is_refusal(found))
			return found;
		if (wanted >= 0 && !bd_is_refusal(found) &&
		    (found != wanted || memcmp(copier->value, copier->buffer, found) != 0))
			return 1;
	}
	return size < 0 ? size : 0;
}

/* 1 if the old file had an attribute that the source lacks, or 0, or an error. */
static int find_extra_attributes(struct bd_sync_worker *worker, const struct bd_sync_pair *pair,
				 bool removes)
{
	struct bd_copier *copier = &worker->copier;
	const int size = bd_xattrs_list(copier, &pair->old);
	int found = size < 0 ? size : 0;

	for (int at = 0; found >= 0 && at < size; at += (int)strlen(copier->names + at) + 1) {
		const char *name = copier->names + at;

		/* The system labels every file, and lets no label be removed. */
		if (!is_mirrored(worker->sync, name) || !strcmp(name, "security.selinux"))
			continue;

		int result = bd_xattr_get(copier, &pair->source, name, NULL);

		if (result == -ENODATA || result == -EOPNOTSUPP) {
			found = 1;
			result = removes ? bd_xattr_remove(copier, &pair->old, name) : 0;
		}
		if (result < 0 && !bd_is_refusal(result))
			found = result;
	}
	return found;
}

static int differs_in_attributes(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	if (!pair->source.may_have_xattrs && !pair->old.may_have_xattrs)
		return 0;

	const int lacks = lacks_attributes(worker, pair);

	return lacks ? lacks : find_extra_attributes(worker, pair, false);
}

static bool has_ids(const struct bd_sync_pair *pair)
{
	return pair->source.status.st_uid == pair->old.status.st_uid &&
	       pair->source.status.st_gid == pair->old.status.st_gid;
}

/* As the old file's owner and group are now. Returns 1, 0 or an error. */
static int differs_in_rights(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	if (!pair->source.may_have_xattrs && !pair->old.may_have_xattrs && has_ids(pair))
		return !S_ISLNK(pair->old.status.st_mode) &&
		       pair->source.status.st_mode != pair->old.status.st_mode;

	const struct bd_rights rights = bd_rights_of_copy(&pair->source, true);
	const int differs = S_ISLNK(pair->old.status.st_mode)
				    ? 0
				    : bd_permissions_differ(&worker->copier, &rights, &pair->old);

	return differs ? differs : differs_in_attributes(worker, pair);
}

static bool may_change_ids(const struct bd_sync_pair *pair)
{
	return !has_ids(pair) && bd_may_set_ids(&pair->old.status, pair->source.status.st_uid,
						pair->source.status.st_gid);
}

static int compare_all_but_ids(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	const int differs = bd_sync_has_time(worker, pair) ? differs_in_rights(worker, pair) : 1;

	return differs > 0 ? BATCHDEV_CHANGE_UPDATE : differs;
}

int bd_sync_compare_metadata(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	return may_change_ids(pair) ? BATCHDEV_CHANGE_UPDATE : compare_all_but_ids(worker, pair);
}

/* As a maker that always fails, so that it gets a temporary name and nothing is renamed. */
static int try_ids(struct bd_copier *copier, struct bd_place place, void *context)
{
	struct bd_sync_worker *worker = context;
	struct bd_file file = { bd_copier_open(copier, place, O_WRONLY | O_CREAT | O_EXCL, 0),
				.place = place };

	if (file.fd < 0)
		return file.fd;
	worker->has_tried_ids = !bd_copier_fstat(copier, file.fd, &file.status) &&
				!bd_set_group(copier, &file, worker->tried_group) &&
				!bd_set_owner(copier, &file, worker->tried_owner);
	worker->ids_device = file.status.st_dev;
	worker->takes_owner = file.status.st_uid == worker->tried_owner;
	worker->takes_group = file.status.st_gid == worker->tried_group;
	bd_close(file.fd);
	bd_remove_now(place, false);
	return -ECANCELED;
}

/* Whether a new copy would have an owner or group that the old file lacks. In doubt, it would. */
static bool would_gain_ids(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	const struct stat *source = &pair->source.status, *old = &pair->old.status;

	if (!worker->has_tried_ids || worker->ids_device != old->st_dev ||
	    worker->tried_owner != source->st_uid || worker->tried_group != source->st_gid) {
		worker->has_tried_ids = false;
		worker->tried_owner = source->st_uid;
		worker->tried_group = source->st_gid;
		if (!bd_sync_is_dry(worker) && !bd_sync_begin_changes(worker))
			(void)bd_replace(&worker->copier, pair->old.place, try_ids, worker);
	}
	return !worker->has_tried_ids || (worker->takes_owner && old->st_uid != source->st_uid) ||
	       (worker->takes_group && old->st_gid != source->st_gid);
}

int bd_sync_compare_untouched(struct bd_sync_worker *worker, const struct bd_sync_pair *pair)
{
	return may_change_ids(pair) && would_gain_ids(worker, pair)
		       ? BATCHDEV_CHANGE_UPDATE
		       : compare_all_but_ids(worker, pair);
}

/* What the old owner and group may do must not pass to the new ones. */
static int update_ids(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *old)
{
	int error = 0;

	if (!S_ISLNK(old->status.st_mode) && !(error = bd_rights_load(copier, rights)))
		error = bd_rights_shield(copier, rights, old);
	if (!error)
		error = bd_set_group(copier, old, rights->group);
	return error ? error : bd_set_owner(copier, old, rights->owner);
}

static int update_rights(struct bd_sync_worker *worker, struct bd_rights *rights,
			 struct bd_sync_pair *pair)
{
	struct bd_copier *copier = &worker->copier;
	struct bd_file *old = &pair->old;
	const mode_t writable = old->status.st_mode | S_IWUSR;

	/* Even its owner needs this to change attributes. */
	if (old->status.st_mode != writable && differs_in_attributes(worker, pair) > 0 &&
	    !BD_DO(copier, fchmod, old->fd, writable & BD_MODE_BITS))
		old->status.st_mode = writable;

	int error = find_extra_attributes(worker, pair, true);

	if (error >= 0)
		error = S_ISLNK(old->status.st_mode) ? 0 : bd_rights_load(copier, rights);
	if (!error)
		error = bd_rights_give(copier, rights, old);
	if (!error && S_ISREG(old->status.st_mode))
		bd_rights_finish(copier, rights, old);
	old->may_have_xattrs |= pair->source.may_have_xattrs;
	/* Some file systems agree, and change nothing. */
	if (!error && old->fd != BD_NO_FD)
		error = bd_copier_fstat(copier, old->fd, &old->status);
	return error ? error : rights->late_error;
}

int bd_sync_update_metadata(struct bd_sync_worker *worker, struct bd_sync_pair *pair)
{
	struct bd_copier *copier = &worker->copier;
	struct bd_file *old = &pair->old;
	const struct stat before = old->status;
	struct bd_rights rights = bd_rights_of_copy(&pair->source, true);
	bool has_changed = !bd_sync_has_time(worker, pair);
	const bool is_open = old->fd != BD_NO_FD;
	const int timed = !has_changed ? 0
			  : is_open    ? bd_copy_times(copier, &pair->source.status,
						       (struct bd_place){ old->fd, NULL }, 0)
				       : bd_copy_times(copier, &pair->source.status, old->place,
						       AT_SYMLINK_NOFOLLOW);
	int result = may_change_ids(pair) ? update_ids(copier, &rights, old) : 0;

	if (!result && (result = differs_in_rights(worker, pair)) > 0) {
		result = update_rights(worker, &rights, pair);
		has_changed |= !result && !differs_in_rights(worker, pair);
	}
	if (result || timed)
		return result ? result : timed;
	return has_changed || old->status.st_uid != before.st_uid ||
			       old->status.st_gid != before.st_gid ||
			       old->status.st_mode != before.st_mode
		       ? BATCHDEV_CHANGE_UPDATE
		       : BD_UNCHANGED;
}
