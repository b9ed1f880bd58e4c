// SPDX-License-Identifier: MIT
/* Change what a path means under a sampler, which must still give what plain calls give. */

#include <batchdev.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/process.h"

/* Each path is listed this often, as a sampler of few files holds none. */
#define COPIES 8UL
#define MOST_PATHS 32
#define MOST_BYTES 65536

static struct batchdev_sampler *sampler;
static char paths[MOST_PATHS][64];
static size_t path_count;

#define ADD_PATH(...) snprintf(paths[path_count++], sizeof(paths[0]), __VA_ARGS__)

static ssize_t read_directly(const char *path, char *data)
{
	const int fd = (int)OR_ERRNO(open(path, O_RDONLY));
	ssize_t size = 0, got;

	if (fd < 0)
		return fd;
	while ((got = OR_ERRNO(read(fd, data + size, MOST_BYTES - size))) > 0)
		size += got;
	close(fd);
	return got < 0 ? got : size;
}

static int compare(void *next, size_t index, const void *data, ssize_t size)
{
	static char direct[MOST_BYTES];
	const char *path = paths[index % path_count];
	const ssize_t direct_size = read_directly(path, direct);

	CHECK_EQ(index, (*(size_t *)next)++);
	if (size != direct_size)
		FAIL("%s gave %zd, not %zd", path, size, direct_size);
	if (size > 0 && memcmp(data, direct, size) != 0)
		FAIL("%s gave %.*s, not %.*s", path, (int)size, (const char *)data, (int)size,
		     direct);
	return 0;
}

/* Twice, as the first sample may change what is held. Returns the calls of the second. */
static uint64_t check_samples(void)
{
	struct batchdev_report report;

	for (int turn = 0; turn < 2; turn++) {
		const struct batchdev_options options = { .report = &report };
		size_t next = 0;

		report = (struct batchdev_report){ 0 };
		CHECK_EQ(batchdev_sampler_sample(sampler, compare, &next, &options), 0);
		CHECK_EQ(next, COPIES * path_count);
	}
	return report.calls;
}

static void check_all_are_held(void)
{
	CHECK_EQ(check_samples(), COPIES * path_count);
}

static void start_sampler(void)
{
	const char *listed[COPIES * MOST_PATHS];

	for (size_t i = 0; i < COPIES * path_count; i++)
		listed[i] = paths[i % path_count];
	CHECK_EQ(batchdev_sampler_new(&sampler, listed, COPIES * path_count, NULL), 0);
	check_samples();
}

/* A process's figures settle only once it is off the CPU, which a read of this file awaits. */
static void await_rest(pid_t child)
{
	static char text[MOST_BYTES];
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/syscall", child);
	AWAIT(read_directly(path, text) <= 0 || text[0] != 'r');
}

static void await_stop(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
	await_rest(child);
}

/* A dead process has a wchan until its stack is freed, which is just after it leaves the CPU. */
static void await_zombie(pid_t child)
{
	siginfo_t info;
	char path[64];

	MUST(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	await_rest(child);
	snprintf(path, sizeof(path), "/proc/%d/wchan", child);
	AWAIT(!strcmp(read_text(path), "0"));
}

/* A child that stands still until resume(), then runs these statements and stands still again. */
#define STOPPED_CHILD(...)                                                                 \
	({                                                                                 \
		const pid_t stopped_ = SPAWN(raise(SIGSTOP); __VA_ARGS__; raise(SIGSTOP)); \
		await_stop(stopped_);                                                      \
		stopped_;                                                                  \
	})

static void resume(pid_t child)
{
	MUST(kill(child, SIGCONT));
	await_stop(child);
}

static void end_child(pid_t child)
{
	MUST(kill(child, SIGKILL));
	expect_death(child, SIGKILL);
}

static pid_t sample_a_child(void)
{
	const pid_t child = STOPPED_CHILD();

	ADD_PATH("/proc/%d/stat", child);
	start_sampler();
	return child;
}

static void create_text(const char *path, const char *text)
{
	MUST(mknod(path, S_IFREG | 0644, 0));
	write_text(path, text);
}

/* While that is still allowed. */
static void open_device(void)
{
	MUST(batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL));
}

