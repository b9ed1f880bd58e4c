// SPDX-License-Identifier: MIT

#include "aio_long.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "module.h"

/* The loop copies contents up to this size into their bytes. It would stall on more. */
#define MOST_COPIED ((size_t)1 << 20)

/*
 * A wait for a peer can be long, and the program may close every descriptor meanwhile and
 * reuse the numbers. So the file is marked, with an owner that means nothing without O_ASYNC.
 */
struct file {
	struct bd_executor *executor;
	int fd;
	bool is_marked, is_stream;
};

struct contents {
	char *data;
	size_t size, capacity;
	/* What data is in, unless it is from malloc(). */
	PyObject *large;
};

static struct file mark(struct bd_executor *executor, int fd, int64_t first)
{
	const struct f_owner_ex owner = { F_OWNER_TID, gettid() };

	return (struct file){ executor, fd, !fcntl(fd, F_SETOWN_EX, &owner), first == -ESPIPE };
}

static bool is_ours(const struct file *file)
{
	struct f_owner_ex owner;

	return !file->is_marked || (!fcntl(file->fd, F_GETOWN_EX, &owner) &&
				    owner.type == F_OWNER_TID && owner.pid == gettid());
}

static int64_t transfer(const struct file *file, int nr, const char *data, size_t size,
			size_t offset)
{
	const struct batchdev_op op = {
		.nr = nr,
		.flags = BATCHDEV_OP_RETRY,
		.args = { file->fd, (uintptr_t)data, bd_min(size, BD_PIECE), offset },
	};
	int error = 0;
	const int64_t result =
		is_ours(file) ? bd_executor_call(file->executor, op, &error) : -EBADF;

	return error ? error : result;
}

static int64_t close_file(const struct file *file)
{
	return is_ours(file) ? bd_syscall3(SYS_close, file->fd, 0, 0) : -EBADF;
}

static struct contents make_large(size_t capacity)
{
	struct contents made = { .capacity = capacity };
	PyGILState_STATE gil;

	if (!bdpy_enter_python(&gil))
		return made;
	made.large = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)capacity);
	made.data = made.large ? PyBytes_AsString(made.large) : NULL;
	PyErr_Clear();
	PyGILState_Release(gil);
	return made;
}

static void discard(const struct contents *contents)
{
	if (!contents->large) {
		free(contents->data);
		return;
	}

	/* Giving the pages back is slow, so it is done before the GIL is taken. */
	const size_t page = getpagesize(), before = -(uintptr_t)contents->data % page;
	PyGILState_STATE gil;

	madvise(contents->data + before, (contents->capacity - before) / page * page,
		MADV_DONTNEED);
	if (!bdpy_enter_python(&gil))
		return;
	Py_DECREF(contents->large);
	PyGILState_Release(gil);
}

static bool move(struct contents *contents, struct contents to)
{
	if (!to.data)
		return false;
	to.size = contents->size;
	if (to.size)
		memcpy(to.data, contents->data, to.size);
	discard(contents);
	*contents = to;
	return true;
}

static bool grow(struct contents *contents, size_t capacity)
{
	char *data = realloc(contents->large ? NULL : contents->data, capacity);
	const struct contents grown = { data, contents->size, capacity, NULL };

	if (contents->large)
		return move(contents, grown);
	if (data)
		*contents = grown;
	return data;
}

static bool append(struct contents *contents, const char *data, size_t size)
{
	if (!size)
		return true;
	if (size > contents->capacity - contents->size &&
	    !grow(contents, 2 * (contents->size + size)))
		return false;
	memcpy(contents->data + contents->size, data, size);
	contents->size += size;
	return true;
}

/* st_size is only a guess: a pseudo-file's is wrong, and any file may change. */
static int make_room(struct contents *contents, const struct file *file, int64_t most)
{
	struct stat status;
	char byte;

	if (fstat(file->fd, &status) || status.st_size <= 0)
		return 0;
	if (status.st_size > most)
		return transfer(file, SYS_pread64, &byte, 1, most) > 0 ? -EFBIG : 0;
	if ((size_t)status.st_size > MOST_COPIED)
		return move(contents, make_large(status.st_size)) ? 0 : -ENOMEM;
	return grow(contents, status.st_size) ? 0 : -ENOMEM;
}

/* Returns 0 or an error. The call's slot is free by now, and takes what might not fit. */
static int64_t read_to_end(const struct file *file, const struct bdpy_call *call,
			   struct contents *contents)
{
	const int file_nr = file->is_stream ? SYS_read : SYS_pread64;
	const int nr = bdpy_lists(call) ? SYS_getdents64 : file_nr;

	while (bdpy_lists(call) || contents->size <= (size_t)call->number) {
		const size_t unused = contents->capacity - contents->size;
		const bool spills = unused < BDPY_SLOT_SIZE;
		const char *to = spills ? call->slot : contents->data + contents->size;
		const int64_t got =
			transfer(file, nr, to, spills ? BDPY_SLOT_SIZE : unused, contents->size);

		if (got <= 0)
			return got;
		if (!spills)
			contents->size += got;
		else if (!append(contents, to, got))
			return -ENOMEM;
	}
	return -EFBIG;
}

