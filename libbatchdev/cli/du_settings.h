/* SPDX-License-Identifier: MIT */
/* The options of `batchdev du`, which are GNU du's, and how they make it print. */
#ifndef BD_CLI_DU_SETTINGS_H
#define BD_CLI_DU_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sparse files can add up past 64 bits. */
typedef unsigned __int128 bd_amount;

struct bd_du_settings {
	enum {
		BD_DISK_USAGE,
		BD_APPARENT_SIZE,
		BD_INODES
	} measures;
	/* Amounts are printed in this unit or, if it is 0, in a power of base that suits each. */
	uint64_t unit;
	unsigned int base;
	/* What follows an amount that is printed in the unit. */
	char suffix[4];
	bool groups_digits;
	char line_end;
	/* The deepest level that gets lines: 0 for the paths themselves. */
	size_t max_depth;
	bool lists_files, prints_total, counts_links, is_confined;
	uint64_t threads;
	/* To be freed. */
	const char **patterns;
	size_t pattern_count;
};

#define BD_GO_ON (-1)

/* Returns BD_GO_ON, with optind at the first path, or else the exit status. */
int bd_du_parse(struct bd_du_settings *settings, int count, char **words);

/* Whether a pattern matches the path, or all that follows one of its slashes. */
bool bd_du_excludes(const struct bd_du_settings *settings, const char *path);

void bd_du_print(const struct bd_du_settings *settings, bd_amount amount, const char *path);

#endif
