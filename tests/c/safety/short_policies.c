// SPDX-License-Identifier: MIT
/* AppArmor and IMA judge a short path as they do direct calls. The debug kernel has neither. */

#include <stdlib.h>
#include <sys/fsuid.h>

#include "support/short.h"

/* Loading it again changes nothing, and it confines only a process that asks. */
static void enter_apparmor_profile(void)
{
	put_file(AT_FDCWD, "profile",
		 "profile batchdev-test flags=(attach_disconnected) {\n"
		 "  file,\n"
		 "  deny /**/dir/secret r,\n"
		 "}\n");
	CHECK_EQ(system("apparmor_parser --replace --skip-cache --quiet --config-file=/dev/null "
			"--subdomainfs=../securityfs/apparmor profile"),
		 0);
	write_text("/proc/self/attr/apparmor/current", "changeprofile batchdev-test");
}

CASE(apparmor, ON_PATHS)
{
	mount_privately("securityfs");

	const int dir = set_scene();

	/* One file by two names, as AppArmor goes by the path. */
	MUST(link("dir/file", "dir/secret"));
	CHECK_EQ(compare(READ(dir, "secret"), SHORT_PATH), TEXT_SIZE);
	enter_apparmor_profile();
	CHECK_EQ(compare(READ(dir, "file"), SHORT_PATH), TEXT_SIZE);
	CHECK_EQ(compare(READ(dir, "secret"), EITHER_PATH), -EACCES);
	CHECK_EQ(compare(STAT(dir, "secret"), SHORT_PATH), 0);
}

#define TRACEFS "../tracefs/"

static void start_probe(void)
{
	MUST(close(MUST(open(TRACEFS "trace", O_WRONLY | O_TRUNC))));
	write_text(TRACEFS "events/kprobes/readlink/enable", "1");
}

static void report_probe(FILE *to)
{
	write_text(TRACEFS "events/kprobes/readlink/enable", "0");
	fprintf(to, "%d", count_occurrences(read_text(TRACEFS "trace"), " readlink: "));
}

/* Only SELinux and BPF programs use this hook, so a probe stands in for them. */
CASE(hook_for_links_is_called, ON_RING)
{
	mount_privately("tracefs");

	const int dir = set_scene();
	char filter[32];

	MUST(symlinkat("file", dir, "link"));
	write_text(TRACEFS "kprobe_events", "p:readlink security_inode_readlink");
	snprintf(filter, sizeof(filter), "common_pid == %d", getpid());
	write_text(TRACEFS "events/kprobes/readlink/filter", filter);
	CHECK_GE(strtol(compare_watched(READLINK(dir, "link"), SHORT_PATH,
					(struct watch){ start_probe, report_probe }),
			NULL, 10),
		 ROWS);
	write_text(TRACEFS "kprobe_events", "-:readlink");
}

#define IMA "../securityfs/ima/"
#define APPRAISED 4243
#define MEASURED 4244

/* A kernel may take only one policy, and for good. So this is for owners that no other file has. */
static void load_ima_policy(void)
{
	const int policy = open(IMA "policy", O_WRONLY);

	if (policy < 0)
		return;
	CHECK_GE(dprintf(policy, "appraise func=FILE_CHECK fowner=%d\n", APPRAISED), 1);
	CHECK_GE(dprintf(policy, "measure func=FILE_CHECK fowner=%d\n", MEASURED), 1);
	MUST(close(policy));
}

static int set_scene_with_ima(void)
{
	mount_privately("securityfs");

	const int dir = set_scene();

	load_ima_policy();
	return dir;
}

CASE(ima_appraisal, ON_PATHS)
{
	const int dir = set_scene_with_ima();

	/* The kernel stores the digest of a file that is made under the policy, and of no other. */
	MUST(fchmod(dir, 0777));
	setfsuid(APPRAISED);
	put_file(dir, "vouched", TEXT);
	setfsuid(0);
	MUST(chown("dir/file", APPRAISED, 0));

	CHECK_EQ(compare(READ(dir, "vouched"), EITHER_PATH), TEXT_SIZE);
	CHECK_EQ(compare(READ(dir, "file"), EITHER_PATH), -EACCES);
	CHECK_EQ(compare(STAT(dir, "file"), SHORT_PATH), 0);
}

static long measurements;

static long count_measurements(void)
{
	return strtol(read_text(IMA "runtime_measurements_count"), NULL, 10);
}

/* The log takes the same name and digest only once. */
static void put_unmeasured_file(void)
{
	char text[32];

	snprintf(text, sizeof(text), "%*ld", (int)TEXT_SIZE, measurements = count_measurements());
	MUST(unlink("dir/file"));
	put_file(AT_FDCWD, "dir/file", text);
	MUST(chown("dir/file", MEASURED, 0));
}

static void report_measurements(FILE *to)
{
	fprintf(to, "%ld", count_measurements() - measurements);
}

CASE(ima_measurement, ON_PATHS)
{
	const struct watch watch = { put_unmeasured_file, report_measurements };
	const struct request request = READ(set_scene_with_ima(), "file");

	CHECK_STREQ(run_batched(request, EITHER_PATH, &watch), "1");
	CHECK_STREQ(run_directly(request, &watch), "1");
}
