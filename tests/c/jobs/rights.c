// SPDX-License-Identifier: MIT
/* Who may do what with the file that an atomic write or a copy leaves. The kernel is the judge. */

#include <batchdev/copy.h>
#include <dirent.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "jobs.h"
#include "support/random.h"
#include "support/process.h"

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"
#define TRIALS 120

enum {
	OWNER = 1001,
	WRITER,
	NAMED,
	STRANGER
};
enum {
	OLD_GROUP = 2001,
	WRITERS_GROUP,
	NAMED_GROUP,
	NO_GROUP
};

struct person {
	uid_t user;
	gid_t group, second_group;
};

static const struct person root;
static const struct person writers[] = {
	{ 0, 0, 0 },
	{ OWNER, WRITERS_GROUP, OLD_GROUP },
	{ OWNER, WRITERS_GROUP, NO_GROUP },
	{ WRITER, WRITERS_GROUP, OLD_GROUP },
	{ WRITER, WRITERS_GROUP, NO_GROUP },
};
static const struct person people[] = {
	{ OWNER, NO_GROUP, NO_GROUP },	     { OWNER, OLD_GROUP, NAMED_GROUP },
	{ NAMED, NO_GROUP, NO_GROUP },	     { STRANGER, NO_GROUP, NO_GROUP },
	{ STRANGER, OLD_GROUP, NO_GROUP },   { STRANGER, WRITERS_GROUP, NO_GROUP },
	{ STRANGER, NAMED_GROUP, NO_GROUP }, { STRANGER, WRITERS_GROUP, NAMED_GROUP },
};

static const struct person *writer = &root;
static int old_rights[COUNT_OF(people)];
static volatile int looks_at_temporary;
/* Until it is emptied, it may be as open as it likes. */
static const char old_copy[] = "longer than the source";

static void act_as(const struct person *person)
{
	MUST(setgroups(1, &person->second_group));
	setfsgid(person->group);
	setfsuid(person->user);
}

static int rights_of(const struct person *person, const char *path)
{
	int rights = 0;

	act_as(person);
	for (int right = X_OK; right <= R_OK; right <<= 1)
		rights |= syscall(SYS_faccessat2, AT_FDCWD, path, right, AT_EACCESS) ? 0 : right;
	act_as(&root);
	return rights;
}

/* The writer is left out: it owns what it makes, so it could give itself any right. */
static void check_nobody_gained(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(people); i++) {
		if (people[i].user != writer->user)
			CHECK_EQ(rights_of(&people[i], path) & ~old_rights[i], 0);
	}
}

/* The kernel's signal arrives after each call that changes a file, and before the next. */
static void look_between_calls(int signal)
{
	DIR *directory = opendir(".");
	const struct dirent *entry;

	CHECK(signal == SIGIO && directory);
	while ((entry = readdir(directory))) {
		struct stat status;

		if (!strncmp(entry->d_name, ".tmp", 4) ||
		    (!strcmp(entry->d_name, "copy") && !stat("copy", &status) &&
		     status.st_size < (off_t)sizeof(old_copy))) {
			check_nobody_gained(entry->d_name);
			looks_at_temporary++;
		}
	}
	closedir(directory);
	act_as(writer);
}

/* rights has three bits for each entry. */
static void set_acl(const char *path, const char *name, uint32_t rights)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[7];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, 0, 0 },
		    { ACL_USER, 0, OWNER },
		    { ACL_USER, 0, NAMED },
		    { ACL_GROUP_OBJ, 0, 0 },
		    { ACL_GROUP, 0, NAMED_GROUP },
		    { ACL_MASK, 0, 0 },
		    { ACL_OTHER, 0, 0 } } };

	for (size_t i = COUNT_OF(acl.entries); i--; rights >>= 3)
		acl.entries[i].e_perm = rights & 7;
	MUST(setxattr(path, name, &acl, sizeof(acl), 0));
}

static void make_old(const char *path, mode_t mode)
{
	put(&(struct batchdev_file){ path, "old", 3 });
	MUST(chown(path, OWNER, OLD_GROUP));
	MUST(chmod(path, mode));
}

