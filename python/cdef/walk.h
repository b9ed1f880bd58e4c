/* SPDX-License-Identifier: MIT */
/* For cffi: <batchdev/walk.h> and glue/walk.h. */

#define BATCHDEV_WALK_ONE_FILE_SYSTEM ...
#define BATCHDEV_DU_ONE_FILE_SYSTEM ...
#define BATCHDEV_DU_OVERLAPPING ...

struct batchdev_walk;
struct batchdev_du;

struct batchdev_listing {
	size_t depth;
	int error;
	...;
};

struct batchdev_usage {
	uint64_t bytes;
	uint64_t apparent_bytes;
	uint64_t files;
	uint64_t failures;
	...;
};

int batchdev_walk_new(struct batchdev_walk **walk, int dir_fd, const char *top, unsigned int flags);
int batchdev_du_new(struct batchdev_du **du, unsigned int flags,
		    int (*on_failure)(void *, const char *, int), void *context);
void batchdev_du_free(struct batchdev_du *du);
int batchdev_du_measure(struct batchdev_du *du, int dir_fd, const char *path,
			struct batchdev_usage *usage, const struct batchdev_options *options);

struct bdpy_walk {
	struct batchdev_walk *walk;
	struct batchdev_listing listing;
	bool as_bytes;
	...;
};

int bdpy_walk_read(struct bdpy_walk *state, const struct batchdev_options *options);
void bdpy_walk_end(struct bdpy_walk *state);

struct bdpy_failure {
	char *path;
	int error;
};

int bdpy_rmtree(const char *path, struct bdpy_failure *first,
		const struct batchdev_options *options);
void bdpy_failure_end(struct bdpy_failure *failure);

extern "Python" int bdpy_du_complain(void *context, const char *path, int error);
