// SPDX-License-Identifier: MIT
/* Patterns and git's rules from C. The host also runs this under the sanitizers. */

#include "trees.h"

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define FILTER(...) (&(struct batchdev_filter){ __VA_ARGS__ })

static const char *const pieces[] = {
	"a",
	"b",
	"*",
	"**",
	"/",
	"/",
	"?",
	"[",
	"]",
	"[:alpha:]",
	"-",
	"!",
	"\\",
	"{",
	",",
	"}",
	"{a,b/}",
	"\xc3",
	"\xa9",
	"\xf0",
	" ",
	"\r",
	"\n",
	"\n",
	"#",
	"\"",
	"=",
	"[core]\n",
	"[includeIf \"gitdir:",
	"\"]path=",
	"excludesFile=",
	"ignoreCase\n",
	"~",
};

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

static void make_repository(void)
{
	MUST(setenv("GIT_CONFIG_GLOBAL", "none", 1));
	MUST(mkdir("top", 0777));
	MUST(mkdir("top/.git", 0777));
	MUST(mkdir("top/.git/objects", 0777));
	MUST(mkdir("top/.git/refs", 0777));
	put("top/.git/HEAD", "ref: refs/heads/main\n");
}

/* How many entries, or an error. */
static int count_entries(const struct batchdev_filter *filter, uint64_t threads)
{
	struct batchdev_scan *scan;
	struct batchdev_entry entry;
	const struct batchdev_options options = { .threads = threads };
	int count = 0, result = batchdev_scan_new(&scan, AT_FDCWD, "top", filter);

	while (scan && (result = batchdev_scan_next(scan, &entry, &options)) > 0)
		count++;
	batchdev_scan_free(scan);
	return result ? result : count;
}

CASE(threads_share_rules, ON_BACKENDS)
{
	const struct batchdev_filter filter = { .include = PATTERNS("*/**/{down,z}/"),
						.flags = BATCHDEV_WALK_GITIGNORE };

	make_repository();
	put("top/.gitignore", "z\n");
	for (int branch = 0; branch < 12; branch++) {
		char path[32];

		snprintf(path, sizeof(path), "top/%d", branch);
		make_deep_tree(path, 10);
		snprintf(path, sizeof(path), "top/%d/.gitignore", branch);
		put(path, "!/down/z\n");
	}
	CHECK_EQ(count_entries(&filter, 4), 12 * (10 + 1));
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", FILTER(.flags = BATCHDEV_WALK_GITIGNORE), NULL,
				 NULL, NULL),
		 -EINVAL);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", FILTER(.exclude = PATTERNS("[a")), NULL, NULL,
				 NULL),
		 -EINVAL);
	CHECK_EQ(count_entries(&filter, 1), 12 * (10 + 1));
}

/* As a pattern, as rules and as settings. What a pattern includes is what it would exclude. */
CASE(any_text_is_used_or_refused, ONCE)
{
	uint64_t random = 1;

	make_repository();
	put("top/ab", "");
	put("top/\xc3\xa9", "");
	for (int round = getenv("BATCHDEV_GUEST") ? 100 : 3000; round--;) {
		char text[256] = "", *end = text;

		for (uint32_t left = 1 + random_below(&random, 8); left--;)
			end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);

		const int included =
			count_entries(FILTER(.include = PATTERNS(text), .max_depth = 1), 1);
		const int others =
			count_entries(FILTER(.exclude = PATTERNS(text), .max_depth = 1), 1);

		CHECK(included == -EINVAL ? others == -EINVAL : included + others == 3);
		put("top/.git/config", round % 2 ? text : "");
		put("top/.gitignore", text);

		const int kept = count_entries(FILTER(.flags = BATCHDEV_WALK_GITIGNORE), 1);

		CHECK((kept >= 0 && kept <= 3) ||
		      (round % 2 && (kept == -EINVAL || kept == -ENOTSUP)));
		MUST(unlink("top/.gitignore"));
	}
}
