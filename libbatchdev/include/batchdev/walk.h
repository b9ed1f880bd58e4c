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

/* Enter no directory on another device than the top's. */
#define BATCHDEV_WALK_ONE_FILE_SYSTEM (1U << 0)
/* Enter links to directories too. One that leads back to an ancestor fails with -ELOOP. */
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
	int reserved[3];
};

/*
 * A walk from top, which may be a link to a directory. It is copied, and opened by
 * the first batchdev_walk_next(), which a chdir() does not mislead. Free *walk with
 * batchdev_walk_free(), at any point.
 */
int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags);
void batchdev_walk_free(struct batchdev_walk *walk);

/*
 * Give the next directory, depth first and parents first, and return 1. At the
 * end, and from then on, return 0, the first failure, or the error that ended the walk.
 * Threads share only the stats of large directories.
 */
int batchdev_walk_next(struct batchdev_walk *walk, struct batchdev_listing *listing,
		       const struct batchdev_options *options);

/* Do not open names[index] of the latest listing. -EINVAL if there is no such index. */
int batchdev_walk_skip(struct batchdev_walk *walk, size_t index);

/* Told of each path that fails, with a negative errno. Non-zero ends the job with that value. */
typedef int batchdev_failure_handler(void *context, const char *path, int error);

/*
 * Remove a directory and all that is in it, or as much as can be removed. Returns
 * 0, or the negative errno of the first failure. on_failure may be NULL.
 *
 * Nothing is removed if path is a symbolic link (-ENOTDIR), or if it is "/" or
 * ends in "." or ".." (-EINVAL). What someone else removes first is no failure.
 */
int batchdev_rmtree(int dir_fd, const char *path, batchdev_failure_handler *on_failure,
		    void *context, const struct batchdev_options *options);

/* Leave a directory that is on another device than the path's, which fails with -EXDEV. */
#define BATCHDEV_RMTREE_ONE_FILE_SYSTEM (1U << 0)

/* The same with flags, and with BATCHDEV_THREADS_AUTO as the default. */
int batchdev_rmtree_with(int dir_fd, const char *path, unsigned int flags,
			 batchdev_failure_handler *on_failure, void *context,
			 const struct batchdev_options *options);

/* Count nothing on another device than the path's. */
#define BATCHDEV_DU_ONE_FILE_SYSTEM (1U << 0)
/* The paths may repeat or nest, so remember every file, not only those with several links. */
#define BATCHDEV_DU_OVERLAPPING (1U << 1)

/* Measures paths as du(1) does: a file counts once, for the first path that reaches it. */
struct batchdev_du;

struct batchdev_usage {
	uint64_t bytes;		 /* on disk */
	uint64_t apparent_bytes; /* the sum of st_size */
	uint64_t files;		 /* of every kind; 0 if the path failed, or was counted before */
	uint64_t failures;
	/* Sparse files can add up past 64 bits. These are the next 64. */
	uint64_t bytes_high, apparent_bytes_high;
};

/* on_failure may be NULL. Free *du with batchdev_du_free(). */
int batchdev_du_new(struct batchdev_du **du, unsigned int flags,
		    batchdev_failure_handler *on_failure, void *context);
void batchdev_du_free(struct batchdev_du *du);

/*
 * Measure path, which is not followed if it is a link. *usage grows
 * from zero meanwhile, so the check in options can show progress.
 */
int batchdev_du_measure(struct batchdev_du *du, int dir_fd, const char *path,
			struct batchdev_usage *usage, const struct batchdev_options *options);

struct batchdev_size {
	uint64_t bytes;		 /* on disk */
	uint64_t apparent_bytes; /* the sum of st_size */
	uint64_t bytes_high, apparent_bytes_high;
	uint64_t files;	      /* of every kind but directories */
	uint64_t directories; /* the top among them */
	uint64_t failures;
	uint64_t reserved[3];
};

/*
 * Measure one tree, in which a file with several links counts once. top is
 * followed if it is a link. flags may be BATCHDEV_DU_ONE_FILE_SYSTEM. exclude is NULL, or
 * fnmatch(3) patterns for the names to leave out, ending with NULL. on_failure may be NULL.
 * The default is BATCHDEV_THREADS_AUTO.
 */
int batchdev_tree_size(int dir_fd, const char *top, unsigned int flags, const char *const *exclude,
		       batchdev_failure_handler *on_failure, void *context,
		       struct batchdev_size *size, const struct batchdev_options *options);

BATCHDEV_END_DECLS

#endif
