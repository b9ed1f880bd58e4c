/* SPDX-License-Identifier: MIT */
/* For cffi: glue/aio_call.h. */

enum bdpy_call_kind {
	BDPY_STAT,
	BDPY_READ,
	BDPY_WRITE,
	BDPY_READLINK,
	BDPY_UNLINK,
	BDPY_MKDIR,
	BDPY_RENAME,
	BDPY_LIST,
	...
};
