// SPDX-License-Identifier: MIT
/* The calls that list and change directories. Libc's own walks use none of the others. */

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/types.h>
#ifdef __GLIBC__
#include <fts.h>
#endif

#include "report.h"
#include "wrap.h"

/* musl makes these macros for the plain names. */
#undef scandir64
#undef nftw64

WRAP(DIR *, opendir, const char *path)
{
	DIR *directory = NEXT(opendir)(path);

	if (directory) {
		bd_note_path(dirfd(directory), AT_FDCWD, path);
		bd_report(BD_USE_LIST, AT_FDCWD, path);
	}
	return directory;
}

WRAP(DIR *, fdopendir, int fd)
{
	DIR *directory = NEXT(fdopendir)(fd);

	if (directory)
		bd_report(BD_USE_LIST, fd, "");
	return directory;
}

WRAP(int, chdir, const char *path)
{
	const int result = NEXT(chdir)(path);

	if (!result)
		bd_note_path(AT_FDCWD, AT_FDCWD, path);
	return result;
}

WRAP(int, fchdir, int fd)
{
	const int result = NEXT(fchdir)(fd);

	if (!result)
		bd_note_path(AT_FDCWD, fd, "");
	return result;
}

#define WRAP_SCANDIR(name)                                                          \
	WRAP(int, name, const char *path, void *names, void *filter, void *compare) \
	{                                                                           \
		const int count = NEXT(name)(path, names, filter, compare);         \
		if (count >= 0)                                                     \
			bd_report(BD_USE_LIST, AT_FDCWD, path);                     \
		return count;                                                       \
	}

WRAP_SCANDIR(scandir)
WRAP_SCANDIR(scandir64)

/* A directory that a walk names may yet be pruned, so it is reported by its entries. */
static void walked(const char *path, int level, bool has_file_status)
{
	if (level > 0)
		bd_report_parent(path);
	if (has_file_status)
		bd_report(BD_USE_STAT, AT_FDCWD, path);
}

typedef int visitor(const char *path, const struct stat *status, int type, struct FTW *place);

static __thread visitor *visit __attribute__((tls_model("initial-exec")));

static int report_and_visit(const char *path, const struct stat *status, int type,
			    struct FTW *place)
{
	visitor *own = visit;

	walked(path, place->level, type == FTW_F);

	const int result = own(path, status, type, place);

	/* It may have made a walk of its own. */
	visit = own;
	return result;
}

#define WRAP_NFTW(name)                                                             \
	WRAP(int, name, const char *path, visitor *own, int descriptors, int flags) \
	{                                                                           \
		visit = own;                                                        \
		return NEXT(name)(path, report_and_visit, descriptors, flags);      \
	}

WRAP_NFTW(nftw)
WRAP_NFTW(nftw64)
VERSION(nftw, BD_NFTW_VERSION)
VERSION(nftw64, BD_NFTW_VERSION)

#ifdef __GLIBC__
static bool knows_fts;

/* Another library's fts, as on musl, has another struct. */
__attribute__((constructor)) static void look_at_fts(void)
{
	Dl_info fts, libc;

	knows_fts = dladdr(bd_find_next("fts_read"), &fts) &&
		    dladdr(bd_find_next("gnu_get_libc_version"), &libc) &&
		    fts.dli_fbase == libc.dli_fbase;
}

#define WRAP_FTS_READ(name)                                                                  \
	WRAP(FTSENT *, name, FTS *walk)                                                      \
	{                                                                                    \
		FTSENT *entry = NEXT(name)(walk);                                            \
		if (knows_fts && entry && entry->fts_info != FTS_DP)                         \
			walked(entry->fts_path, entry->fts_level, entry->fts_info == FTS_F); \
		return entry;                                                                \
	}

WRAP_FTS_READ(fts_read)
WRAP_FTS_READ(fts64_read)
#endif
