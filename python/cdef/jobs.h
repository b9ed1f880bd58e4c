/* SPDX-License-Identifier: MIT */
/* For cffi: <batchdev/jobs.h> and glue/job_collector.h. The glue makes the arrays, hence void. */

#define BATCHDEV_WRITE_ATOMIC ...
#define BATCHDEV_WRITE_FSYNC ...
#define BATCHDEV_MKDIR_PARENTS ...
#define BATCHDEV_MKDIR_EXIST_OK ...

struct batchdev_stat {
	...;
};

typedef int batchdev_receiver(void *context, size_t index, const void *data, ssize_t size);

struct bd_sink {
	batchdev_receiver *receive;
	void *context;
	...;
};

struct bdpy_collector {
	struct bd_sink sink;
	...;
};

int batchdev_stat_many(int dir_fd, void *paths, size_t count, int flags, void *stats,
		       const struct batchdev_options *options);
int bd_read_files(int dir_fd, void *paths, size_t count, size_t max_size,
		  const struct bd_sink *sink, const struct batchdev_options *options);
int batchdev_readlink_many(int dir_fd, void *paths, size_t count, batchdev_receiver *receive,
			   void *context, const struct batchdev_options *options);
int batchdev_write_many(int dir_fd, void *files, size_t count, unsigned int mode,
			unsigned int flags, int *errors, const struct batchdev_options *options);
int batchdev_unlink_many(int dir_fd, void *paths, size_t count, int *errors,
			 const struct batchdev_options *options);
int batchdev_send_many(void *sockets, size_t count, const void *data, size_t size, ssize_t *sent,
		       const struct batchdev_options *options);
int batchdev_link_many(int source_dir_fd, int destination_dir_fd, void *pairs, size_t count,
		       int flags, int *errors, const struct batchdev_options *options);
int batchdev_symlink_many(int dir_fd, void *pairs, size_t count, int *errors,
			  const struct batchdev_options *options);
int batchdev_rename_many(int source_dir_fd, int destination_dir_fd, void *pairs, size_t count,
			 unsigned int flags, int *errors, const struct batchdev_options *options);
int batchdev_chmod_many(int dir_fd, void *modes, size_t count, int *errors,
			const struct batchdev_options *options);
int batchdev_utime_many(int dir_fd, void *times, size_t count, int flags, int *errors,
			const struct batchdev_options *options);
int batchdev_mkdir_many(int dir_fd, void *paths, size_t count, unsigned int mode,
			unsigned int flags, int *errors, const struct batchdev_options *options);

struct batchdev_sampler;

int bd_sampler_sample(struct batchdev_sampler *sampler, const struct bd_sink *sink,
		      const struct batchdev_options *options);

int batchdev_sampler_new(struct batchdev_sampler **sampler, const char *const *paths, size_t count,
			 const struct batchdev_options *options);
int batchdev_sampler_add(struct batchdev_sampler *sampler, const char *path);
int batchdev_sampler_remove(struct batchdev_sampler *sampler, const char *path);
void batchdev_sampler_free(struct batchdev_sampler *sampler);