static void own_mounts(void)
{
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
}

static void own_proc(const char *options)
{
	own_mounts();
	MUST(mount("proc", "/proc", "proc", 0, options));
}

static void add_files_of(pid_t child)
{
	static const char *const names[] = { "stat",   "statm",	    "cmdline",	"comm",
					     "cgroup", "limits",    "wchan",	"oom_score_adj",
					     "maps",   "schedstat", "environ",	"io",
					     "mounts", "mountinfo", "net/unix", "cwd/file" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		ADD_PATH("/proc/%d/%s", child, names[i]);
	ADD_PATH("/proc/%d/task/%d/stat", child, child);
}

CASE(files_of_a_process_take_one_call_each, ON_BACKENDS)
{
	const pid_t child = STOPPED_CHILD(prctl(PR_SET_NAME, "renamed"));

	ADD_PATH("/proc/%d/stat", child);
	ADD_PATH("/proc/%d/task/%d/comm", child, child);
	ADD_PATH("/proc/self/cmdline");
	start_sampler();
	check_all_are_held();
	resume(child);
	check_all_are_held();
}

CASE(process_runs_a_program_then_dies_then_is_reaped, ON_BACKENDS_IN_GUEST)
{
	MUST(unshare(CLONE_NEWNET));

	const pid_t child = STOPPED_CHILD(execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL));

	add_files_of(child);
	start_sampler();
	resume(child);
	check_samples();
	MUST(kill(child, SIGKILL));
	await_zombie(child);
	check_samples();
	expect_death(child, SIGKILL);
	check_samples();
}

CASE(dead_process_has_no_network_files, ON_BACKENDS)
{
	const pid_t child = STOPPED_CHILD();

	ADD_PATH("/proc/%d/net/psched", child);
	ADD_PATH("/proc/%d/net/route", child);
	ADD_PATH("/proc/%d/stat", child);
	start_sampler();
	end_child(child);
	check_samples();
}

CASE(process_id_is_used_again, ON_BACKENDS_IN_GUEST)
{
	MUST(unshare(CLONE_NEWPID));
	expect_success(SPAWN({
		own_proc(NULL);

		const pid_t child = sample_a_child();

		end_child(child);
		write_text("/proc/sys/kernel/ns_last_pid", "1");
		prctl(PR_SET_NAME, "successor");
		CHECK_EQ(STOPPED_CHILD(), child);
		check_samples();
	}));
}

CASE(process_moves_to_other_namespaces, ON_BACKENDS_IN_GUEST)
{
	create_text("file", "here");
	MUST(unshare(CLONE_NEWNET));
	MUST(socket(AF_UNIX, SOCK_STREAM, 0));

	const pid_t child = STOPPED_CHILD(MUST(unshare(CLONE_NEWNET)); mount_privately("tmpfs");
					  MUST(chdir("/")));

	ADD_PATH("/proc/%d/net/unix", child);
	ADD_PATH("/proc/%d/mounts", child);
	ADD_PATH("/proc/%d/cwd/file", child);
	start_sampler();
	resume(child);
	check_samples();
}

CASE(link_is_pointed_elsewhere, ON_BACKENDS)
{
	const int here = MUST(open(".", O_PATH));

	MUST(symlink("/proc/version", "link"));
	ADD_PATH("/proc/self/fd/%d/link", here);
	ADD_PATH("/proc/self/cwd/link");
	start_sampler();
	MUST(unlink("link"));
	MUST(symlink("/proc/self/comm", "link"));
	check_samples();
}

