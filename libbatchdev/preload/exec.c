// SPDX-License-Identifier: MIT
/* The calls that start or end a program. One that could not load this library is not asked to. */

#include <stdarg.h>
#include <stdio.h>

#include "prefetch/launch.h"
#include "report.h"
#include "wrap.h"

#define VARIABLE "LD_PRELOAD="

static const char *library;

__attribute__((constructor)) static void find_library(void)
{
	Dl_info info;

	if (dladdr(&library, &info))
		library = info.dli_fname;
}

struct start {
	const char *file;
	char *const *words;
	bool searches;
	/* One of these. */
	int (*exec)(const char *, char *const *, char *const *);
	int (*spawn)(pid_t *, const char *, const void *, const void *, char *const *,
		     char *const *);
	pid_t *child;
	const void *actions, *attributes;
	int (*exec_fd)(int, char *const *, char *const *);
	int (*exec_at)(int, const char *, char *const *, char *const *, int);
	int fd, flags;
};

static int start_with(const struct start *start, char *const *environment)
{
	if (start->exec_fd)
		return start->exec_fd(start->fd, start->words, environment);
	if (start->exec_at)
		return start->exec_at(start->fd, start->file, start->words, environment,
				      start->flags);
	if (start->exec)
		return start->exec(start->file, start->words, environment);
	return start->spawn(start->child, start->file, start->actions, start->attributes,
			    start->words, environment);
}

/* Its own function, so that the space for the path is given back. */
__attribute__((noinline)) static bool can_preload(const struct start *start)
{
	const int saved = errno;
	char found[PATH_MAX];
	const char *program = start->searches ? bd_find_program(start->file, found) : start->file;

	if ((start->exec_fd || start->exec_at) && start->fd != AT_FDCWD && *program != '/') {
		char *end = bd_name_descriptor(found, "/proc/self/fd/", start->fd);

		if (*program && strlen(program) + 2 <= (size_t)(found + PATH_MAX - end))
			strcpy(stpcpy(end, "/"), program);
		program = found;
	}

	const bool can = bd_can_preload(library, program);

	errno = saved;
	return can;
}

static int start_program(const struct start *start, char *const *environment)
{
	size_t count = 0, index = 0;
	const char *place = NULL;

	if (!start->spawn)
		bd_doubt_directory();
	for (; library && environment && environment[count]; count++) {
		if (!strncmp(environment[count], VARIABLE, strlen(VARIABLE)))
			place = strstr(environment[index = count], library);
	}
	if (!place || !start->file || can_preload(start))
		return start_with(start, environment);

	const size_t before = place - environment[index];
	char *copy[count + 1], variable[strlen(environment[index]) + 1];

	strcpy(mempcpy(variable, environment[index], before), place + strlen(library));
	memcpy(copy, environment, sizeof(copy));
	copy[index] = variable;
	return start_with(start, copy);
}

WRAP(int, execve, const char *file, char *const *words, char *const *environment)
{
	return start_program(&(struct start){ file, words, false, .exec = NEXT(execve) },
			     environment);
}

WRAP(int, execvpe, const char *file, char *const *words, char *const *environment)
{
	return start_program(&(struct start){ file, words, true, .exec = NEXT(execvpe) },
			     environment);
}

WRAP(int, fexecve, int fd, char *const *words, char *const *environment)
{
	return start_program(&(struct start){ "", words, .exec_fd = NEXT(fexecve), .fd = fd },
			     environment);
}

WRAP(int, execveat, int fd, const char *file, char *const *words, char *const *environment,
     int flags)
{
	return start_program(
		&(struct start){ file, words, .exec_at = NEXT(execveat), .fd = fd, .flags = flags },
		environment);
}

REPLACE(int, execv, const char *file, char *const *words)
{
	return wrap_execve(file, words, environ);
}

REPLACE(int, execvp, const char *file, char *const *words)
{
	return wrap_execvpe(file, words, environ);
}

/* The words end with NULL, and for execle() the environment comes next. */
#define WRAP_EXECL(name, exec, environment)                                       \
	REPLACE(int, name, const char *file, char *first, ...)                    \
	{                                                                         \
		size_t count = 1;                                                 \
		va_list rest;                                                     \
		va_start(rest, first);                                            \
		for (const char *word = first; word; word = va_arg(rest, char *)) \
			count++;                                                  \
		va_end(rest);                                                     \
		char *words[count];                                               \
		va_start(rest, first);                                            \
		for (size_t i = 0; i < count; i++)                                \
			words[i] = i ? va_arg(rest, char *) : first;              \
		const int result = exec(file, words, environment);                \
		va_end(rest);                                                     \
		return result;                                                    \
	}

WRAP_EXECL(execl, wrap_execve, environ)
WRAP_EXECL(execlp, wrap_execvpe, environ)
WRAP_EXECL(execle, wrap_execve, va_arg(rest, char **))

#define WRAP_SPAWN(name, searches)                                                           \
	WRAP(int, name, pid_t *child, const char *file, const void *actions,                 \
	     const void *attributes, char *const *words, char *const *environment)           \
	{                                                                                    \
		const struct start start = { file,  words,   searches,	.spawn = NEXT(name), \
					     child, actions, attributes };                   \
		return start_program(&start, environment);                                   \
	}

WRAP_SPAWN(posix_spawn, false)
WRAP_SPAWN(posix_spawnp, true)
VERSION(posix_spawn, BD_SPAWN_VERSION)
VERSION(posix_spawnp, BD_SPAWN_VERSION)

#ifdef BD_HAS_OLD_VERSIONS
WRAP_SPAWN(old_posix_spawn, false)
WRAP_SPAWN(old_posix_spawnp, true)
__asm__(".symver old_posix_spawn, posix_spawn@" BD_OLD_VERSION);
__asm__(".symver old_posix_spawnp, posix_spawnp@" BD_OLD_VERSION);
#endif

/* Libc starts a shell by an inner call. The variable is blanked in place, as setenv takes a lock.
 */
static void prepare_for_shell(void)
{
	const int saved = errno;
	char *list = getenv("LD_PRELOAD"), *place = list && library ? strstr(list, library) : NULL;

	if (place && !bd_can_preload(library, "/bin/sh"))
		memset(place, ':', strlen(library));
	errno = saved;
}

WRAP(int, system, const char *line)
{
	prepare_for_shell();
	return NEXT(system)(line);
}

WRAP(FILE *, popen, const char *line, const char *mode)
{
	prepare_for_shell();
	return NEXT(popen)(line, mode);
}

WRAP(int, wordexp, const char *text, void *words, int flags)
{
	if (strpbrk(text, "`("))
		prepare_for_shell();
	return NEXT(wordexp)(text, words, flags);
}

/* These run no destructors. */
WRAP(void, _exit, int status)
{
	bd_report_exit();
	NEXT(_exit)(status);
}

REPLACE(void, _Exit, int status)
{
	wrap__exit(status);
}
