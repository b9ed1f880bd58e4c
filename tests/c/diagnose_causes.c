// SPDX-License-Identifier: MIT
/*
 * Each cause is brought about, and must be the one diagnosed. What belongs to the whole machine
 * is changed in a mount namespace here, and for real by `make test-install`.
 */

#include <batchdev.h>
#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/process.h"

#define GROUP_ID 4242

#define EXPECT(name) \
	CHECK_STREQ(batchdev_reason_name(batchdev_diagnose(BATCHDEV_BACKEND_AUTO)), name)

static void keep_mounts_private(void)
{
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
}

static void empty_directory(const char *path)
{
	MUST(mount("none", path, "tmpfs", 0, NULL));
}

static void replace_file(const char *path, const char *text)
{
	char name[] = "replacement-XXXXXX";
	const int fd = MUST(mkstemp(name));

	MUST(fchmod(fd, 0644));
	close(fd);
	write_text(name, text);
	MUST(mount(name, path, NULL, MS_BIND, NULL));
}

/* No module, and a kernel that takes unsigned ones. */
static void hide_driver(const char *modules_dep)
{
	struct utsname kernel;

	keep_mounts_private();
	empty_directory("/dev");
	empty_directory("/sys");
	empty_directory("/lib/modules");
	MUST(uname(&kernel));
	MUST(chdir("/lib/modules"));
	MUST(mkdir(kernel.release, 0755));
	MUST(chdir(kernel.release));
	MUST(mknod("modules.dep", S_IFREG | 0644, 0));
	write_text("modules.dep", modules_dep);
}

/* Become an ordinary user with no groups, who sees this node and this /etc/group. */
static void face_node(gid_t gid, mode_t mode, const char *groups)
{
	struct stat node;

	MUST(stat("/dev/batch", &node));
	keep_mounts_private();
	replace_file("/etc/group", groups);
	empty_directory("/dev");
	MUST(mknod("/dev/batch", S_IFCHR, node.st_rdev));
	MUST(chown("/dev/batch", 0, gid));
	MUST(chmod("/dev/batch", mode));
	MUST(setgroups(0, NULL));
	MUST(setregid(GROUP_ID, NOBODY));
	MUST(seteuid(NOBODY));
}

static void filter_call(unsigned int nr, unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, nr, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { COUNT_OF(code), code };

	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

CASE(every_reason_has_its_words, ONCE)
{
	for (int reason = 0; reason <= BATCHDEV_REASON_UNSUPPORTED; reason++) {
		const char *cause = batchdev_reason_cause(reason);

		CHECK(islower(*batchdev_reason_name(reason)));
		CHECK_EQ(cause[strlen(cause) - 1], '.');
		CHECK(batchdev_reason_remedy(reason));
	}
	CHECK(!batchdev_reason_name(-1));
	CHECK(!batchdev_reason_cause(1000));
	CHECK(!batchdev_reason_remedy(1000));
}

CASE(chosen, ONCE)
{
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_EMULATOR), BATCHDEV_REASON_CHOSEN);
}

CASE(bad_backend, ONCE)
{
	MUST(setenv("BATCHDEV_BACKEND", "uring", 1));
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_DEFAULT), BATCHDEV_REASON_BAD_BACKEND);
}

CASE(in_use, ONCE_IN_GUEST)
{
	EXPECT("none");
}

CASE(not_installed, ONCE_IN_GUEST)
{
	hide_driver("updates/dkms/batch.ko:\nupdates/dkms/notbatchdev.ko:\n");
	EXPECT("not-installed");
}

