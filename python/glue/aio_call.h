/* SPDX-License-Identifier: MIT */
/* One call that a task awaits, and its outcome. */
#ifndef BDPY_AIO_CALL_H
#define BDPY_AIO_CALL_H

#include <Python.h>
#include <batchdev/jobs.h>
#include <dirent.h>

/* What the first read of a file or a directory asks for. */
#define BDPY_SLOT_SIZE ((size_t)32 << 10)

enum bdpy_call_kind {
	BDPY_STAT,
	BDPY_READ,
	BDPY_WRITE,
	BDPY_READLINK,
	BDPY_UNLINK,
	BDPY_MKDIR,
	BDPY_RENAME,
	BDPY_LIST,
	BDPY_SCAN,
};

struct bdpy_call {
	enum bdpy_call_kind kind;
	int dir_fd;
	const char *path;
	/* Flags, a mode, a size, the directory of a new name, or whether to stat each entry. */
	long long number;
	/* The data to write, or the new name. */
	const char *other;
	/* Where a record, a link's target or the first read goes. */
	char *slot;
	bool is_beneath;

	/* Ops store these, as the driver keeps a batch's own results until it returns. */
	int64_t opened, result;
	/* Set while a signal could cut a regular file short. */
	uint64_t is_writing;
	/* Contents that outgrew the slot are in one of these: from malloc(), or a bytes. */
	char *buffer;
	PyObject *large;
	/* NULL, or one for each name of a scan. */
	struct batchdev_stat *stats;

	/* A listing's names so far, and how many bytes of it those took. */
	PyObject *names;
	int64_t decoded;
};

static inline bool bdpy_lists(const struct bdpy_call *call)
{
	return call->kind == BDPY_LIST || call->kind == BDPY_SCAN;
}

static inline bool bdpy_is_dots(const struct dirent *record)
{
	return !strcmp(record->d_name, ".") || !strcmp(record->d_name, "..");
}

#endif
