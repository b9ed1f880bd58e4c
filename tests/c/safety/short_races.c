// SPDX-License-Identifier: MIT
/* What another thread does during a batch shows in the next row, as in the next direct call. */

#include <sched.h>
#include <sys/fsuid.h>

#include "support/short_meddler.h"

/* Above any number that a row's open gives. */
#define DIR_FD 100
#define OTHER_TEXT "other"
#define ROUNDS 30

static int original, other;

static void set_scene_with_other(void)
{
	original = set_scene();
	MUST(dup2(original, DIR_FD));
	MUST(mkdir("other", 0755));
	other = open_directory("other");
	put_file(other, "file", OTHER_TEXT);
	MUST(link("dir/file", "kept"));
	prepare_to_meddle();
}

/* Each change, and what undoes it. */

static void exchange_files(void)
{
	MUST(renameat2(original, "file", other, "file", RENAME_EXCHANGE));
}

static void unlink_file(void)
{
	MUST(unlink("dir/file"));
}

static void link_file(void)
{
	MUST(link("kept", "dir/file"));
}

static void cover_file(void)
{
	MUST(mount("other/file", "dir/file", NULL, MS_BIND, NULL));
}

static void uncover_file(void)
{
	MUST(umount2("dir/file", MNT_DETACH));
}

static void close_directory(void)
{
	MUST(close(DIR_FD));
}

static void replace_directory(void)
{
	MUST(dup2(other, DIR_FD));
}

static void restore_directory(void)
{
	MUST(dup2(original, DIR_FD));
}

static void enter_other(void)
{
	MUST(fchdir(other));
}

static void enter_original(void)
{
	MUST(fchdir(original));
}

static void forbid_search(void)
{
	MUST(fchmod(original, 0600));
}

static void allow_search(void)
{
	MUST(fchmod(original, 0755));
}

static struct change {
	void (*make)(void), (*undo)(void);
	/* What a row gives meanwhile, or 0 for the other file. */
	long error;
} change;

static void check_change_between_rows(struct request request)
{
	static struct outcome before;

	run_directly(request, NULL);
	before = direct[0];
	run_batched(request, SHORT_PATH, during_second_row(change.make));
	run_directly(request, NULL);
	CHECK(!same_outcome(&before, &direct[0]));
	expect_outcome(request, &batched[0], &before);
	expect_outcome(request, &batched[1], &before);
	expect_outcome(request, &batched[2], &direct[0]);
	change.undo();
}

static volatile bool finished;
static volatile int rounds;

/* So that each state lasts long enough to be seen. */
static void await_next_round(void)
{
	for (const int now = rounds; rounds == now && !finished;)
		sched_yield();
}

static void *change_back_and_forth(void *unused)
{
	while (!finished) {
		change.make();
		await_next_round();
		change.undo();
		await_next_round();
	}
	return unused;
}

static bool shows(struct request request, const struct outcome *outcome, const char *text)
{
	const long *values = outcome->values, size = strlen(text);

	if (request.call == CALL_ACCESS2 || request.call == CALL_READLINK)
		return values[STAT_OR_OPEN] == (request.call == CALL_READLINK ? -EINVAL : 0);
	if (request.call == CALL_STAT)
		return !values[STAT_OR_OPEN] && outcome->status.st_size == size;
	return values[FIRST_READ] == size && !memcmp(outcome->buffer, text, size) &&
	       !values[SECOND_READ] && !values[CLOSE];
}

/* Every row shows one state or the other, and both are seen. */
static void check_change_at_any_time(struct request request)
{
	int changed = 0, unchanged = 0;

	finished = false;

	const pthread_t meddler = start_thread(change_back_and_forth, NULL);

	for (rounds = 0; rounds < ROUNDS || !changed || !unchanged; rounds++) {
		run_batched(request, EITHER_PATH, NULL);
		for (const struct outcome *row = batched; row < batched + ROWS; row++) {
			if (shows(request, row, TEXT))
				unchanged++;
			else if (change.error ? row->values[STAT_OR_OPEN] == change.error
					      : shows(request, row, OTHER_TEXT))
				changed++;
			else
				FAIL("a row gave %ld, then %ld", row->values[0], row->values[1]);
		}
	}
	finished = true;
	join_thread(meddler);
}

static void check_change(int dir, struct change wanted)
{
	change = wanted;
	check_change_between_rows(STAT(dir, "file"));
	check_change_between_rows(READ(dir, "file"));
	check_change_at_any_time(STAT(dir, "file"));
	check_change_at_any_time(READ(dir, "file"));
	/* These can't tell one regular file from another. */
	if (change.error) {
		check_change_at_any_time(ACCESS2(dir, "file", F_OK, AT_EACCESS));
		check_change_at_any_time(READLINK(dir, "file"));
	}
}

static void check_as_root(struct change wanted)
{
	set_scene_with_other();
	check_change(DIR_FD, wanted);
}

CASE(rename_meanwhile, ON_PATHS)
{
	check_as_root((struct change){ exchange_files, exchange_files, 0 });
}

CASE(unlink_meanwhile, ON_PATHS)
{
	check_as_root((struct change){ unlink_file, link_file, -ENOENT });
}

CASE(mount_meanwhile, ON_PATHS)
{
	check_as_root((struct change){ cover_file, uncover_file, 0 });
}

CASE(close_meanwhile, ON_PATHS)
{
	check_as_root((struct change){ close_directory, restore_directory, -EBADF });
}

CASE(dup2_meanwhile, ON_PATHS)
{
	check_as_root((struct change){ replace_directory, restore_directory, 0 });
}

CASE(chdir_meanwhile, ON_PATHS)
{
	set_scene_with_other();
	enter_original();
	check_change(AT_FDCWD, (struct change){ enter_other, enter_original, 0 });
}

CASE(link_is_replaced_meanwhile, ON_PATHS)
{
	set_scene_with_other();
	unlink_file();
	MUST(unlink("other/file"));
	MUST(symlink("one", "dir/file"));
	MUST(symlink("another", "other/file"));
	change = (struct change){ exchange_files, exchange_files, 0 };
	check_change_between_rows(READLINK(DIR_FD, "file"));
}

CASE(chmod_meanwhile, ON_PATHS)
{
	set_scene_with_other();
	MUST(fchown(original, NOBODY, NOBODY));
	setfsuid(NOBODY);
	check_change(DIR_FD, (struct change){ forbid_search, allow_search, -EACCES });
}
