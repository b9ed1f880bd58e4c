/* SPDX-License-Identifier: MIT */
/* Defining a function in place of libc's. */
#ifndef BD_PRELOAD_WRAP_H
#define BD_PRELOAD_WRAP_H

#include <dlfcn.h>
#include <errno.h>

/* A program that looks for a function finds ours, even if its libc has none. */
static inline int bd_missing(void)
{
	errno = ENOSYS;
	return -1;
}

/* glibc forgets the message of a failed look-up once it has been asked for. */
static inline void *bd_find_next(const char *name)
{
	const int saved = errno;
	void *next = dlsym(RTLD_NEXT, name);

	if (!next)
		dlerror();
	errno = saved;
	return next ?: (void *)bd_missing;
}

/* Our function has another name in C, so that no macro or prototype of libc's applies to it. */
#define REPLACE(type, name, ...)                                                             \
	__attribute__((visibility("default"))) type wrap_##name(__VA_ARGS__) __asm__(#name); \
	type wrap_##name(__VA_ARGS__)

/*
 * Begins a definition in which NEXT(name) is libc's. That is looked up at the start, as dlsym() is
 * not safe in a signal handler, or sooner if another library's constructor calls it.
 */
#define WRAP(type, name, ...)                                      \
	static type (*next_##name)(__VA_ARGS__);                   \
	__attribute__((constructor)) static void find_##name(void) \
	{                                                          \
		next_##name = next_##name ?: bd_find_next(#name);  \
	}                                                          \
	REPLACE(type, name, __VA_ARGS__)

#define NEXT(name) (next_##name ?: (find_##name(), next_##name))

#endif