static int64_t error_of(int64_t result)
{
	if (result == BATCHDEV_NOT_RUN)
		return -ECANCELED;
	return result < 0 ? result : 0;
}

static int64_t gather(const struct file *file, const struct bdpy_call *call,
		      struct contents *contents, int64_t first, const char *spill, int64_t second)
{
	if (file->is_stream)
		return read_to_end(file, call, contents);
	if (first <= 0)
		return error_of(first);

	const bool is_long = second > 0 && call->kind == BDPY_READ;
	const int error = is_long ? make_room(contents, file, call->number) : 0;

	if (error)
		return error;
	if (!append(contents, call->slot, first))
		return -ENOMEM;
	if (second <= 0)
		return error_of(second);
	return append(contents, spill, second) ? read_to_end(file, call, contents) : -ENOMEM;
}

/* Stat every name, if that was asked for or the listing leaves a type unknown. */
static int add_stats(const struct file *file, struct bdpy_call *call,
		     const struct contents *listing)
{
	const size_t shortest = offsetof(struct dirent, d_name);
	const char **names = malloc((listing->size / shortest + 1) * sizeof(*names));
	const struct dirent *record;
	bool are_needed = call->number;
	size_t count = 0;
	int error = names ? 0 : -ENOMEM;

	for (size_t at = 0; names && at < listing->size; at += record->d_reclen) {
		record = (const void *)(listing->data + at);
		if (bdpy_is_dots(record))
			continue;
		names[count++] = record->d_name;
		are_needed |= record->d_type == DT_UNKNOWN;
	}
	if (count && are_needed) {
		call->stats = malloc(count * sizeof(*call->stats));
		error = call->stats
				? batchdev_stat_many(file->fd, names, count, AT_SYMLINK_NOFOLLOW,
						     call->stats, &file->executor->options)
				: -ENOMEM;
	}
	free(names);
	return error;
}

void bdpy_read_rest(struct bd_executor *executor, struct bdpy_call *call, int fd, int64_t first,
		    const char *spill, int64_t second)
{
	const struct file file = mark(executor, fd, first);
	struct contents contents = { 0 };
	int64_t error = gather(&file, call, &contents, first, spill, second);

	/* To readdir(), a directory that has been removed has only ended. */
	if (bdpy_lists(call) && error == -ENOENT)
		error = 0;
	if (!error && call->kind == BDPY_SCAN)
		error = add_stats(&file, call, &contents);
	close_file(&file);

	const bool must_move =
		contents.large ? contents.size != contents.capacity : contents.size > MOST_COPIED;

	if (!error && call->kind == BDPY_READ && must_move) {
		const bool moved = contents.size > MOST_COPIED
					   ? move(&contents, make_large(contents.size))
					   : grow(&contents, MOST_COPIED);

		error = moved ? 0 : -ENOMEM;
	}
	call->result = error ? error : (int64_t)contents.size;
	if (error)
		discard(&contents);
	else if (contents.large)
		call->large = contents.large;
	else
		call->buffer = contents.data;
}

/* Only a write to a FIFO or a device may be stopped. */
static bool goes_on(struct bdpy_call *call, const struct stat *status)
{
	const bool is_regular = !status || S_ISREG(status->st_mode);

	__atomic_store_n(&call->is_writing, is_regular, __ATOMIC_SEQ_CST);
	return is_regular;
}

void bdpy_write_rest(struct bd_executor *executor, struct bdpy_call *call, int fd, int64_t first)
{
	const struct file file = mark(executor, fd, first);
	const int nr = file.is_stream ? SYS_write : SYS_pwrite64;
	volatile sig_atomic_t *const interrupt = executor->options.interrupt;
	int64_t error = file.is_stream || bdpy_was_stopped(first) ? 0 : error_of(first);
	struct stat status;

	if (goes_on(call, fstat(fd, &status) ? NULL : &status))
		executor->options.interrupt = NULL;
	for (int64_t done = first > 0 ? first : 0; !error && done < call->number;) {
		const int64_t written =
			transfer(&file, nr, call->other + done, call->number - done, done);

		error = error_of(written);
		done += written;
	}

	const int64_t closed = close_file(&file);

	executor->options.interrupt = interrupt;
	call->result = error ? error : closed;
}

void bdpy_write_anyway(struct bd_executor *executor, struct bdpy_call *call,
		       struct batchdev_op open)
{
	volatile sig_atomic_t *const interrupt = executor->options.interrupt;
	struct stat status;
	int error = 0;

	goes_on(call, NULL);
	if (!goes_on(call, stat(call->path, &status) ? NULL : &status))
		return;
	executor->options.interrupt = NULL;
	call->opened = bd_executor_call(executor, open, &error);
	executor->options.interrupt = interrupt;
	if (error)
		call->opened = error;
	else if (call->opened >= 0)
		bdpy_write_rest(executor, call, (int)call->opened, 0);
}
