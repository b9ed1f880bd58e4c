/* SPDX-License-Identifier: MIT */
/* Copying one regular file, so that a failure leaves no part of a copy and costs no old file. */
#ifndef BD_COPY_FILE_H
#define BD_COPY_FILE_H

#include "replace/copier.h"

/* What becomes of a file that is there already. Where none says otherwise, a rename replaces it. */
enum bd_overwrite {
	/*
	 * It keeps its owner and group, and is written in place if it can't be replaced. But no
	 * link is written through, as that may lead into a cache or an older backup.
	 */
	BD_SPARE_LINKS,
	/* Likewise, but symbolic and hard links see the copy, and write protection counts. */
	BD_THROUGH_LINKS,
	/* Nothing of it stays or is written in place, and even a new name comes by a rename. */
	BD_ALWAYS_REPLACE,
};

struct bd_entry {
	struct bd_place from, to;
	/* If from is a symbolic link, it stands for what that leads to. */
	bool follows;
	/* The copy gets the source's owner and group, if the caller may give it those. */
	bool keeps_owner;
	enum bd_overwrite overwrite;
};

/* 0 for a regular file or the null device, or else why it can't be copied. */
int bd_refusal_to_read(const struct stat *status);

/* Whether this error of bd_replace() leaves writing in place worth a try. */
bool bd_is_irreplaceable(int error);

/* Give the source's times to what has this name, with flags for utimensat. */
int bd_copy_times(struct bd_copier *copier, const struct stat *source, struct bd_place to,
		  int flags);

/*
 * Look at the source's type first, as merely opening a device or FIFO has effects. If only the
 * mode, the times or an attribute can't be set, that is the error, but the copy is in place.
 */
int bd_copy_file(struct bd_copier *copier, const struct bd_entry *entry);

#endif
