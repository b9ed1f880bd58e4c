// SPDX-License-Identifier: MIT
/* rmtree and walk stay inside their tree, whatever is done to it meanwhile. */

#include <signal.h>

#include "trees.h"

#define MOVED "top/down/down/down"

/* It has the names that wait in the tree, so that a job which strays there would use them. */
static void make_outside(void)
{
	make_deep_tree("outside", 2);
	make_file(AT_FDCWD, "outside/a/keep", 1);
	make_file(AT_FDCWD, "outside/z/keep", 1);
	make_file(AT_FDCWD, "outside/down/a/keep", 1);
	make_file(AT_FDCWD, "outside/down/z/keep", 1);
}

static void check_outside(void)
{
	CHECK(file_exists("outside/a/keep") && file_exists("outside/z/keep"));
	CHECK(file_exists("outside/down/a/keep") && file_exists("outside/down/z/keep"));
	CHECK(file_exists("outside/down/down"));
}

/* The siblings of what is moved are not leaves, so they too lose their descriptors. */
static void make_top(int depth)
{
	make_deep_tree("top", depth);
	MUST(mkdir("top/down/down/a/below", 0777));
	MUST(mkdir("top/down/down/z/below", 0777));
}

enum change {
	MOVE,
	MOVE_AND_LINK,
	MOVE_AND_LINK_ABOVE,
	CHANGE_COUNT
};

static void change_tree(enum change change)
{
	MUST(rename(MOVED, "outside/moved"));
	if (change == MOVE_AND_LINK)
		MUST(symlink("../../../outside", MOVED));
	if (change == MOVE_AND_LINK_ABOVE) {
		MUST(rename("top/down", "aside"));
		MUST(symlink("../outside", "top/down"));
	}
}

static void in_own_directory(void (*test)(enum change change))
{
	for (enum change change = 0; change < CHANGE_COUNT; change++) {
		const char name[] = { '0' + change, '\0' };

		MUST(mkdir(name, 0777));
		MUST(chdir(name));
		make_outside();
		test(change);
		check_outside();
		MUST(chdir(".."));
	}
}

struct meddler {
	enum change change;
	bool done;
};

/* By the first check, the job is far below, and has given up the descriptors up here. */
static int meddle(void *context, bool signalled)
{
	struct meddler *meddler = context;

	(void)signalled;
	if (!meddler->done)
		change_tree(meddler->change);
	meddler->done = true;
	return 0;
}

static void remove_while_changed(enum change change)
{
	struct meddler meddler = { change, false };
	const struct batchdev_options options = { .check = meddle,
						  .context = &meddler,
						  .threads = 1 };

	make_top(100);

	const int result = batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, &options);

	CHECK(meddler.done);
	CHECK_EQ(result, change == MOVE ? 0 : -ENOTDIR);
	CHECK_EQ(file_exists("top"), change != MOVE);
}

CASE(rmtree_with_an_ancestor_moved, ON_BACKENDS)
{
	in_own_directory(remove_while_changed);
}

static void walk_while_changed(enum change change)
{
	struct batchdev_walk *walk = start_walk("top", 0);
	struct batchdev_listing listing;
	int listed = 0, failed = 0;

	make_top(60);
	while (batchdev_walk_next(walk, &listing, NULL) > 0) {
		if (listing.depth == 60 && file_exists(MOVED) && !file_exists("outside/moved"))
			change_tree(change);
		for (size_t index = 0; index < listing.count; index++)
			CHECK(strcmp(listing.names[index], "keep") != 0);
		listed++;
		failed += listing.error != 0;
	}
	batchdev_walk_free(walk);
	CHECK(file_exists("outside/moved"));
	CHECK_GE(listed + failed, 1 + 3 * 60 + 2);
	CHECK_LE(failed, change == MOVE_AND_LINK_ABOVE ? 4 : 0);
}

CASE(walk_with_an_ancestor_moved, ON_BACKENDS)
{
	in_own_directory(walk_while_changed);
}

