/* SPDX-License-Identifier: MIT */
/* Brackets for the public declarations: C linkage, and the only symbols exported. */
#ifndef BATCHDEV_LINKAGE_H
#define BATCHDEV_LINKAGE_H

#ifdef __cplusplus
#define BATCHDEV_BEGIN_DECLS                               \
	_Pragma("GCC visibility push(default)") extern "C" \
	{
#define BATCHDEV_END_DECLS \
	}                  \
	_Pragma("GCC visibility pop")
#else
#define BATCHDEV_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define BATCHDEV_END_DECLS _Pragma("GCC visibility pop")
#endif

#endif
