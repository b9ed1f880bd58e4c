// SPDX-License-Identifier: MIT
/* A directory of entries of each kind, and names for ops to look up in it. */

#include <fcntl.h>
#include <ftw.h>
#include <linux/landlock.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fuzz.h"
#include "support/fdinfo.h"

#define DIRECTORY "files"
#define NAME_ROOM 32
#define LONG_NAME (NAMES + PAGE / 2)

/* The first ones are regular files. */
static const char names[][NAME_ROOM] = {
	"empty", "small", "a name of three words", "forbidden", "link", "directory", "missing",
	".",	 "..",	  "directory/../small",	   "",
};
static const off_t sizes[] = { 0, 40, 3 * PAGE, 1 };
static const char *const swapped = "swapped";

static void create_file(const char *name, off_t size, mode_t mode)
{
	const int file = MUST(openat(DIRECTORY_FD, name, O_WRONLY | O_CREAT, mode));

	MUST(ftruncate(file, size));
	close(file);
}

/* The working directory keeps these two entries for good. On the overlay they begin as lower. */
static void create_place(const char *path)
{
	MUST(mkdir(path, 0777));

	const int place = MUST(open(path, O_PATH));
	const int file = MUST(openat(place, "small", O_WRONLY | O_CREAT, 0666));

	MUST(ftruncate(file, 40));
	MUST(symlinkat("small", place, "link"));
	close(file);
	close(place);
}

void files_mount(void)
{
	const mode_t mask = umask(0);

	MUST(unshare(CLONE_NEWNS));
	MUST(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(mount("none", P_tmpdir, "tmpfs", 0, NULL));
	MUST(chdir(P_tmpdir));
	create_place("plain");
	MUST(mkdir("overlay", 0777));
	/* Its root takes no short path. */
	create_place("overlay/place");
	MUST(mkdir("upper", 0777));
	MUST(mkdir("work", 0777));
	MUST(mount("none", "overlay", "overlay", 0,
		   "lowerdir=overlay,upperdir=upper,workdir=work"));
	umask(mask);
}

void files_create(bool on_overlay)
{
	MUST(chdir(on_overlay ? "overlay/place" : "plain"));
	MUST(mkdir(DIRECTORY, 0700));

	const int directory = MUST(open(DIRECTORY, O_RDONLY));

	MUST(dup2(directory, DIRECTORY_FD));
	close(directory);
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		create_file(names[i], sizes[i], strcmp(names[i], "forbidden") ? 0600 : 0);
	create_file(swapped, 1, 0600);
	MUST(symlinkat("small", DIRECTORY_FD, "link"));
	MUST(mkdirat(DIRECTORY_FD, "directory", 0700));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	return place->level && strcmp(path, "./small") != 0 && strcmp(path, "./link") != 0
		       ? remove(path)
		       : 0;
}

void files_remove(void)
{
	MUST(nftw(".", remove_entry, 4, FTW_DEPTH | FTW_PHYS));
	MUST(chdir(P_tmpdir));
}

/* A rewritten open may have any flags and any name. */
void files_confine_writes(void)
{
	const struct landlock_ruleset_attr writes = {
		.handled_access_fs = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG
	};
	const struct landlock_path_beneath_attr here = { .allowed_access = writes.handled_access_fs,
							 .parent_fd = MUST(open(".", O_PATH)) };
	const long rules = MUST(syscall(SYS_landlock_create_ruleset, &writes, sizeof(writes), 0));

	MUST(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &here, 0));
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(syscall(SYS_landlock_restrict_self, rules, 0));
}

/* The page ends in a run of letters, whose tails are names that are too long or never end. */
void files_map_names(void)
{
	char *page = MUST(mmap((void *)NAMES, PAGE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));

	memcpy(page, names, sizeof(names));
	memset((char *)LONG_NAME, 'n', PAGE / 2);
	*(char *)EMPTY_NAME = '\0';
	MUST(mprotect(page, PAGE, PROT_READ));
}

uint64_t files_draw_name(void)
{
	if (one_in(16))
		return PICK(LONG_NAME + below(PAGE / 2), NAMES + PAGE - below(16), bad_address());
	return NAMES + NAME_ROOM * below(one_in(2) ? COUNT_OF(sizes) : COUNT_OF(names));
}

void files_shuffle(void)
{
	static bool is_inside;

	if (one_in(4))
		is_inside ^= !chdir(is_inside ? ".." : DIRECTORY);
	else if (one_in(2))
		renameat2(DIRECTORY_FD, swapped, DIRECTORY_FD, names[below(6)], RENAME_EXCHANGE);
	else if (mknodat(DIRECTORY_FD, "missing", S_IFREG | 0600, 0))
		unlinkat(DIRECTORY_FD, "missing", 0);
}

/* In a calm episode. It frees the low numbers, since it needs one. */
void files_count_short_paths(void)
{
	close_range(0, OWN_FD_LIMIT, 0);
	if (fcntl(DEVICE_FD, F_GETFD) < 0)
		return;

	const struct fdinfo info = fdinfo_read(DEVICE_FD);

	COUNT(short_taken[SHORT_STAT], info.short_stats);
	COUNT(short_declined[SHORT_STAT], info.short_stats_declined);
	COUNT(short_taken[SHORT_READ], info.short_reads);
	COUNT(short_declined[SHORT_READ], info.short_reads_declined);
	COUNT(short_taken[SHORT_ACCESS], info.short_accesses);
	COUNT(short_declined[SHORT_ACCESS], info.short_accesses_declined);
	COUNT(short_taken[SHORT_READLINK], info.short_readlinks);
	COUNT(short_declined[SHORT_READLINK], info.short_readlinks_declined);
	COUNT(short_missing, info.short_missing);
}

/* In a calm episode. A number that was left reserved is neither open nor to be had. */
void files_check_numbers(void)
{
	int fd = 0;

	while (fd < OWN_FD_LIMIT && fcntl(fd, F_GETFD) >= 0)
		fd++;

	const int given = OR_ERRNO(dup(DIRECTORY_FD));

	EXPECT_EQ(given, fd < OWN_FD_LIMIT ? fd : -EMFILE);
	close(given);
}