CASE(not_loaded_then_unsigned, ONCE_IN_GUEST)
{
	hide_driver("kernel/other.ko:\nupdates/dkms/batchdev.ko.xz:\n");
	EXPECT("not-loaded");
	MUST(mkdir("/sys/kernel", 0755));
	MUST(mkdir("/sys/kernel/security", 0755));
	MUST(mknod("/sys/kernel/security/lockdown", S_IFREG | 0644, 0));
	write_text("/sys/kernel/security/lockdown", "[none] integrity confidentiality\n");
	EXPECT("not-loaded");
	write_text("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
	EXPECT("unsigned");
}

#define KPROBES "0 T register_kprobe\n"
#define DISPATCHER "0 T x64_sys_call\n"
#define FUNCTIONS "0 T kallsyms_lookup_name\n0 T task_work_run\n0 T task_work_add\n0 T vfs_read\n"
#define AUDIT "0 T __audit_syscall_entry\n"

static void create_file(const char *path, const char *text)
{
	close(MUST(creat(path, 0644)));
	write_text(path, text);
}

/* A kernel whose /proc shows that it has modules, and these symbols. */
static void face_kernel(const char *symbols)
{
	hide_driver("");
	empty_directory("/proc");
	create_file("/proc/version", "");
	create_file("/proc/modules", "");
	create_file("/proc/kallsyms", symbols);
}

static void expect_unmet(const char *name)
{
	const struct batchdev_requirement *unmet = batchdev_unmet_requirement();

	EXPECT("unsupported");
	CHECK(unmet);
	CHECK_STREQ(unmet->name, name);
	CHECK_EQ(unmet->cause[strlen(unmet->cause) - 1], '.');
}

CASE(a_kernel_that_runs_the_driver_meets_every_requirement, ONCE_IN_GUEST)
{
	CHECK(!batchdev_unmet_requirement());
}

CASE(other_architecture, ONCE_IN_GUEST)
{
	hide_driver("");
	MUST(personality(PER_LINUX32));
	expect_unmet("architecture");
}

/* 5.15 has x64_sys_call too, but DKMS passes it over. */
CASE(other_series_unless_built_by_hand, ONCE_IN_GUEST)
{
	MUST(personality(UNAME26));
	face_kernel(KPROBES DISPATCHER FUNCTIONS);
	expect_unmet("version");
	write_text("modules.dep", "extra/batchdev.ko:\n");
	EXPECT("not-loaded");
}

CASE(no_module_support, ONCE_IN_GUEST)
{
	face_kernel(DISPATCHER FUNCTIONS);
	MUST(unlink("/proc/modules"));
	expect_unmet("modules");
}

CASE(no_kprobes, ONCE_IN_GUEST)
{
	face_kernel(DISPATCHER FUNCTIONS "0 T unregister_kprobe\n");
	expect_unmet("kprobes");
	MUST(unlink("/proc/kallsyms"));
	expect_unmet("kprobes");
}

CASE(no_dispatcher, ONCE_IN_GUEST)
{
	face_kernel(KPROBES FUNCTIONS "0 T do_syscall_64\n");
	expect_unmet("x64_sys_call");
}

CASE(audit_without_data_symbols, ONCE_IN_GUEST)
{
	face_kernel(KPROBES DISPATCHER FUNCTIONS AUDIT);
	expect_unmet("kallsyms-all");
	create_file("/proc/kallsyms", KPROBES DISPATCHER FUNCTIONS AUDIT "0 B audit_n_rules\n");
	EXPECT("not-installed");
	create_file("/proc/kallsyms", KPROBES DISPATCHER FUNCTIONS);
	EXPECT("not-installed");
}

CASE(renamed_function, ONCE_IN_GUEST)
{
	face_kernel(KPROBES DISPATCHER "0 T kallsyms_lookup_name\n0 t task_work_run.isra.0\n");
	expect_unmet("task_work_run");
}

CASE(trimmed_exports, ONCE_IN_GUEST)
{
	face_kernel(KPROBES DISPATCHER FUNCTIONS);
	MUST(mkdir("build", 0755));
	create_file("build/.config", "CONFIG_UNUSED_KSYMS_WHITELIST=\"\"\n");
	expect_unmet("exports");
}

CASE(loading_disabled, ONCE_IN_GUEST)
{
	face_kernel(KPROBES DISPATCHER FUNCTIONS);
	MUST(mkdir("/proc/sys", 0755));
	MUST(mkdir("/proc/sys/kernel", 0755));
	create_file("/proc/sys/kernel/modules_disabled", "0\n");
	EXPECT("not-installed");
	create_file("/proc/sys/kernel/modules_disabled", "1\n");
	expect_unmet("module-loading");
}

CASE(hidden_proc_blames_no_kernel, ONCE_IN_GUEST)
{
	hide_driver("");
	empty_directory("/proc");
	EXPECT("not-installed");
}

CASE(private_dev, ONCE_IN_GUEST)
{
	keep_mounts_private();
	empty_directory("/dev");
	EXPECT("container");
}

CASE(container_without_module, ONCE_IN_GUEST)
{
	hide_driver("");
	MUST(unshare(CLONE_NEWPID));
	expect_success(SPAWN(EXPECT("container")));
}

CASE(no_udev_rule, ONCE_IN_GUEST)
{
	face_node(0, 0600, "batch:x:4242:nobody\n");
	EXPECT("no-udev-rule");
}

CASE(no_group, ONCE_IN_GUEST)
{
	face_node(0, 0660, "root:x:0:\n");
	EXPECT("no-udev-rule");
}

CASE(not_in_group, ONCE_IN_GUEST)
{
	face_node(GROUP_ID, 0660, "batch:x:4242:daemon\n");
	EXPECT("not-in-group");
}

CASE(needs_login_until_the_group_is_taken_up, ONCE_IN_GUEST)
{
	face_node(GROUP_ID, 0660, "batch:x:4242:daemon,nobody\n");
	EXPECT("needs-login");
	MUST(setegid(GROUP_ID));
	EXPECT("none");
}

CASE(mount_forbids_devices, ONCE_IN_GUEST)
{
	keep_mounts_private();
	MUST(mount(NULL, "/dev", NULL, MS_REMOUNT | MS_BIND | MS_NODEV, NULL));
	EXPECT("permission");
}

CASE(another_device, ONCE_IN_GUEST)
{
	keep_mounts_private();
	MUST(mount("/dev/null", "/dev/batch", NULL, MS_BIND, NULL));
	EXPECT("abi-mismatch");
}

CASE(out_of_descriptors, ONCE_IN_GUEST)
{
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }));
	EXPECT("device-error");
}

CASE(filter_that_allows_all, ONCE_IN_GUEST)
{
	filter_call(SYS_openat, SECCOMP_RET_ALLOW);
	EXPECT("seccomp");
}

CASE(filter_that_refuses_open, ONCE_IN_GUEST)
{
	filter_call(SYS_openat, SECCOMP_RET_ERRNO | EPERM);
	EXPECT("seccomp");
}

CASE(filter_that_refuses_ioctl, ONCE_IN_GUEST)
{
	filter_call(SYS_ioctl, SECCOMP_RET_ERRNO | ENOTTY);
	EXPECT("seccomp");
}

CASE(tracer, ONCE_IN_GUEST)
{
	const pid_t child = MUST(fork());
	int status;

	if (!child) {
		MUST(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		MUST(raise(SIGSTOP));
		EXPECT("tracer");
		_exit(0);
	}
	while (MUST(wait(&status)) && WIFSTOPPED(status))
		MUST(ptrace(PTRACE_SYSCALL, child, NULL, NULL));
	CHECK_EQ(status, 0);
}

CASE(user_dispatch, ONCE_IN_GUEST)
{
	static char selector = SYSCALL_DISPATCH_FILTER_ALLOW;

	MUST(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector));
	EXPECT("syscall-hook");
}