CASE(directory_swapped_for_a_link_in_a_race, ON_BACKENDS)
{
	make_outside();
	for (int round = 0; round < (getenv("BATCHDEV_GUEST") ? 5 : 200); round++) {
		volatile bool *swapping = shared_memory(sizeof(*swapping));

		make_deep_tree("top", 3);
		MUST(symlink("../outside", "link"));

		const pid_t swapper = SPAWN({
			while (!renameat2(AT_FDCWD, "link", AT_FDCWD, "top/down", RENAME_EXCHANGE))
				*swapping = true;
		});

		AWAIT(*swapping);
		batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL);
		MUST(kill(swapper, SIGKILL));
		wait_status(swapper);
		check_outside();
		batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL);
		if (unlink("link"))
			CHECK_EQ(batchdev_rmtree(AT_FDCWD, "link", NULL, NULL, NULL, NULL), 0);
	}
}

CASE(refusals_remove_nothing, ON_BACKENDS)
{
	static const struct {
		const char *path;
		int error;
	} refusals[] = {
		{ "link", ENOTDIR },	       { "link/", ENOTDIR },
		{ "link//", ENOTDIR },	       { "outside/.", EINVAL },
		{ "link/./", EINVAL },	       { "outside/a/..", EINVAL },
		{ "outside/a/keep", ENOTDIR }, { "none", ENOENT },
		{ "none/a", ENOENT },	       { "", ENOENT },
	};

	make_outside();
	MUST(symlink("outside", "link"));
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		CHECK_EQ(batchdev_rmtree(AT_FDCWD, refusals[i].path, NULL, NULL, NULL, NULL),
			 -refusals[i].error);
	check_outside();
	CHECK(file_exists("link"));
}

CASE(root_is_refused, ONCE_IN_GUEST)
{
	make_outside();
	expect_success(SPAWN({
		MUST(chroot("."));
		CHECK(file_exists("/outside/a/keep"));
		CHECK_EQ(batchdev_rmtree(AT_FDCWD, "/", NULL, NULL, NULL, NULL), -EINVAL);
		CHECK_EQ(batchdev_rmtree(AT_FDCWD, "///", NULL, NULL, NULL, NULL), -EINVAL);
	}));
	check_outside();
}

CASE(relative_to_a_descriptor, ON_BACKENDS)
{
	const int parent = make_directory(AT_FDCWD, "parent");

	make_deep_tree("parent/top", 2);
	CHECK_EQ(batchdev_rmtree(parent, "top//", NULL, NULL, NULL, NULL), 0);
	MUST(close(parent));
	MUST(rmdir("parent"));
}

struct failures {
	char text[512];
	int answer;
};

static int note_failure(void *context, const char *path, int error)
{
	struct failures *failures = context;
	const size_t length = strlen(failures->text);

	snprintf(failures->text + length, sizeof(failures->text) - length, "%s %s\n", path,
		 strerrorname_np(-error));
	return failures->answer;
}

CASE(failures_are_told_and_passed, ON_BACKENDS)
{
	const int descriptors = count_descriptors();
	struct failures all = { .answer = 0 }, first = { .answer = 7 };

	MUST(chmod(".", 0777));
	if (!geteuid())
		MUST(seteuid(NOBODY));
	make_deep_tree("top", 2);
	make_file(AT_FDCWD, "top/a/file", 0);
	MUST(chmod("top/a", 0555));
	MUST(chmod("top/z", 0));
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "./top", NULL, note_failure, &all, NULL), -EACCES);
	CHECK_STREQ(all.text, "./top/a/file EACCES\n./top/a ENOTEMPTY\n./top ENOTEMPTY\n");
	CHECK(!file_exists("top/down") && !file_exists("top/z"));
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, note_failure, &first, NULL), 7);
	CHECK_STREQ(first.text, "top/a/file EACCES\n");
	CHECK_EQ(count_descriptors(), descriptors);
	MUST(chmod("top/a", 0777));
	MUST(seteuid(getuid()));
}
