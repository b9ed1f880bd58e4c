/* SPDX-License-Identifier: MIT */
/*
 * Compare the driver's short paths with direct calls. A request is made several times in one
 * batch, and as often directly. Results and bytes must agree, and the counters in fdinfo must
 * show the path that the case expects:
 *
 *	const int dir = set_scene();
 *
 *	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), TEXT_SIZE);
 */
#ifndef SUPPORT_SHORT_H
#define SUPPORT_SHORT_H

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "process.h"
#include "running.h"

#define PAGE 4096L
#define ROOM (2 * PAGE)
#define POISON 0xa5
#define ROWS 3

#define TEXT "what the file holds"
#define TEXT_SIZE ((long)sizeof(TEXT) - 1)
#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY)

/*
 * Enter a new tmpfs, and return a descriptor of its "dir", in which "file" holds TEXT.
 * If SHORT_ON_OVERLAY is set, enter an overlay instead, which has those in its lower layer.
 */
int set_scene(void);
int open_directory(const char *path);
void put_file(int dir, const char *name, const char *text);
void put_file_of_size(int dir, const char *name, size_t size);
/*
 * Make a file system in "image", which mkfs's options must name, and mount it on a directory of
 * the type's name. Returns a descriptor of that, in which "file" holds TEXT.
 */
int mount_disk(const char *type, const char *options);
int mount_ext4(void);

enum request_call {
	CALL_STAT,
	/* The row of batchdev_read_many(): open, read, read again, close. */
	CALL_OPEN,
	/* These two take the size as their mode. */
	CALL_ACCESS,
	CALL_ACCESS2,
	CALL_READLINK,
};

struct request {
	enum request_call call;
	long dir;
	const char *name;
	long flags;
	size_t size;
	int rows;
	/* If not 0, a first read of more than this is not followed by a second. */
	long limit;
	/* For the first read or the stat, and for the second read. If NULL, the outcome's own. */
	char *buffer, *spill;
	const char *source_file;
	int source_line;
};

#define SIZED_REQUEST(call, dir, name, flags, size) \
	((struct request){ call, dir, name, flags, size, ROWS, 0, NULL, NULL, __FILE__, __LINE__ })
#define REQUEST(call, dir, name, flags) SIZED_REQUEST(call, dir, name, flags, ROOM)
#define STAT(dir, name) REQUEST(CALL_STAT, dir, name, 0)
#define LSTAT(dir, name) REQUEST(CALL_STAT, dir, name, AT_SYMLINK_NOFOLLOW)
#define READ(dir, name) REQUEST(CALL_OPEN, dir, name, READ_FLAGS)
#define ACCESS(dir, name, mode) SIZED_REQUEST(CALL_ACCESS, dir, name, 0, mode)
#define ACCESS2(dir, name, mode, flags) SIZED_REQUEST(CALL_ACCESS2, dir, name, flags, mode)
#define READLINK(dir, name) REQUEST(CALL_READLINK, dir, name, 0)

enum step {
	STAT_OR_OPEN,
	FIRST_READ,
	SECOND_READ,
	CLOSE,
	/* Of the descriptor that a longer file leaves open. */
	LEFT_OFFSET,
	LEFT_STATUS_FLAGS,
	LEFT_DESCRIPTOR_FLAGS,
	STEPS
};

struct outcome {
	union {
		char buffer[ROOM];
		struct stat status;
	};
	char spill[ROOM];
	long values[STEPS];
} __attribute__((aligned(PAGE)));

/* Each row's outcome in the latest run. */
extern struct outcome batched[ROWS], direct[ROWS];

enum path {
	SHORT_PATH,
	FULL_PATH,
	/* The driver is free to choose. */
	EITHER_PATH,
};

/* Observes a side effect, from just before a run until just after it. */
struct watch {
	void (*start)(void);
	void (*report)(FILE *to);
};

/* The watch may be NULL. Each returns its report, which is good until that function's next call. */
const char *run_batched(struct request request, enum path path, const struct watch *watch);
const char *run_directly(struct request request, const struct watch *watch);

bool same_outcome(const struct outcome *a, const struct outcome *b);
void expect_outcome(struct request request, const struct outcome *got, const struct outcome *due);

/*
 * Run both ways. Returns the first row's errno, or else what its call or first read gave.
 * A stat's name is also given to faccessat2 and readlinkat, which find it in the same way.
 */
long compare(struct request request, enum path path);
/* Also compare what the watch reports, and return that. */
const char *compare_watched(struct request request, enum path path, struct watch watch);

/* Compare each call on a name. The size is what its first read gives. */
void expect_file(int dir, const char *name, enum path path, long size);
void expect_missing(int dir, const char *name, enum path path);

/* For a batch of the case's own making. Fills in the op of each step up to CLOSE, or -1. */
void add_row(struct batchdev_batch *batch, struct request request, struct outcome *outcome,
	     int ops[CLOSE + 1]);

/* A counter in the fdinfo of the library's descriptor, even once the case is confined. */
long counter(const char *name);

#endif
