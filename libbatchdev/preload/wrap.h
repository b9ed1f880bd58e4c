/* SPDX-License-Identifier: MIT */
/* Defining a function in place of libc's. */
#ifndef BD_PRELOAD_WRAP_H
#define BD_PRELOAD_WRAP_H

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* A program that looks for a function finds ours, even if its libc has none. */
static inline int bd_missing(void)
{
	errno = ENOSYS;
	return -1;
}

#if defined(__GLIBC__) && defined(__x86_64__)
#define BD_HAS_OLD_VERSIONS
/* These are named in versions.map too. */
#define BD_OLD_VERSION "GLIBC_2.2.5"
#define BD_NFTW_VERSION "GLIBC_2.3.3"
#define BD_SPAWN_VERSION "GLIBC_2.15"
/* Only callers of that version get our function. */
#define VERSION(name, version) __asm__(".symver " #name ", " #name "@@@" version);
/* musl has none. */
#pragma weak dlvsym

/* Which version dlsym() finds depends on glibc's age. Another library's function is kept. */
static inline void *bd_look_up(const char *name)
{
	const int is_old = !strncmp(name, "old_", 4);
	const char *symbol = is_old ? name + 4 : name;
	const char *version = !strncmp(symbol, "nftw", 4)	    ? BD_NFTW_VERSION
			      : !strncmp(symbol, "posix_spawn", 11) ? BD_SPAWN_VERSION
								    : NULL;
	void *next = dlsym(RTLD_NEXT, symbol);

	if (!version || !dlvsym)
		return next;

	void *old = dlvsym(RTLD_NEXT, symbol, BD_OLD_VERSION);
	void *current = dlvsym(RTLD_NEXT, symbol, version);

	return next != old && next != current ? next : is_old ? old : current;
}
#else
#define VERSION(name, version)
#define bd_look_up(name) dlsym(RTLD_NEXT, name)
#endif

/* glibc forgets the message of a failed look-up once it has been asked for. */
static inline void *bd_find_next(const char *name)
{
	const int saved = errno;
	void *next = bd_look_up(name);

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
		if (!next_##name)                                  \
			next_##name = bd_find_next(#name);         \
	}                                                          \
	REPLACE(type, name, __VA_ARGS__)

#define NEXT(name) (next_##name ?: (find_##name(), next_##name))

#endif
