// SPDX-License-Identifier: MIT

#include "acl.h"

#include <endian.h>
#include <string.h>

/* The attribute's layout, which is little-endian on every machine. */
#define VERSION 2
enum tag {
	OWNER = 1,
	NAMED_USER = 2,
	GROUP = 4,
	NAMED_GROUP = 8,
	MASK = 16,
	OTHER = 32
};

#define PLAIN_ENTRIES 3

static size_t count_of(const struct bd_acl *acl)
{
	return acl->size / sizeof(struct bd_acl_entry);
}

/* The rights that all the entries with these tags share. */
static mode_t shared_by(const struct bd_acl *acl, unsigned int tags)
{
	mode_t rights = S_IRWXO;

	for (size_t i = 0; i < count_of(acl); i++) {
		if (le16toh(acl->value.entries[i].tag) & tags)
			rights &= le16toh(acl->value.entries[i].rights);
	}
	return rights;
}

static void limit(struct bd_acl *acl, unsigned int tags, mode_t rights)
{
	for (size_t i = 0; i < count_of(acl); i++) {
		if (le16toh(acl->value.entries[i].tag) & tags)
			acl->value.entries[i].rights &= htole16(rights);
	}
}

static struct bd_acl_entry plain_entry(enum tag tag, mode_t rights)
{
	return (struct bd_acl_entry){ htole16(tag), htole16(rights & S_IRWXO), UINT32_MAX };
}

void bd_acl_from_mode(struct bd_acl *acl, mode_t mode)
{
	acl->size = sizeof(acl->value.version) + PLAIN_ENTRIES * sizeof(struct bd_acl_entry);
	acl->value.version = htole32(VERSION);
	acl->value.entries[0] = plain_entry(OWNER, mode >> 6);
	acl->value.entries[1] = plain_entry(GROUP, mode >> 3);
	acl->value.entries[2] = plain_entry(OTHER, mode);
}

void bd_acl_assign(struct bd_acl *acl, const struct bd_acl *from)
{
	acl->size = from->size;
	memcpy(&acl->value, &from->value, from->size);
}

bool bd_acl_equals(const struct bd_acl *acl, const struct bd_acl *other)
{
	return acl->size == other->size && !memcmp(&acl->value, &other->value, acl->size);
}

bool bd_acl_is_extended(const struct bd_acl *acl)
{
	return count_of(acl) > PLAIN_ENTRIES;
}

mode_t bd_acl_mode(const struct bd_acl *acl)
{
	const mode_t group = shared_by(acl, bd_acl_is_extended(acl) ? MASK : GROUP);

	return shared_by(acl, OWNER) << 6 | group << 3 | shared_by(acl, OTHER);
}

/* Without its entry, a named user is in the group or is one of the others. */
mode_t bd_acl_plain_mode(const struct bd_acl *acl)
{
	return shared_by(acl, OWNER) << 6 | shared_by(acl, GROUP | NAMED_USER | MASK) << 3 |
	       shared_by(acl, OTHER | NAMED_USER | NAMED_GROUP | MASK);
}

mode_t bd_acl_safe_mode(const struct bd_acl *acl)
{
	const mode_t everyone = shared_by(acl, ~0U);

	return shared_by(acl, OWNER) << 6 | everyone << 3 | everyone;
}

/*
 * The new group's members may have been in any group or in none, and the old group's become others.
 * The mask is never narrowed: at 0 the kernel ignores the ACL, even the entries that deny.
 */
void bd_acl_narrow_for_new_group(struct bd_acl *acl)
{
	const mode_t old_group = shared_by(acl, GROUP | MASK);

	limit(acl, GROUP, shared_by(acl, NAMED_GROUP | OTHER));
	limit(acl, OTHER, old_group);
}

void bd_acl_narrow_for_new_owner(struct bd_acl *acl, uid_t old_owner)
{
	const mode_t rights = shared_by(acl, OWNER);

	limit(acl, GROUP | NAMED_GROUP | OTHER, rights);
	for (size_t i = 0; i < count_of(acl); i++) {
		struct bd_acl_entry *entry = &acl->value.entries[i];

		if (le16toh(entry->tag) == NAMED_USER && le32toh(entry->id) == old_owner)
			entry->rights &= htole16(rights);
	}
}
