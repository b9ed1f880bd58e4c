/* SPDX-License-Identifier: MIT */
/* A file's permissions as an access ACL. Plain rwx bits are one of three entries. */
#ifndef BD_REPLACE_ACL_H
#define BD_REPLACE_ACL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define BD_RWX_BITS (S_IRWXU | S_IRWXG | S_IRWXO)
#define BD_ACL_NAME "system.posix_acl_access"
#define BD_DEFAULT_ACL_NAME "system.posix_acl_default"
/* The kernel's bound on an extended attribute, and on a list of their names. */
#define BD_ATTRIBUTE_MAX 65536

struct bd_acl_entry {
	uint16_t tag, rights;
	uint32_t id;
};

struct bd_acl {
	size_t size;
	/* The first size bytes are the extended attribute. */
	struct {
		uint32_t version;
		struct bd_acl_entry entries[BD_ATTRIBUTE_MAX / sizeof(struct bd_acl_entry)];
	} value;
};

void bd_acl_from_mode(struct bd_acl *acl, mode_t mode);
void bd_acl_assign(struct bd_acl *acl, const struct bd_acl *from);
bool bd_acl_equals(const struct bd_acl *acl, const struct bd_acl *other);
/* The rwx bits that stat shows. The group's are the mask, if there is one. */
mode_t bd_acl_mode(const struct bd_acl *acl);
/* The widest rwx bits that give nobody more than it does. */
mode_t bd_acl_plain_mode(const struct bd_acl *acl);
/* Likewise, but whatever the file's owner and group, and whatever ACL it inherits. */
mode_t bd_acl_safe_mode(const struct bd_acl *acl);
/* Whether it says more than rwx bits can. */
bool bd_acl_is_extended(const struct bd_acl *acl);

/* Take away what anyone would gain if the file had another group, or another owner. */
void bd_acl_narrow_for_new_group(struct bd_acl *acl);
void bd_acl_narrow_for_new_owner(struct bd_acl *acl, uid_t old_owner);

#endif
