/* SPDX-License-Identifier: MIT */
/* What the C tests take from glibc and musl lacks. The library and the examples get none of it. */
#ifndef GLIBC_EXTRAS_H
#define GLIBC_EXTRAS_H

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl has had statx since 1.2.5. */
#ifndef STATX_BASIC_STATS
#include <linux/stat.h>
#endif

#define WCOREFLAG 0x80
#define RENAME_NOREPLACE (1 << 0)
#define RENAME_EXCHANGE (1 << 1)

#define renameat2(...) syscall(SYS_renameat2, __VA_ARGS__)
#define tgkill(...) syscall(SYS_tgkill, __VA_ARGS__)
#define close_range(...) syscall(SYS_close_range, __VA_ARGS__)
#define strerrorname_np strerror

#define TEMP_FAILURE_RETRY(call)                                 \
	({                                                       \
		long result_;                                    \
		while ((result_ = (call)) < 0 && errno == EINTR) \
			continue;                                \
		result_;                                         \
	})

#endif
