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
	enum {
		BD_NO_LINKS,
		BD_GIVEN_LINKS,
		BD_ALL_LINKS
	} follows;
	/* Amounts are printed in this unit or, if it is 0, in a power of base that suits each. */
	uint64_t unit;
	unsigned int base;
	/* What follows an amount that is printed in the unit. */
	char suffix[4];
	bool groups_digits;
	char line_end;
	/* The deepest level that gets lines: 0 for the paths themselves. */
	size_t max_depth;
	bool lists_files, prints_total, counts_links, is_confined, separates;
	/* An entry gets a line if it has at least this much or, if this is negative, at most. */
	__int128 threshold;
	uint64_t threads;
	/* The array and each pattern are to be freed. */
	char **patterns;
	size_t pattern_count, pattern_capacity;
	/* NULL, or the file that lists the paths. */
	const char *paths_from;
};

/* Returns BD_GO_ON, with optind at the first path, or else the exit status. */
int bd_du_parse(struct bd_du_settings *settings, int count, char **words);

void bd_du_forget(struct bd_du_settings *settings);

/* Whether the amounts depend on the order of the entries, or on where each is. */
static inline bool bd_du_needs_order(const struct bd_du_settings *settings)
{
	return settings->follows == BD_ALL_LINKS || settings->separates;
}

/*
 * Give each line of a file, or of standard input for "-", less its ending. Returns 0, a negative
 * errno, or what the callback did if that was not 0.
 */
int bd_du_read_lines(const char *path, char ending, int (*take)(void *context, char *line),
		     void *context);

/* Whether a pattern matches the path, or all that follows one of its slashes. */
bool bd_du_excludes(const struct bd_du_settings *settings, const char *path);

#endif
