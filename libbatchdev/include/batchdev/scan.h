/* SPDX-License-Identifier: MIT */
/*
 * Find entries in a tree, in no fixed order, with no stat unless it is wanted.
 * What <batchdev/walk.h> says of links, depth and descriptors holds here too.
 */
#ifndef BATCHDEV_SCAN_H
#define BATCHDEV_SCAN_H

#include <batchdev/walk.h>

BATCHDEV_BEGIN_DECLS

/* For the flags of a scan's filter: give the lstat(2) of each entry. */
#define BATCHDEV_SCAN_STAT (1U << 1)

/* What it points to is the scan's, and good until the next entry. */
struct batchdev_entry {
	const char *directory; /* the top as given, joined with the names below it */
	const char *name;      /* NULL if directory, or the file of git's that it names, failed */
	size_t depth;	       /* 1 for the top's own entries, and 0 if the top can't be read */
	uint64_t inode;
	const struct stat *status; /* NULL unless BATCHDEV_SCAN_STAT, and after a failure */
	int type;		   /* DT_*, which is DT_UNKNOWN only after a failure */
	int error;		   /* 0, or a negative errno */
	uint64_t reserved[2];
};

struct batchdev_scan;

/*
 * A scan below top, which may be a link to a directory. It and the filter are copied.
 * Free *scan with batchdev_scan_free(), at any point: that ends its threads.
 */
int batchdev_scan_new(struct batchdev_scan **scan, int dir_fd, const char *top,
		      const struct batchdev_filter *filter);
void batchdev_scan_free(struct batchdev_scan *scan);

/*
 * Give the next entry and return 1. At the end, and from then on, return 0, the first failure,
 * or the error that ended the scan: -ECHILD in a child of fork, if it had begun before.
 *
 * The first call's options say how many threads, and the default is BATCHDEV_THREADS_AUTO.
 * They go on between calls, until a few MiB of entries wait.
 */
int batchdev_scan_next(struct batchdev_scan *scan, struct batchdev_entry *entry,
		       const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
