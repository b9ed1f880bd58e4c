// SPDX-License-Identifier: MIT
/*
 * which COMMAND...
 *
 * Find each command in $PATH. One batch tries every directory, and jumps to its
 * end at the first executable regular file, so later directories are not touched.
 */

#include <batchdev.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct candidate {
	char *path;
	struct stat status;
	/* The op that gives zero if this is the one. */
	int result;
};

static void add_test(struct batchdev_batch *batch, struct candidate *candidate)
{
	const struct batchdev_arg here = batchdev_int(AT_FDCWD);
	struct stat *status = &candidate->status;
	const int next = batchdev_label(batch);

	batchdev_jump(batch, batchdev_faccessat(batch, here, candidate->path, X_OK),
		      BATCHDEV_ON_FAILED, next);
	batchdev_jump(batch, batchdev_fstatat(batch, here, candidate->path, status, 0),
		      BATCHDEV_ON_FAILED, next);

	const int mode = batchdev_load(batch, batchdev_ptr(&status->st_mode), sizeof(mode_t));
	const int type = batchdev_and(batch, batchdev_ref(mode), batchdev_int(S_IFMT));

	candidate->result = batchdev_sub(batch, batchdev_ref(type), batchdev_int(S_IFREG));
	batchdev_jump(batch, candidate->result, BATCHDEV_ON_ZERO, BATCHDEV_END);
	batchdev_place(batch, next);
}

static bool print_first_hit(const char *search_path, const char *command)
{
	/* No search path has more directories than this, even if all are empty. */
	struct candidate *candidates = calloc(strlen(search_path) + 1, sizeof(*candidates));
	struct batchdev_batch *batch = batchdev_new();
	size_t count = 0;
	bool found = false;

	if (!candidates || !batch)
		errx(2, "out of memory");
	for (const char *directory = search_path;; directory++) {
		const int length = (int)strcspn(directory, ":");

		/* An empty one stands for the working directory. */
		if (asprintf(&candidates[count].path, "%.*s%s%s", length, directory,
			     length ? "/" : "", command) < 0)
			errx(2, "out of memory");
		add_test(batch, &candidates[count++]);
		directory += length;
		if (!*directory)
			break;
	}

	const int error = batchdev_run(batch, NULL);

	if (error)
		errx(2, "can't run the batch: %s", strerror(-error));
	for (size_t i = 0; i < count; i++) {
		if (batchdev_get_result(batch, candidates[i].result) == 0) {
			puts(candidates[i].path);
			found = true;
		}
		free(candidates[i].path);
	}
	batchdev_free(batch);
	free(candidates);
	return found;
}

int main(int argc, char **argv)
{
	const char *search_path = getenv("PATH");
	bool all_found = true;

	if (argc < 2)
		errx(2, "usage: which COMMAND...");
	for (int i = 1; i < argc; i++) {
		const char *directories = search_path ? search_path : "/bin:/usr/bin";

		all_found &= print_first_hit(strchr(argv[i], '/') ? "" : directories, argv[i]);
	}
	return !all_found;
}
