/* SPDX-License-Identifier: MIT */
/* Looking for text in the files through which the system describes itself. */
#ifndef BD_DIAGNOSE_SEARCH_H
#define BD_DIAGNOSE_SEARCH_H

#include <stdbool.h>

enum bd_search {
	BD_SEARCH_UNREADABLE,
	BD_SEARCH_ABSENT,
	BD_SEARCH_FOUND
};

/* Whether some line of the file holds the text. */
enum bd_search bd_search_file(const char *path, const char *text);

/* Whether modprobe knows of the driver for this release of the kernel. */
bool bd_search_module(const char *release);

#endif
