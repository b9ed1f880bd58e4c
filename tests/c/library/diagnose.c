// SPDX-License-Identifier: MIT
/*
 * Each cause is brought about, and must be the one diagnosed. What belongs to the whole machine
 * is changed in a mount namespace here, and for real by `make test-install`.
 */

#include <batchdev.h>
#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/batchdev.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/filter.h"
#include "support/process.h"

#define GROUP_ID 4242

#define EXPECT(name) \
	CHECK_STREQ(batchdev_reason_name(batchdev_diagnose(BATCHDEV_BACKEND_AUTO)), name)

static const char *faced_machine, *faced_release;

/* In place of libc's, since a kernel can't be made to give another architecture's name. */
int uname(struct utsname *name)
{
	MUST(syscall(SYS_uname, name));
	if (faced_machine)
		snprintf(name->machine, sizeof(name->machine), "%s", faced_machine);
	if (faced_release)
		snprintf(name->release, sizeof(name->release), "%s", faced_release);
	return 0;
}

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

CASE(every_reason_has_its_words, ONCE)
{
	for (int reason = 0; reason <= BATCHDEV_REASON_OTHER_DEVICE; reason++) {
		const char *cause = batchdev_reason_cause(reason);

		CHECK(islower(*batchdev_reason_name(reason)));
		CHECK_EQ(cause[strlen(cause) - 1], '.');
		CHECK(!strstr(batchdev_reason_remedy(reason), "unconfined"));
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
#define CALL_TABLE "0 D sys_call_table\n"
#define FUNCTIONS "0 T kallsyms_lookup_name\n0 T task_work_run\n0 T task_work_add\n0 T vfs_read\n"
#define AUDIT "0 T __audit_syscall_entry\n"

static void create_file(const char *path, const char *text)
{
	close(MUST(creat(path, 0644)));
	write_text(path, text);
}

/* An x86-64 kernel whose /proc shows that it has modules, and these symbols. */
static void face_kernel(const char *symbols)
{
	faced_machine = "x86_64";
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
	faced_machine = "riscv64";
	expect_unmet("architecture");
}

/* 5.15 has x64_sys_call too, but DKMS passes it over. */
CASE(other_series_unless_built_by_hand, ONCE_IN_GUEST)
{
	faced_release = "5.15.160";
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

CASE(arm64_needs_the_table_and_no_dispatcher, ONCE_IN_GUEST)
{
	face_kernel(KPROBES FUNCTIONS CALL_TABLE);
	expect_unmet("x64_sys_call");
	faced_machine = "aarch64";
	EXPECT("not-installed");
	create_file("/proc/kallsyms", KPROBES FUNCTIONS "0 D compat_sys_call_table\n");
	expect_unmet("sys_call_table");
	create_file("/proc/kallsyms", FUNCTIONS CALL_TABLE);
	expect_unmet("kprobes");
}

CASE(arm64_takes_every_series_from_6_1, ONCE_IN_GUEST)
{
	face_kernel(KPROBES DISPATCHER FUNCTIONS CALL_TABLE);
	faced_release = "6.5.0";
	expect_unmet("version");
	faced_machine = "aarch64";
	EXPECT("not-installed");
	faced_release = "6.1.0";
	EXPECT("not-installed");
	faced_release = "6.0.19";
	expect_unmet("version");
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

CASE(arm64_with_lto_and_checked_calls, ONCE_IN_GUEST)
{
	static const char *const configs[] = {
		"CONFIG_LTO=y\nCONFIG_CFI=y\n",
		"CONFIG_LTO=y\nCONFIG_CFI_CLANG=y\n",
		"CONFIG_LTO=y\nCONFIG_ARM64_BTI_KERNEL=y\n",
	};

	face_kernel(KPROBES DISPATCHER FUNCTIONS CALL_TABLE);
	MUST(mkdir("build", 0755));
	for (size_t i = 0; i < sizeof(configs) / sizeof(*configs); i++) {
		create_file("build/.config", configs[i]);
		faced_machine = "x86_64";
		EXPECT("not-installed");
		faced_machine = "aarch64";
		expect_unmet("lto");
	}
	create_file("build/.config", "CONFIG_LTO_NONE=y\nCONFIG_ARM64_BTI_KERNEL=y\n");
	EXPECT("not-installed");
	create_file("build/.config", "CONFIG_LTO=y\n# CONFIG_CFI_CLANG is not set\n");
	EXPECT("not-installed");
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

/* As in a container that has outlived a reboot. Returns a descriptor that hears of each open. */
static int face_another_device(void)
{
	const int watch = MUST(inotify_init1(IN_NONBLOCK));
	struct stat null;

	MUST(stat("/dev/null", &null));
	keep_mounts_private();
	empty_directory("/dev");
	MUST(mknod("/dev/batch", S_IFCHR | 0600, null.st_rdev));
	MUST(inotify_add_watch(watch, "/dev/batch", IN_OPEN));
	return watch;
}

CASE(another_device_is_not_even_opened, ONCE_IN_GUEST)
{
	const int watch = face_another_device();
	struct inotify_event event;

	EXPECT("other-device");
	CHECK_EQ(batchdev_probe(BATCHDEV_BACKEND_WRITE, NULL), -ENOTTY);
	CHECK_EQ(read(watch, &event, sizeof(event)), -1);
}

CASE(another_device_is_refused_with_no_sysfs, ONCE_IN_GUEST)
{
	face_another_device();
	empty_directory("/sys");
	EXPECT("abi-mismatch");
	CHECK_EQ(batchdev_probe(BATCHDEV_BACKEND_WRITE, NULL), -EPROTO);
}

CASE(out_of_descriptors, ONCE_IN_GUEST)
{
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }));
	EXPECT("device-error");
}

#define PARAMETERS "/sys/module/batchdev/parameters"

static void filter_nothing(void)
{
	filter_call(SYS_openat, SECCOMP_RET_ALLOW);
}

/* Calls of that number fail if the low half of this argument has this value. */
static void refuse_argument(long nr, int index, unsigned int value, int error)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, nr, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[index])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { COUNT_OF(code), code };

	MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

/* The parameter is the whole machine's, so it is put back even if the check fails. */
static void with_parameter_off(void (*check)(void))
{
	int status;

	write_text(PARAMETERS "/under_seccomp", "N");

	const pid_t child = SPAWN(keep_mounts_private(); filter_nothing(); check());

	MUST(waitpid(child, &status, 0));
	write_text(PARAMETERS "/under_seccomp", "Y");
	CHECK_EQ(status, 0);
}

CASE(filter_that_lets_the_driver_run, ONCE_IN_GUEST)
{
	filter_call(SYS_getppid, SECCOMP_RET_ERRNO | EPERM);
	EXPECT("none");
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_WRITE), BATCHDEV_REASON_NONE);
}