static void replace_at(int dir_fd, const char *path, const struct person *person)
{
	const struct batchdev_file file = { path, "new", 3 };

	open_descriptors();
	act_as(writer = person);
	CHECK_EQ(batchdev_write_many(dir_fd, &file, 1, 0666, BATCHDEV_WRITE_ATOMIC, errors, NULL),
		 0);
	act_as(&root);
	CHECK_EQ(errors[0], 0);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	MUST(lstat(path, &status));
	return status;
}

static void check_same_attribute(const char *path, const char *other, const char *name)
{
	char values[2][2000] = { 0 };

	CHECK_EQ(OR_ERRNO(getxattr(path, name, values[0], sizeof(values[0]))),
		 OR_ERRNO(getxattr(other, name, values[1], sizeof(values[1]))));
	CHECK(!memcmp(values[0], values[1], sizeof(values[0])));
}

static void make_random_file(uint64_t *seed)
{
	removexattr(".", DEFAULT_ACL);
	make_old("file", random_below(seed, 01000));
	if (random_below(seed, 2))
		set_acl("file", ACCESS_ACL, random_next(seed));
	if (random_below(seed, 2))
		set_acl(".", DEFAULT_ACL, 07777777);
	for (size_t i = 0; i < COUNT_OF(people); i++)
		old_rights[i] = rights_of(&people[i], "file");
	looks_at_temporary = 0;
}

static void run_trial(int watched, uint64_t *seed)
{
	const struct person *person = &writers[random_below(seed, COUNT_OF(writers))];

	make_random_file(seed);
	MUST(link("file", "old"));
	MUST(fcntl(watched, F_NOTIFY, DN_CREATE | DN_ATTRIB | DN_MODIFY | DN_MULTISHOT));
	replace_at(AT_FDCWD, "file", person);
	MUST(fcntl(watched, F_NOTIFY, 0));
	CHECK_GE(looks_at_temporary, 2);
	check_nobody_gained("file");
	if (person == &writers[0] || person == &writers[1]) {
		CHECK_EQ(status_of("file").st_mode, status_of("old").st_mode);
		CHECK_EQ(status_of("file").st_uid, OWNER);
		CHECK_EQ(status_of("file").st_gid, OLD_GROUP);
		check_same_attribute("file", "old", ACCESS_ACL);
	}
	MUST(unlink("file"));
	MUST(unlink("old"));
}

CASE(nobody_gains_at_any_moment, ON_BACKENDS_IN_GUEST)
{
	const int watched = MUST(open(".", O_RDONLY));
	uint64_t seed = case_backend;

	MUST(chmod(".", 0777));
	handle_signal(SIGIO, look_between_calls, 0);
	for (int trial = 0; trial < TRIALS; trial++)
		run_trial(watched, &seed);
}

/* The first pair teaches the job what new files get, and the second is the one that is watched. */
static void run_copy_trial(int watched, uint64_t *seed)
{
	const struct batchdev_pair pairs[] = { { "file", "first" }, { "file", "copy" } };
	const size_t first = random_below(seed, 2);

	writer = &writers[random_below(seed, COUNT_OF(writers))];
	make_random_file(seed);
	if (random_below(seed, 2)) {
		put(&(struct batchdev_file){ "copy", old_copy, sizeof(old_copy) });
		MUST(chown("copy", writer->user, OLD_GROUP + random_below(seed, 3)));
		MUST(chmod("copy", S_IWUSR | random_below(seed, 01000)));
		/* It is then written in place, where only readers are kept out from the start. */
		if (random_below(seed, 2)) {
			MUST(link("copy", "old"));
			MUST(chmod("copy", status_of("copy").st_mode & 0744));
		}
	}

	const bool is_readable = rights_of(writer, "file") & R_OK;

	MUST(fcntl(watched, F_NOTIFY, DN_CREATE | DN_ATTRIB | DN_MODIFY | DN_MULTISHOT));
	act_as(writer);
	CHECK_EQ(batchdev_copy_many(AT_FDCWD, pairs + first, 2 - first, errors, NULL), 0);
	act_as(&root);
	MUST(fcntl(watched, F_NOTIFY, 0));
	CHECK_EQ(errors[0], is_readable ? 0 : -EACCES);
	if (is_readable) {
		CHECK_EQ(errors[1 - first], 0);
		CHECK_GE(looks_at_temporary, 2);
		check_nobody_gained("copy");
	}
	for (const char *const *name = (const char *[]){ "file", "first", "copy", "old", NULL };
	     *name; name++)
		unlink(*name);
}

