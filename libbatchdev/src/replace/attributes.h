/* SPDX-License-Identifier: MIT */
/* Reading and copying extended attributes, of files that are open and of those that are not. */
#ifndef BD_REPLACE_ATTRIBUTES_H
#define BD_REPLACE_ATTRIBUTES_H

#include "copier.h"

enum bd_acl_state {
	BD_ACL_KNOWN,
	/* It has one that can't be read. */
	BD_ACL_HIDDEN,
	/* Its attributes can't even be listed. */
	BD_ACL_UNKNOWN,
};

/* Set file->may_have_xattrs. */
void bd_xattrs_look(struct bd_copier *copier, struct bd_file *file);

/* Fill copier->names, and return their size. */
int bd_xattrs_list(struct bd_copier *copier, const struct bd_file *file);

/* Returns its size. value has room for BD_ATTRIBUTE_MAX bytes, or is NULL. */
int bd_xattr_get(struct bd_copier *copier, const struct bd_file *file, const char *name,
		 const void *value);
int bd_xattr_set(struct bd_copier *copier, const struct bd_file *file, const char *name,
		 const void *value, size_t size);

/* One that has gone, or that the caller or the file system may not copy, is no error. */
int bd_xattr_copy(struct bd_copier *copier, const struct bd_file *from, const struct bd_file *to,
		  const char *name);

/* Returns an error or a bd_acl_state. Unless the file's own can be read, acl is from its mode. */
int bd_acl_read(struct bd_copier *copier, const struct bd_file *file, struct bd_acl *acl);

/* Returns 0 if the file now has no attribute of this name. */
int bd_xattr_remove(struct bd_copier *copier, const struct bd_file *file, const char *name);

#endif