CASE(network_device_is_renamed, ON_BACKENDS_IN_GUEST)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_newname = "wan0" };

	MUST(unshare(CLONE_NEWNET));
	own_mounts();
	MUST(mount("sysfs", "/sys", "sysfs", 0, NULL));
	ADD_PATH("/sys/class/net/lo/mtu");
	ADD_PATH("/sys/devices/virtual/net/lo/mtu");
	ADD_PATH("/sys/class/net/wan0/mtu");
	start_sampler();
	MUST(ioctl(MUST(socket(AF_INET, SOCK_DGRAM, 0)), SIOCSIFNAME, &request));
	check_samples();
}

CASE(cgroup_is_closed_to_the_caller, ON_BACKENDS_IN_GUEST)
{
	own_mounts();
	if (!file_exists("/sys/fs/cgroup/cgroup.procs"))
		MUST(mount("none", "/sys/fs/cgroup", "cgroup2", 0, NULL));
	rmdir("/sys/fs/cgroup/sampled");
	MUST(mkdir("/sys/fs/cgroup/sampled", 0755));
	ADD_PATH("/sys/fs/cgroup/sampled/cgroup.events");
	open_device();
	MUST(seteuid(NOBODY));
	start_sampler();
	MUST(seteuid(0));
	MUST(chmod("/sys/fs/cgroup/sampled", 0700));
	MUST(seteuid(NOBODY));
	check_samples();
	MUST(seteuid(0));
	MUST(rmdir("/sys/fs/cgroup/sampled"));
	check_samples();
}

CASE(file_is_mounted_over, ON_BACKENDS_IN_GUEST)
{
	own_mounts();
	create_text("cover", "cover");
	ADD_PATH("/proc/version");
	sample_a_child();
	MUST(mount("cover", paths[1], NULL, MS_BIND, NULL));
	check_samples();
	MUST(umount(paths[1]));
	check_samples();
	MUST(mount("cover", paths[0], NULL, MS_BIND, NULL));
	check_samples();
}

CASE(child_does_not_take_its_parents_news_of_a_mount, ON_BACKENDS_IN_GUEST)
{
	own_mounts();
	create_text("cover", "cover");
	sample_a_child();
	MUST(mount("cover", paths[0], NULL, MS_BIND, NULL));
	expect_success(SPAWN(check_samples()));
	check_samples();
}

CASE(caller_moves_between_mount_namespaces, ON_BACKENDS_IN_GUEST)
{
	const int first = MUST(open("/proc/self/ns/mnt", O_RDONLY));

	create_text("cover", "cover");
	sample_a_child();
	own_mounts();
	MUST(mount("cover", paths[0], NULL, MS_BIND, NULL));
	check_samples();
	MUST(setns(first, CLONE_NEWNS));
	check_all_are_held();
}

CASE(caller_moves_to_other_namespaces, ON_BACKENDS_IN_GUEST)
{
	const pid_t child = STOPPED_CHILD();

	ADD_PATH("/proc/%d/status", child);
	ADD_PATH("/proc/%d/cgroup", child);
	ADD_PATH("/proc/sys/net/core/somaxconn");
	start_sampler();
	MUST(unshare(CLONE_NEWNET | CLONE_NEWCGROUP));
	write_text("/proc/sys/net/core/somaxconn", "77");
	check_samples();
	MUST(unshare(CLONE_NEWUSER));
	check_samples();
}

CASE(caller_changes_its_root, ON_BACKENDS_IN_GUEST)
{
	sample_a_child();
	MUST(chroot("."));
	check_samples();
}

CASE(caller_drops_its_privileges, ON_BACKENDS_IN_GUEST)
{
	const pid_t child = STOPPED_CHILD();

	ADD_PATH("/proc/%d/environ", child);
	ADD_PATH("/proc/%d/io", child);
	ADD_PATH("/proc/%d/wchan", child);
	ADD_PATH("/proc/%d/stat", child);
	start_sampler();
	become_nobody();
	check_samples();
}