static void check_each_decline(void)
{
	EXPECT("seccomp-off");
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_WRITE), BATCHDEV_REASON_SECCOMP_OFF);
	replace_file(PARAMETERS "/seccomp_proved", "N\n");
	EXPECT("seccomp-unproved");
	empty_directory("/sys/module");
	EXPECT("seccomp");
}

CASE(driver_that_declines_filters, ONCE_IN_GUEST)
{
	with_parameter_off(check_each_decline);
}

CASE(filter_that_refuses_open, ONCE_IN_GUEST)
{
	filter_call(SYS_openat, SECCOMP_RET_ERRNO | EPERM);
	EXPECT("seccomp-refusal");
	filter_call(SYS_openat, SECCOMP_RET_ERRNO | ENOENT);
	EXPECT("seccomp-refusal");
}

CASE(filter_that_refuses_any_one_ioctl, ONCE_IN_GUEST)
{
	static const unsigned int requests[] = { BATCHDEV_IOC_BIND, BATCHDEV_IOC_RING_SETUP,
						 BATCHDEV_IOC_DOORBELL };
	static const int errors[] = { EPERM, ENOTTY, ENOSYS, ENOENT, 0 };

	for (size_t request = 0; request < COUNT_OF(requests); request++) {
		for (size_t error = 0; error < COUNT_OF(errors); error++)
			expect_success(SPAWN(
				refuse_argument(SYS_ioctl, 1, requests[request], errors[error]);
				EXPECT("seccomp-refusal")));
	}
}

CASE(filter_that_refuses_another_ioctl, ONCE_IN_GUEST)
{
	refuse_argument(SYS_ioctl, 1, TIOCSTI, EPERM);
	EXPECT("none");
}

CASE(filter_that_comes_after_the_open, ONCE_IN_GUEST)
{
	EXPECT("none");
	filter_call(SYS_openat, SECCOMP_RET_ERRNO | EPERM);
	EXPECT("none");
	filter_call(SYS_ioctl, SECCOMP_RET_ERRNO | EPERM);
	EXPECT("seccomp-refusal");
}

CASE(rule_on_write_keeps_out_only_that_backend, ONCE_IN_GUEST)
{
	refuse_argument(SYS_write, 0, 999, EPERM);
	EXPECT("none");
	CHECK_EQ(batchdev_diagnose(BATCHDEV_BACKEND_WRITE), BATCHDEV_REASON_SECCOMP_REFUSAL);
}

CASE(harmless_filter_hides_no_other_cause, ONCE_IN_GUEST)
{
	filter_nothing();
	expect_success(SPAWN(case_out_of_descriptors()));
	expect_success(SPAWN(case_another_device_is_not_even_opened()));
	expect_success(SPAWN(case_not_in_group()));
	expect_success(SPAWN(case_private_dev()));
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

CASE(user_dispatch, ONCE_IN_GUEST | NOT_ON_ARM64)
{
	static char selector = SYSCALL_DISPATCH_FILTER_ALLOW;

	MUST(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector));
	EXPECT("syscall-hook");
}
