/* SPDX-License-Identifier: MIT */
/* For cffi: <batchdev/backend.h>, <batchdev/diagnose.h> and glue/run.h. */

enum batchdev_backend {
	BATCHDEV_BACKEND_DEFAULT,
	BATCHDEV_BACKEND_AUTO,
	BATCHDEV_BACKEND_RING,
	BATCHDEV_BACKEND_WRITE,
	BATCHDEV_BACKEND_EMULATOR,
	...
};

enum batchdev_reason {
	BATCHDEV_REASON_NONE,
	BATCHDEV_REASON_UNSUPPORTED,
	BATCHDEV_REASON_DEVICE_ERROR,
	BATCHDEV_REASON_SECCOMP,
	BATCHDEV_REASON_TRACER,
	BATCHDEV_REASON_AUDIT,
	BATCHDEV_REASON_SYSCALL_HOOK,
	...
};

struct batchdev_report {
	uint64_t calls;
	uint64_t crossings;
	enum batchdev_backend backend;
	enum batchdev_reason reason;
	...;
};

#define BATCHDEV_THREADS_AUTO ...
#define BATCHDEV_MAX_THREADS ...
#define BATCHDEV_KEEP_GOING ...

struct batchdev_options;

int batchdev_probe(enum batchdev_backend wanted, enum batchdev_reason *reason);
const char *batchdev_version(void);

enum batchdev_reason batchdev_diagnose(enum batchdev_backend wanted);
const char *batchdev_reason_name(enum batchdev_reason reason);
const char *batchdev_reason_cause(enum batchdev_reason reason);
const char *batchdev_reason_remedy(enum batchdev_reason reason);

int bd_command(int count, char **words);

struct bdpy_run {
	struct batchdev_report report;
	...;
};
