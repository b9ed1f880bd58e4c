/* SPDX-License-Identifier: MIT */
/* What the Python package needs of copytree, beyond the public interface. */
#ifndef BD_COPY_COPYTREE_H
#define BD_COPY_COPYTREE_H

#include <batchdev/copy.h>

/* Given all of a directory's names, it sets those to leave out to NULL. Negative ends the job. */
typedef int bd_name_chooser(void *context, const char *path, const char **names, size_t count);

/* As batchdev_copytree(). ignore may be NULL, and runs on the calling thread. */
int bd_copytree(int dir_fd, const char *source, const char *destination, unsigned int flags,
		const struct batchdev_filter *filter, batchdev_failure_handler *on_failure,
		void *context, bd_name_chooser *ignore, const struct batchdev_options *options);

#endif
