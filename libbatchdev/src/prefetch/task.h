/* SPDX-License-Identifier: MIT */
/* One thing to fetch. It holds a path and no node, as nodes may be forgotten while it runs. */
#ifndef BD_PREFETCH_TASK_H
#define BD_PREFETCH_TASK_H

#include "ring.h"
#include "tree/directory.h"

/* What is known of a directory's mount. */
#define BD_MOUNT_KNOWN 1U
/* An open file there changes what an unlink does. */
#define BD_MOUNT_REMOTE 2U
/* Reading there sets no access time in this kernel. */
#define BD_MOUNT_NOATIME 4U
#define BD_MOUNT_RELATIME 8U

struct bd_task {
	enum bd_use use;
	/* The command has listed this directory, or the user named it: it is no guess. */
	bool is_certain;
	/* List all of it, even if it is large. */
	bool is_whole;
	/* At first what the parent's mount and listing say, and afterwards what was found. */
	uint8_t mount, type;
	char path[BD_HINT_PATH];

	/* The rest is the result. */
	bool was_fetched, is_partial, has_waited;
	size_t bytes, listing_bytes;
	struct bd_entries entries;
};

#endif
