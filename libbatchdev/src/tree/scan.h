/* SPDX-License-Identifier: MIT */
/* What the Python package needs of a scan, beyond the public interface. */
#ifndef BD_TREE_SCAN_H
#define BD_TREE_SCAN_H

#include <batchdev/scan.h>

/* Work until an entry is ready and return 1, or as batchdev_scan_next(). */
int bd_scan_fill(struct batchdev_scan *scan, const struct batchdev_options *options);

/* Give the next entry, if that takes no work. *is_first: its directory is not the last one's. */
bool bd_scan_take(struct batchdev_scan *scan, struct batchdev_entry *entry, bool *is_first);

#endif
