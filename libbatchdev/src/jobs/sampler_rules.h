/* SPDX-License-Identifier: MIT */
/*
 * When an open file is sure to give what its path would. Two things must hold: the path is one
 * that the kernel never gives another meaning, and the caller still sees /proc as it did.
 */
#ifndef BD_JOBS_SAMPLER_RULES_H
#define BD_JOBS_SAMPLER_RULES_H

#include <stdbool.h>
#include <stdint.h>

/* A spare descriptor that a sampler keeps from one sample to the next. */
struct bd_kept_file {
	/* -1 if there is none. */
	int fd;
	uint64_t device, inode;
};

/* Returns 0 or a negative errno, which is -EMFILE if no descriptor is spare. */
int bd_kept_file_open(struct bd_kept_file *file, const char *path);

/*
 * Closes the number only if it is still that file. A child may have reused it, and fork()
 * copies descriptors and memory at different moments while other threads run on.
 */
void bd_kept_file_close(struct bd_kept_file *file);

/* What we need of struct statx, which musl lacks in part and which then clashes with Linux's. */
struct bd_location {
	uint32_t mask, unused_words[7];
	uint64_t inode, unused[13];
	uint64_t mount, unused_end[13];
};

#define BD_LOCATION_MASK 0x1100U /* STATX_INO | STATX_MNT_ID */

/* All that decides what the calling thread finds under /proc. */
struct bd_view {
	/* The caller's mountinfo, which polls as changed after each mount and unmount. */
	struct bd_kept_file mounts;
	/* Another after chroot(), or in another mount namespace. */
	uint64_t proc_mount;
	/* The inode of /proc/self: another in a child, even one with its parent's ID. */
	uint64_t process;
	/* The IDs in a status file are in the terms of whoever opened it. */
	uint64_t user_namespace;
	/* /proc is a whole procfs that hides no process. */
	bool is_plain;
};

#define BD_NO_VIEW ((struct bd_view){ .mounts.fd = -1 })

bool bd_path_may_be_held(const char *path);

/* Note the view, before any file is opened in it. */
void bd_view_take(struct bd_view *view);
void bd_view_drop(struct bd_view *view);

/* False for one that could not be taken. It tells of a change only once. */
bool bd_view_is_current(const struct bd_view *view);

/* Whether what statx found is in the view's procfs, and not a file mounted on top. */
bool bd_view_includes(const struct bd_view *view, const struct bd_location *place);

#endif
