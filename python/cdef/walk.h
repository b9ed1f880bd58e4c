/* SPDX-License-Identifier: MIT */
/* For cffi: <batchdev/walk.h>, <batchdev/scan.h>, their private parts, and glue/walk.h. */

#define BATCHDEV_WALK_ONE_FILE_SYSTEM ...
#define BATCHDEV_WALK_FOLLOW_LINKS ...
#define BATCHDEV_RMTREE_ONE_FILE_SYSTEM ...
#define BD_RMTREE_MENDS ...
#define BD_RMTREE_ANNOUNCES ...
#define BATCHDEV_SCAN_ONE_FILE_SYSTEM ...
#define BATCHDEV_SCAN_STAT ...
#define BATCHDEV_DU_ONE_FILE_SYSTEM ...

struct batchdev_walk;

struct batchdev_listing {
	size_t depth;
	int error;
	...;
};

int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags);

struct bdpy_walk {
	struct batchdev_walk *walk;
	struct batchdev_listing listing;
	bool as_bytes;
	...;
};

int batchdev_walk_next(struct batchdev_walk *walk, struct batchdev_listing *listing,
		       const struct batchdev_options *options);
void batchdev_walk_free(struct batchdev_walk *walk);

enum bd_removal_step {
	BD_STEP_OPEN,
	BD_STEP_LIST,
	BD_STEP_UNLINK,
	BD_STEP_RMDIR,
	...
};

int bd_rmtree(int dir_fd, const char *path, unsigned int flags,
	      int (*observer)(void *, const char *, int, enum bd_removal_step), void *context,
	      const struct batchdev_options *options);

struct batchdev_size {
	uint64_t bytes, apparent_bytes, bytes_high, apparent_bytes_high, files, directories;
	...;
};

int batchdev_tree_size(int dir_fd, const char *top, unsigned int flags, const char *const *exclude,
		       int (*on_failure)(void *, const char *, int), void *context,
		       struct batchdev_size *size, const struct batchdev_options *options);

struct batchdev_filter {
	const char *const *include;
	const char *const *exclude;
	size_t max_depth;
	uint32_t types;
	uint32_t flags;
	...;
};

struct batchdev_scan;

int batchdev_scan_new(struct batchdev_scan **scan, int dir_fd, const char *top,
		      const struct batchdev_filter *filter);
int bd_scan_fill(struct batchdev_scan *scan, const struct batchdev_options *options);
void batchdev_scan_free(struct batchdev_scan *scan);

extern "Python" int bdpy_hear_failure(void *context, const char *path, int error);
extern "Python" int bdpy_hear_step(void *context, const char *path, int error,
				   enum bd_removal_step step);
