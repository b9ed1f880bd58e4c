// SPDX-License-Identifier: MIT
/*
 * Each cause is brought about, and must be the one diagnosed. What belongs to the whole machine
 * is changed in a mount namespace here, and for real by `make test-install`.
 */

#include <batchdev.h>
#include <ctype.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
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

CASE(kernel_too_old, ONCE_IN_GUEST)
{
	hide_driver("");
	replace_file("/proc/kallsyms", "0 T do_syscall_64\n0 T register_kprobe\n");
	EXPECT("unsupported");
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
