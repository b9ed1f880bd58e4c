// SPDX-License-Identifier: MIT
/* The hooks of a job on a tree, in their order, whichever threads run them. */

#include <dirent.h>

#include "tree/descriptors.h"
#include "tree/traversal.h"
#include "trees.h"

/* A directory's state. */
struct tally {
	struct tally *parent;
	_Atomic size_t entries, children;
	pid_t visitor;
};

static _Atomic int live_tallies, adopted;
static size_t total;
static pid_t caller;

static void free_tally(void *tally)
{
	live_tallies--;
	free(tally);
}

/* As a job that reads a file of rules would, it needs one more descriptor for a moment. */
static int enter(struct bd_tree *tree, struct bd_directory *directory)
{
	struct tally *tally = calloc(1, sizeof(*tally));
	int fd;

	CHECK_EQ(bd_tree_call(tree, BD_CALL(openat, directory->fd, (uintptr_t) ".", O_PATH), &fd),
		 0);
	MUST(close(fd));
	live_tallies++;
	tally->parent = directory->parent->state;
	CHECK_EQ(!tally->parent, directory->depth == BD_TOP_DEPTH);
	/* The filter has not run, so the count includes what it will leave out. */
	for (size_t index = 0; index < directory->entries->count; index++)
		tally->entries += !strcmp(directory->entries->names[index], "hidden");
	bd_directory_set_state(directory, tally, free_tally);
	return 0;
}

static int check_thread(void *unused)
{
	(void)unused;
	CHECK_EQ(gettid(), caller);
	return 0;
}

static int visit(struct bd_tree *tree)
{
	const struct bd_entries *entries = tree->current->entries;
	struct tally *tally = tree->current->state;

	CHECK_EQ(tree->current->error, 0);
	CHECK(tree->current->read_to_end && !tally->visitor);
	tally->visitor = gettid();
	tally->entries += entries->count;
	for (size_t index = 0; index < entries->count; index++) {
		CHECK(strcmp(entries->names[index], "hidden") != 0);
		if (bd_entry_type(entries->names[index]) == DT_DIR) {
			CHECK(bd_tree_enter(tree, entries->names[index]));
			tally->children++;
		}
	}
	return tree->current->depth % 4 ? 0 : bd_tree_ask_caller(tree, check_thread, NULL);
}

static int leave(struct bd_tree *tree, struct bd_directory *directory)
{
	struct tally *tally = directory->state;
	struct stat status;

	CHECK_EQ(tally->children, 0);
	MUST(fstatat(directory->parent->fd, bd_tree_name(tree, directory), &status, 0));
	CHECK_EQ(status.st_ino, directory->inode);
	adopted += tally->visitor != gettid();
	if (tally->parent) {
		tally->parent->entries += tally->entries;
		tally->parent->children--;
	} else {
		total = tally->entries;
	}
	return 0;
}

static void check_tally(size_t entries, uint64_t threads)
{
	const struct bd_tree_job job = { .enter = enter,
					 .visit = visit,
					 .leave = leave,
					 .identifies = true,
					 .reads_whole = true };
	const struct batchdev_filter filter = { .exclude =
							(const char *const[]){ "hidden", NULL } };
	const struct batchdev_options run = { .threads = threads };
	const int descriptors = count_descriptors();

	caller = gettid();
	total = 0;
	CHECK_EQ(bd_traverse(&job,
			     &(struct bd_tree_options){ AT_FDCWD, "top", &filter, .run = &run }),
		 0);
	CHECK_EQ(total, entries);
	CHECK_EQ(live_tallies, 0);
	CHECK_EQ(count_descriptors(), descriptors);
}

static size_t make_top(uint64_t seed)
{
	char name[256];

	make_random_tree("top", seed, getenv("BATCHDEV_GUEST") ? 60 : 300);
	make_deep_tree("top/deep", 30);
	make_file(AT_FDCWD, "top/deep/down/hidden", 0);

	const int large = make_directory(AT_FDCWD, "top/large");

	for (int file = 0; file < 150; file++) {
		snprintf(name, sizeof(name), "%0255d", file);
		MUST(mknodat(large, name, S_IFREG, 0));
	}
	close(large);
	return count_by_walk("top", 0);
}

CASE(a_directory_is_left_after_its_last_child, ON_BACKENDS)
{
	const size_t entries = make_top(1);

	for (uint64_t round = 0; round < 8 || !adopted; round++) {
		CHECK(round < 1000);
		check_tally(entries, 1 + round % 8);
	}
}

CASE(the_enter_hook_can_get_a_descriptor, ON_BACKENDS)
{
	const size_t entries = make_top(2);

	for (int spare = 12; spare >= 4; spare -= 4) {
		limit_descriptors(spare);
		check_tally(entries, 1);
	}
}
