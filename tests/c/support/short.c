// SPDX-License-Identifier: MIT

#include "short.h"

#include <stdlib.h>

#include "fdinfo.h"

#define REPORT_SIZE 2048

#define FAIL_REQUEST(request, ...) \
	check_fail((request).source_file, (request).source_line, __VA_ARGS__)

struct outcome batched[ROWS], direct[ROWS];
static int fdinfo = -1;

int open_directory(const char *path)
{
	return MUST(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static void put_bytes(int dir, const char *name, const char *bytes, size_t size)
{
	const int file = MUST(openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC, 0644));

	CHECK_EQ(OR_ERRNO(write(file, bytes, size)), size);
	MUST(close(file));
}

void put_file(int dir, const char *name, const char *text)
{
	put_bytes(dir, name, text, strlen(text));
}

void put_file_of_size(int dir, const char *name, size_t size)
{
	static char bytes[4 * ROOM];

	CHECK_LE(size, sizeof(bytes));
	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)(i % 251);
	put_bytes(dir, name, bytes, size);
}

static void enter_overlay(void)
{
	MUST(mkdir("lower", 0755));
	MUST(mkdir("lower/scene", 0755));
	MUST(rename("dir", "lower/scene/dir"));
	MUST(mkdir("upper", 0755));
	MUST(mkdir("work", 0755));
	MUST(mkdir("top", 0755));
	MUST(mount("none", "top", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"));
	/* Not its root, which takes no short path. The case's own directory stays the parent. */
	MUST(mount("top/scene", ".", NULL, MS_BIND, NULL));
	MUST(chdir("../tmpfs"));
}

int set_scene(void)
{
	umask(022);
	mount_privately("tmpfs");
	MUST(chdir("tmpfs"));
	MUST(mkdir("dir", 0755));
	put_file(AT_FDCWD, "dir/file", TEXT);
	if (getenv("SHORT_ON_OVERLAY"))
		enter_overlay();
	warm_up();
	fdinfo = fdinfo_open(fdinfo_find_device());
	return open_directory("dir");
}

int mount_disk(const char *type, const char *options)
{
	char command[256];

	MUST(mkdir(type, 0755));
	snprintf(command, sizeof(command),
		 "mkfs.%s -q %s >/dev/null && { test -e /sys/module/loop || modprobe loop; } && "
		 "mount -t %s -o loop image %s",
		 type, options, type, type);
	CHECK_EQ(system(command), 0);

	const int top = open_directory(type);

	put_file(top, "file", TEXT);
	return top;
}

int mount_ext4(void)
{
	return mount_disk("ext4", "-b 4096 -O ^has_journal image 2M");
}

long counter(const char *name)
{
	char text[1024] = "", label[64];

	MUST(pread(fdinfo, text, sizeof(text) - 1, 0));
	snprintf(label, sizeof(label), "\n%s:", name);

	const char *line = strstr(text, label);

	if (!line)
		FAIL("fdinfo has no %s", name);
	return strtol(line + strlen(label), NULL, 10);
}

/* The request, with its buffers chosen and its outcome blank. */
static struct request prepare(struct request request, struct outcome *outcome)
{
	memset(outcome->buffer, POISON, ROOM);
	memset(outcome->spill, POISON, ROOM);
	for (int step = 0; step < STEPS; step++)
		outcome->values[step] = BATCHDEV_NOT_RUN;
	request.buffer = request.buffer ?: outcome->buffer;
	request.spill = request.spill ?: outcome->spill;
	return request;
}

static int add_read(struct batchdev_batch *batch, int opened, char *to, size_t size)
{
	return BATCHDEV_SYSCALL(batch, SYS_read, batchdev_ref(opened), batchdev_ptr(to),
				batchdev_int(size));
}

/* A request that is one call: its number, and the arguments after the name. */
static struct single {
	long nr, third, fourth;
} single_call(struct request request)
{
	switch (request.call) {
	case CALL_ACCESS:
		return (struct single){ SYS_faccessat, request.size, request.flags };
	case CALL_ACCESS2:
		return (struct single){ SYS_faccessat2, request.size, request.flags };
	case CALL_READLINK:
		return (struct single){ SYS_readlinkat, (long)request.buffer, request.size };
	default:
		return (struct single){ SYS_newfstatat, (long)request.buffer, request.flags };
	}
}

void add_row(struct batchdev_batch *batch, struct request request, struct outcome *outcome,
	     int ops[CLOSE + 1])
{
	request = prepare(request, outcome);
	if (request.call != CALL_OPEN) {
		const struct single call = single_call(request);

		ops[STAT_OR_OPEN] = ADD_CALL(batch, call.nr, request.dir, (long)request.name,
					     call.third, call.fourth);
		ops[FIRST_READ] = ops[SECOND_READ] = ops[CLOSE] = -1;
		return;
	}

	const int to_close = batchdev_label(batch);
	const int opened =
		ADD_CALL(batch, SYS_openat, request.dir, (long)request.name, request.flags);

	ops[STAT_OR_OPEN] = opened;
	ops[FIRST_READ] = add_read(batch, opened, request.buffer, request.size);
	batchdev_jump(batch, ops[FIRST_READ], BATCHDEV_ON_FAILED | BATCHDEV_ON_ZERO, to_close);
	if (request.limit) {
		const int spare = batchdev_sub(batch, batchdev_int(request.limit),
					       batchdev_ref(ops[FIRST_READ]));

		batchdev_jump(batch, spare, BATCHDEV_ON_FAILED, to_close);
	}
	ops[SECOND_READ] = add_read(batch, opened, request.spill, request.size);
	batchdev_jump(batch, ops[SECOND_READ], BATCHDEV_ON_POSITIVE, BATCHDEV_END);
	batchdev_place(batch, to_close);
	ops[CLOSE] = BATCHDEV_SYSCALL(batch, SYS_close, batchdev_ref(opened));
}

static void call_row(struct request request, long *values)
{
	if (request.call != CALL_OPEN) {
		const struct single call = single_call(request);

		values[STAT_OR_OPEN] = OR_ERRNO(
			syscall(call.nr, request.dir, request.name, call.third, call.fourth));
		return;
	}

	const long fd = OR_ERRNO(syscall(SYS_openat, request.dir, request.name, request.flags, 0));

	values[STAT_OR_OPEN] = fd;
	if (fd < 0)
		return;
	values[FIRST_READ] = OR_ERRNO(syscall(SYS_read, fd, request.buffer, request.size));
	if (values[FIRST_READ] > 0 && (!request.limit || values[FIRST_READ] <= request.limit))
		values[SECOND_READ] = OR_ERRNO(syscall(SYS_read, fd, request.spill, request.size));
	if (values[SECOND_READ] <= 0)
		values[CLOSE] = OR_ERRNO(syscall(SYS_close, fd));
}

static void close_if_left_open(long *values)
{
	const int fd = values[STAT_OR_OPEN];

	if (values[SECOND_READ] <= 0)
		return;
	values[LEFT_OFFSET] = OR_ERRNO(lseek(fd, 0, SEEK_CUR));
	values[LEFT_STATUS_FLAGS] = OR_ERRNO(fcntl(fd, F_GETFL));
	values[LEFT_DESCRIPTOR_FLAGS] = OR_ERRNO(fcntl(fd, F_GETFD));
	MUST(close(fd));
}

static void take_report(const struct watch *watch, char *report)
{
	FILE *stream = fmemopen(report, REPORT_SIZE, "w");

	CHECK(stream);
	*report = 0;
	if (watch)
		watch->report(stream);
	CHECK_EQ(fclose(stream), 0);
}

const char *run_batched(struct request request, enum path path, const struct watch *watch)
{
	static char report[REPORT_SIZE];
	static const char *const counters[] = { [CALL_STAT] = "short_stats",
						[CALL_OPEN] = "short_reads",
						[CALL_ACCESS] = "short_accesses",
						[CALL_ACCESS2] = "short_accesses",
						[CALL_READLINK] = "short_readlinks" };
	const char *name = counters[request.call];
	const long before = counter(name);
	struct batchdev_batch *batch = batchdev_new();
	int ops[ROWS][CLOSE + 1];

	for (int row = 0; row < request.rows; row++)
		add_row(batch, request, &batched[row], ops[row]);
	if (watch)
		watch->start();
	run_batch(batch);
	for (int row = 0; row < request.rows; row++) {
		for (int step = 0; step <= CLOSE && ops[row][step] >= 0; step++)
			batched[row].values[step] = batchdev_get_result(batch, ops[row][step]);
		close_if_left_open(batched[row].values);
	}
	take_report(watch, report);
	batchdev_free(batch);

	/* Not every row: one that is preempted may rightly go the long way. */
	const long taken = counter(name) - before;

	if (taken > request.rows || (path != EITHER_PATH && (path == SHORT_PATH) != (taken > 0)))
		FAIL_REQUEST(request, "%s grew by %ld in %d rows", name, taken, request.rows);
	return report;
}

const char *run_directly(struct request request, const struct watch *watch)
{
	static char report[REPORT_SIZE];
	struct request rows[ROWS];

	for (int row = 0; row < request.rows; row++)
		rows[row] = prepare(request, &direct[row]);
	if (watch)
		watch->start();
	for (int row = 0; row < request.rows; row++) {
		call_row(rows[row], direct[row].values);
		close_if_left_open(direct[row].values);
		if (direct[row].values[SECOND_READ] > 0)
			break;
	}
	take_report(watch, report);
	return report;
}

bool same_outcome(const struct outcome *a, const struct outcome *b)
{
	return !memcmp(a->values, b->values, sizeof(a->values)) &&
	       !memcmp(a->buffer, b->buffer, ROOM) && !memcmp(a->spill, b->spill, ROOM);
}

void expect_outcome(struct request request, const struct outcome *got, const struct outcome *due)
{
	if (same_outcome(got, due))
		return;
	for (int step = 0; step < STEPS; step++) {
		if (got->values[step] != due->values[step])
			FAIL_REQUEST(request, "step %d gave %ld in a batch, and %ld directly", step,
				     got->values[step], due->values[step]);
	}
	for (int i = 0; i < ROOM; i++) {
		if (got->buffer[i] != due->buffer[i])
			FAIL_REQUEST(request, "the buffers differ at byte %d", i);
	}
	FAIL_REQUEST(request, "the second read's buffers differ");
}

static const char *compare_runs(struct request request, enum path path, const struct watch *watch)
{
	/* The batch goes first, so that direct calls warm no cache for it. */
	const char *got = run_batched(request, path, watch);
	const char *due = run_directly(request, watch);

	for (int row = 0; row < request.rows; row++)
		expect_outcome(request, &batched[row], &direct[row]);
	if (strcmp(got, due) != 0)
		FAIL_REQUEST(request, "a batch showed \"%s\", and direct calls \"%s\"", got, due);
	return got;
}

static void compare_other_calls(struct request request, enum path path)
{
	const enum path short_too = path == SHORT_PATH ? SHORT_PATH : EITHER_PATH;

	request.call = CALL_READLINK;
	compare_runs(request, short_too, NULL);
	request.call = CALL_ACCESS2;
	request.size = R_OK;
	request.flags |= AT_EACCESS;
	compare_runs(request, short_too, NULL);
}

long compare(struct request request, enum path path)
{
	const long *values = batched[0].values;

	if (request.call == CALL_STAT)
		compare_other_calls(request, path);
	compare_runs(request, path, NULL);
	return values[request.call == CALL_OPEN && values[STAT_OR_OPEN] >= 0 ? FIRST_READ
									     : STAT_OR_OPEN];
}

const char *compare_watched(struct request request, enum path path, struct watch watch)
{
	return compare_runs(request, path, &watch);
}

void expect_file(int dir, const char *name, enum path path, long size)
{
	CHECK_EQ(compare(STAT(dir, name), path), 0);
	CHECK_EQ(compare(LSTAT(dir, name), path), 0);
	CHECK_EQ(compare(READ(dir, name), path), size);
}

void expect_missing(int dir, const char *name, enum path path)
{
	CHECK_EQ(compare(STAT(dir, name), path), -ENOENT);
	CHECK_EQ(compare(READ(dir, name), path), -ENOENT);
}
