/* SPDX-License-Identifier: MIT */
/*
 * Whole directory trees: list one, remove one, or measure one.
 *
 * Below the top, no symbolic link is followed, and each directory is opened from
 * its parent's descriptor. So neither depth nor PATH_MAX is a limit. At most
 * BATCHDEV_WALK_MAX_FDS descriptors are held for each thread, and four in all are
 * enough if the process runs short. Relative paths start at dir_fd, which may be AT_FDCWD.
 *
 * A failure at one path does not end the job, which does all that it can and then returns the
 * first one's negative errno. An entry that has gone is no failure. These end it at once:
 *   -ECANCELED  abandoned through options
 *   -ENOMEM, or any other error of batchdev_run()
 */
#ifndef BATCHDEV_WALK_H
#define BATCHDEV_WALK_H

#include <batchdev/jobs.h>

BATCHDEV_BEGIN_DECLS

#define BATCHDEV_WALK_MAX_FDS 26

/* For any job: enter no directory on another device than the top's. */
#define BATCHDEV_WALK_ONE_FILE_SYSTEM (1U << 0)
/*
 * For the filter of any job but batchdev_rmtree(): leave out .git and what git would ignore. A file
 * of rules or settings that can't be read is a failure, and its directory is not listed.
 */
#define BATCHDEV_WALK_GITIGNORE (1U << 2)

/*
 * The part of a tree that a job works on. Zero is the default for each field, and NULL stands for
 * all of them. Only a scan takes include, max_depth and types: to other jobs they are -EINVAL.
 */
struct batchdev_filter {
	/*
	 * Arrays of the patterns that libbatchdev(3) describes, each ending with NULL. A malformed
	 * one is -EINVAL. A directory that is excluded is not entered. One that is not included
	 * is, if something below it may be.
	 */
	const char *const *include;
	const char *const *exclude;
	/* The deepest entries to give: 1 for the top's own. */
	size_t max_depth;
	/* The types to give, such as 1 << DT_REG | 1 << DT_LNK. */
	uint32_t types;
	uint32_t flags;
	uint64_t reserved[4];
};

/*
 * Told of each path that fails, with a negative errno, on the calling thread. Other threads may be
 * at work meanwhile, but not the one that failed. Non-zero ends the job with that value.
 */
typedef int batchdev_failure_handler(void *context, const char *path, int error);

/* For batchdev_walk_new(): enter links to directories too. A cycle fails with -ELOOP. */
#define BATCHDEV_WALK_FOLLOW_LINKS (1U << 1)

struct batchdev_walk;

/* One directory. What it points to is the walk's, and good until the next directory. */
struct batchdev_listing {
	const char *path; /* the top as given, joined with the names below it */
	size_t depth;	  /* 0 for the top */
	size_t count;
	const char *const *names; /* of every kind, in the directory's order, without . and .. */
	const struct batchdev_stat *stats; /* lstat(2) of each */
	size_t failed_stats;		   /* how many of those hold an error */
	int error; /* a negative errno if it could not be read; count is then 0 */
	int reserved;
	const char *failed_path; /* with an error: path, or the file of git's that failed */
};

/*
 * A walk from top, which may be a link to a directory. It is copied, and opened by
 * the first batchdev_walk_next(), which a chdir() does not mislead. Free *walk with
 * batchdev_walk_free(), at any point.
 */
int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags);
void batchdev_walk_free(struct batchdev_walk *walk);

/* Before the first directory: give the walk a filter, which is copied. A bad one ends the walk. */
int batchdev_walk_filter(struct batchdev_walk *walk, const struct batchdev_filter *filter);

/*
 * Give the next directory, depth first and parents first, and return 1. At the
 * end, and from then on, return 0, the first failure, or the error that ended the walk.
 * Threads share only the stats of large directories.
 */
int batchdev_walk_next(struct batchdev_walk *walk, struct batchdev_listing *listing,
		       const struct batchdev_options *options);

/* Do not open names[index] of the latest listing. -EINVAL if there is no such index. */
int batchdev_walk_skip(struct batchdev_walk *walk, size_t index);

/*
 * Remove a directory and all that is in it, or as much as can be removed. on_failure may be NULL.
 * The default is BATCHDEV_THREADS_AUTO.
 *
 * What the filter excludes stays, and so do the directories above it. A directory that it keeps the
 * job out of, as on another device, fails with -EXDEV. Nothing is removed if path is a symbolic
 * link (-ENOTDIR), or if it is "/" or ends in "." or ".." (-EINVAL).
 */
int batchdev_rmtree(int dir_fd, const char *path, const struct batchdev_filter *filter,
		    batchdev_failure_handler *on_failure, void *context,
		    const struct batchdev_options *options);

struct batchdev_size {
	uint64_t bytes;		 /* on disk */
	uint64_t apparent_bytes; /* the sum of st_size */
	/* Sparse files can add up past 64 bits. These are the next 64. */
	uint64_t bytes_high, apparent_bytes_high;
	uint64_t files;	      /* of every kind but directories */
	uint64_t directories; /* the top among them */
	uint64_t failures;
	uint64_t reserved[3];
};

/*
 * Measure one tree, in which a file with several links counts once. top is followed if it is a
 * link. on_failure may be NULL. *size grows from zero meanwhile, so the check in options can show
 * progress. The default is BATCHDEV_THREADS_AUTO.
 */
int batchdev_tree_size(int dir_fd, const char *top, const struct batchdev_filter *filter,
		       batchdev_failure_handler *on_failure, void *context,
		       struct batchdev_size *size, const struct batchdev_options *options);

/* Measures paths as du(1) does: a file counts once, for the first path that reaches it. */
struct batchdev_du;

/* The paths may repeat or nest, so remember every file, not only those with several links. */
#define BATCHDEV_DU_OVERLAPPING (1U << 1)

/* flags may also have BATCHDEV_WALK_ONE_FILE_SYSTEM. Free *du with batchdev_du_free(). */
int batchdev_du_new(struct batchdev_du **du, unsigned int flags,
		    batchdev_failure_handler *on_failure, void *context);
void batchdev_du_free(struct batchdev_du *du);

/* As batchdev_tree_size(), but a path that is a link is not followed, and the default is 1. */
int batchdev_du_measure(struct batchdev_du *du, int dir_fd, const char *path,
			struct batchdev_size *size, const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
