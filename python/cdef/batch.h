/* SPDX-License-Identifier: MIT */
/* For cffi: running, mapping and queueing a batch. glue/program.c fills in its ops. */

#define BATCHDEV_NR_INLINE ...
#define BATCHDEV_NR_LOAD ...
#define BATCHDEV_NR_STORE ...
#define BATCHDEV_NR_ADD ...
#define BATCHDEV_NR_SUB ...
#define BATCHDEV_NR_AND ...
#define BATCHDEV_OP_CLEANUP ...
#define BATCHDEV_OP_RETRY ...
#define BATCHDEV_OP_ACCEPT_FAILED ...
#define BATCHDEV_OP_MAY_FAIL ...
#define BATCHDEV_STATUS_NOT_RUN ...
#define BATCHDEV_STATUS_OK ...
#define BATCHDEV_STATUS_FAILED ...
#define BATCHDEV_ON_FAILED ...
#define BATCHDEV_ON_ZERO ...
#define BATCHDEV_ON_POSITIVE ...
#define BATCHDEV_END ...
#define BATCHDEV_ANY_CPU ...
#define AT_FDCWD ...
#define AT_REMOVEDIR ...
#define AT_SYMLINK_FOLLOW ...
#define AT_SYMLINK_NOFOLLOW ...
#define MAP_FIXED ...
#define MAP_SHARED ...
#define PROT_READ ...
#define PROT_WRITE ...
#define SOCK_CLOEXEC ...

struct timespec {
	long tv_sec;
	long tv_nsec;
};

typedef int... nlink_t;
typedef int... blksize_t;

struct stat {
	uint64_t st_dev;
	uint64_t st_ino;
	uint32_t st_mode;
	nlink_t st_nlink;
	uint32_t st_uid;
	uint32_t st_gid;
	uint64_t st_rdev;
	int64_t st_size;
	blksize_t st_blksize;
	int64_t st_blocks;
	struct timespec st_atim;
	struct timespec st_mtim;
	struct timespec st_ctim;
	...;
};

struct batchdev_batch;
int batchdev_run(struct batchdev_batch *batch, const struct batchdev_options *options);

struct batchdev_column {
	int op;
	unsigned int position;
	const void *base;
	size_t stride;
	uint64_t by_address;
};

struct batchdev_output {
	int op;
	int64_t *values;
	uint8_t *statuses;
};

struct batchdev_table {
	size_t rows;
	const struct batchdev_column *columns;
	size_t column_count;
	const struct batchdev_output *outputs;
	size_t output_count;
	int *errnos;
	...;
};

int batchdev_map(struct batchdev_batch *batch, const struct batchdev_table *table,
		 const struct batchdev_options *options);

struct bd_packed {
	size_t size;
	const int64_t *filled;
	uint64_t *starts;
	char *data;
	size_t used;
	...;
};

int bd_map_packed(struct batchdev_batch *batch, const struct batchdev_table *table,
		  struct bd_packed *const *packed, size_t rows_at_once,
		  const struct batchdev_options *options);
void bd_packed_free(struct bd_packed *packed);

struct batchdev_completion {
	int32_t error;
	...;
};

struct batchdev_ring;
int batchdev_ring_new(struct batchdev_ring **ring, unsigned int depth,
		      enum batchdev_backend backend);
void batchdev_ring_free(struct batchdev_ring *ring);
int batchdev_ring_queue(struct batchdev_ring *ring, struct batchdev_batch *batch,
			uint64_t user_data);
int batchdev_ring_reap(struct batchdev_ring *ring, struct batchdev_completion *completion);
int batchdev_ring_fd(struct batchdev_ring *ring);
int batchdev_ring_cancel(struct batchdev_ring *ring, struct batchdev_batch *batch);
int batchdev_ring_start_worker(struct batchdev_ring *ring, unsigned int idle_us, int cpu);
void batchdev_ring_report(const struct batchdev_ring *ring, struct batchdev_report *report);