CASE(caller_confines_itself_to_its_own_files, ON_BACKENDS_IN_GUEST)
{
	const struct landlock_ruleset_attr handled = { LANDLOCK_ACCESS_FS_READ_FILE };
	const struct landlock_path_beneath_attr own = { LANDLOCK_ACCESS_FS_READ_FILE,
							MUST(open("/proc/self", O_PATH)) };
	const long rules = MUST(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));

	sample_a_child();
	MUST(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &own, 0));
	MUST(syscall(SYS_landlock_restrict_self, rules, 0));
	check_samples();
}

CASE(process_hides_itself, ON_BACKENDS_IN_GUEST)
{
	/* Here even the first process is the caller's own, as in a container. */
	MUST(unshare(CLONE_NEWPID));
	expect_success(SPAWN({
		own_proc("hidepid=invisible");
		open_device();
		become_nobody();
		MUST(prctl(PR_SET_DUMPABLE, 1));

		const pid_t child = STOPPED_CHILD(prctl(PR_SET_DUMPABLE, 0));

		ADD_PATH("/proc/%d/stat", child);
		start_sampler();
		resume(child);
		CHECK(!file_exists(paths[0]));
		check_samples();
	}));
}

CASE(processes_are_hidden_from_another_namespace, ON_BACKENDS_IN_GUEST)
{
	own_proc(NULL);

	const pid_t hider = STOPPED_CHILD(
		own_mounts(); MUST(mount(NULL, "/proc", NULL, MS_REMOUNT, "hidepid=invisible")));

	ADD_PATH("/proc/%d/comm", hider);
	open_device();
	MUST(setgroups(0, NULL));
	MUST(setegid(NOBODY));
	MUST(seteuid(NOBODY));
	start_sampler();
	resume(hider);
	CHECK(!file_exists(paths[0]));
	check_samples();
}

static void *check_under_another_name(void *unused)
{
	prctl(PR_SET_NAME, "other");
	check_samples();
	return unused;
}

CASE(self_is_whoever_asks, ON_BACKENDS)
{
	ADD_PATH("/proc/self/comm");
	ADD_PATH("/proc/thread-self/comm");
	start_sampler();
	join_thread(start_thread(check_under_another_name, NULL));
	expect_success(SPAWN(check_under_another_name(NULL)));
	check_samples();
}

CASE(child_has_the_same_id_as_its_parent, ON_BACKENDS_IN_GUEST)
{
	ADD_PATH("/proc/self/comm");
	MUST(unshare(CLONE_NEWPID));
	expect_success(SPAWN({
		start_sampler();
		MUST(unshare(CLONE_NEWPID));
		expect_success(SPAWN(CHECK_EQ(getpid(), 1); check_under_another_name(NULL)));
	}));
}

CASE(child_that_reused_the_numbers_keeps_its_files, ON_BACKENDS)
{
	sample_a_child();
	expect_success(SPAWN({
		for (int fd = 3; fd < 64; fd++)
			MUST(dup2(STDERR_FILENO, fd));
		check_all_are_held();
		batchdev_sampler_free(sampler);
		for (int fd = 3; fd < 64; fd++)
			MUST(fcntl(fd, F_GETFD));
	}));
}

static pthread_barrier_t meeting;

static int wait_inside(void *context, size_t index, const void *data, ssize_t size)
{
	(void)context, (void)data, (void)size;
	if (!index) {
		pthread_barrier_wait(&meeting);
		pthread_barrier_wait(&meeting);
	}
	return 0;
}

static void *sample_slowly(void *unused)
{
	CHECK_EQ(batchdev_sampler_sample(sampler, wait_inside, NULL, NULL), 0);
	return unused;
}

CASE(fork_while_another_thread_samples, ON_BACKENDS)
{
	ADD_PATH("/proc/self/comm");
	start_sampler();
	pthread_barrier_init(&meeting, NULL, 2);

	const pthread_t thread = start_thread(sample_slowly, NULL);

	pthread_barrier_wait(&meeting);
	CHECK_EQ(batchdev_sampler_sample(sampler, wait_inside, NULL, NULL), -EBUSY);
	expect_success(SPAWN(check_under_another_name(NULL)));
	pthread_barrier_wait(&meeting);
	join_thread(thread);
}
