/* SPDX-License-Identifier: MIT */
/* For cffi: the part of <batchdev/jobs.h> that glue/jobs.c does not call. */

struct batchdev_stat {
	...;
};

struct batchdev_sampler;

int batchdev_sampler_new(struct batchdev_sampler **sampler, const char *const *paths, size_t count,
			 const struct batchdev_options *options);
void batchdev_sampler_free(struct batchdev_sampler *sampler);
