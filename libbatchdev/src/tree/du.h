/* SPDX-License-Identifier: MIT */
/* What the batchdev command needs of du, beyond the public interface. */
#ifndef BD_TREE_DU_H
#define BD_TREE_DU_H

#include "tree.h"

struct batchdev_du {
	unsigned int flags;
	batchdev_failure_handler *on_failure;
	void *context;
	struct bd_inode_set counted;
	/* Optional, and called from any thread: whether to leave this path out. */
	bool (*excludes)(void *context, const char *path);
	/* Optional: the directories above the path, if it is part of a larger tree. */
	const struct bd_inode_set *ancestors;
	bool follows_top, counts_links, only_tells;
};

/* These two return 1 for yes, 0 for no, or -ENOMEM. A file that is new now is not again. */
int bd_du_is_new(struct bd_tree *tree, struct batchdev_du *du, const struct stat *status);
int bd_du_selects(const struct batchdev_du *du, const struct bd_directory *directory,
		  const char *name);

/* Visit this child of the current directory later. */
int bd_du_enter(struct bd_tree *tree, const char *name, const struct stat *status);

#endif
