/* SPDX-License-Identifier: MIT */
/*
 * Giving a file the owner, group, mode, ACL and attributes of a model: a copy's source, or the file
 * that an atomic write replaces. After no call is it open to anyone that the model is closed to,
 * but for the caller and the owner that it is meant to have.
 */
#ifndef BD_REPLACE_RIGHTS_H
#define BD_REPLACE_RIGHTS_H

#include "owner.h"

struct bd_rights {
	const struct bd_file *model;
	/* NULL, or a file that a copy replaces. Attributes that only it has are kept. */
	const struct bd_file *old;
	/* Each may be BD_ANY_ID. Any group becomes the model's, if that makes a difference. */
	uid_t owner;
	gid_t group;
	/*
	 * The file is to have the model's contents, and so what vouches for those too, such as
	 * set-ID bits. It is given up only if it could be read by someone new.
	 */
	bool is_copy;
	/* The first failure that a copy has outlived, to be reported once that is in place. */
	int late_error;
};

static inline struct bd_rights bd_rights_of_copy(const struct bd_file *source, bool keeps_owner)
{
	return (struct bd_rights){ .model = source,
				   .owner = keeps_owner ? source->status.st_uid : BD_ANY_ID,
				   .group = keeps_owner ? source->status.st_gid : BD_ANY_ID,
				   .is_copy = true };
}

/* Read the model's ACL into the copier, for the functions below. */
int bd_rights_load(struct bd_copier *copier, const struct bd_rights *rights);

/* The mode to make the file with, as far as copier->new_files shows that to be safe. */
mode_t bd_rights_first_mode(struct bd_copier *copier, const struct bd_rights *rights);

/* Close a file that is there already, or a directory, to those who may not read the model. */
int bd_rights_shield(struct bd_copier *copier, const struct bd_rights *rights,
		     struct bd_file *file);

/* For a file that has no contents yet, a full directory, or a link. Its status is kept true. */
int bd_rights_give(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file);

/* Load the model's ACL. Then 1 if a whole copy lacks the mode or ACL that it would get, or 0. */
int bd_permissions_differ(struct bd_copier *copier, const struct bd_rights *rights,
			  const struct bd_file *file);

/* For a copy of a regular file: what writing its contents would have taken away. */
void bd_rights_finish(struct bd_copier *copier, struct bd_rights *rights, struct bd_file *file);

#endif
