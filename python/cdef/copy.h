/* SPDX-License-Identifier: MIT */
/* For cffi: <batchdev/copy.h>. */

#define BATCHDEV_COPYTREE_SYMLINKS ...
#define BATCHDEV_COPYTREE_DIRS_EXIST_OK ...
#define BATCHDEV_COPYTREE_LINK ...

int batchdev_copy_many(int dir_fd, void *pairs, size_t count, int *errors,
		       const struct batchdev_options *options);
int batchdev_copytree(int dir_fd, const char *source, const char *destination, unsigned int flags,
		      const char *const *exclude, int (*on_failure)(void *, const char *, int),
		      void *context, const struct batchdev_options *options);