CASE(nobody_gains_by_a_copy_at_any_moment, ON_BACKENDS_IN_GUEST)
{
	const int watched = MUST(open(".", O_RDONLY));
	uint64_t seed = case_backend;

	MUST(chmod(".", 0777));
	open_descriptors();
	handle_signal(SIGIO, look_between_calls, 0);
	for (int trial = 0; trial < TRIALS; trial++)
		run_copy_trial(watched, &seed);
}

CASE(default_acl_is_for_new_files_alone, ON_BACKENDS)
{
	put(&(struct batchdev_file){ "file", "old", 3 });
	MUST(chmod("file", 0640));
	set_acl(".", DEFAULT_ACL, 07777770);
	files[0] = (struct batchdev_file){ "file", "new", 3 };
	files[1] = (struct batchdev_file){ "new", "new", 3 };
	CHECK_EQ(batchdev_write_many(AT_FDCWD, files, 2, 0666, BATCHDEV_WRITE_ATOMIC, errors, NULL),
		 0);
	CHECK_EQ(OR_ERRNO(getxattr("file", ACCESS_ACL, NULL, 0)), -ENODATA);
	CHECK_EQ(status_of("file").st_mode, S_IFREG | 0640);
	check_on_disk(&files[0]);
	put(&(struct batchdev_file){ "direct", "", 0 });
	check_same_attribute("new", "direct", ACCESS_ACL);
}

CASE(another_group_gets_what_everyone_had, ON_BACKENDS_IN_GUEST)
{
	const mode_t modes[][2] = {
		{ 0644, 0644 }, { 0664, 0644 }, { 0640, 0600 }, { 0604, 0600 }
	};

	MUST(chmod(".", 0777));
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		make_old("file", modes[i][0]);
		replace_at(AT_FDCWD, "file", &writers[4]);
		CHECK_EQ(status_of("file").st_mode, S_IFREG | modes[i][1]);
	}
}

/* The ACL is kept even by a writer that may not read the file, and even with no /proc. */
CASE(acl_is_found_from_a_directory_descriptor, ON_BACKENDS_IN_GUEST)
{
	MUST(mkdir("d", 0777));
	MUST(chmod("d", 0777));
	make_old("d/file", 0);
	set_acl("d/file", ACCESS_ACL, 02060460);
	MUST(link("d/file", "old"));

	const int directory = MUST(open("d", O_PATH));

	replace_at(directory, "file", &writers[1]);
	check_same_attribute("d/file", "old", ACCESS_ACL);
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(mount("none", "/proc", "tmpfs", 0, NULL));
	replace_at(directory, "file", &root);
	check_same_attribute("d/file", "old", ACCESS_ACL);
}

CASE(attributes_stay_and_capabilities_go, ON_BACKENDS_IN_GUEST)
{
	const struct vfs_cap_data capability = { VFS_CAP_REVISION_2, { { 1 << CAP_NET_RAW, 0 } } };
	const char *const kept[] = { "user.empty", "user.long", "trusted.a", "security.a" };

	/* tmpfs has user attributes only from Linux 6.6 on. */
	const size_t first = setxattr(".", "user.a", "", 0, 0) ? 2 : 0;

	MUST(chmod(".", 0777));
	make_old("file", 04555);
	for (size_t i = first; i < COUNT_OF(kept); i++)
		MUST(setxattr("file", kept[i], pattern(1000), i * 300, 0));
	MUST(setxattr("file", "security.capability", &capability, sizeof(capability), 0));
	MUST(link("file", "old"));
	for (size_t i = 0; i < 2; i++) {
		replace_at(AT_FDCWD, "file", &writers[i]);
		for (size_t name = first; name < COUNT_OF(kept); name++)
			check_same_attribute("file", "old", kept[name]);
		CHECK_EQ(OR_ERRNO(getxattr("file", "security.capability", NULL, 0)), -ENODATA);
		CHECK_EQ(status_of("file").st_mode, S_IFREG | 0555);
	}
}
