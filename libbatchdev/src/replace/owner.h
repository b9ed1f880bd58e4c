/* SPDX-License-Identifier: MIT */
/*
 * Changing a file's owner or group. Sandboxes such as systemd's kill a process that calls chown,
 * so no call is made that would change nothing, or that is sure to be refused.
 */
#ifndef BD_REPLACE_OWNER_H
#define BD_REPLACE_OWNER_H

#include "copier.h"

#define BD_ANY_ID ((uid_t)-1)

/* A refusal is no error. The file's status shows what it has afterwards. */
int bd_set_owner(struct bd_copier *copier, struct bd_file *file, uid_t owner);
int bd_set_group(struct bd_copier *copier, struct bd_file *file, gid_t group);

/* Whether the caller may give the file either of these, if it lacks them. */
bool bd_may_set_ids(const struct stat *status, uid_t owner, gid_t group);

/* As bd_set_group(), but not under a seccomp filter: the caller can do without. */
int bd_offer_group(struct bd_copier *copier, struct bd_file *file, gid_t group);

#endif
