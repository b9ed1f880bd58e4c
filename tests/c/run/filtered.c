// SPDX-License-Identifier: MIT
/*
 * Use files under a filter that kills for any other call. Given a program, start that instead,
 * under a filter that kills only for getcwd.
 */

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RULE(call, action) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) RULE(call, SECCOMP_RET_ALLOW)

int main(int count, char **words)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		RULE(getcwd, SECCOMP_RET_KILL_PROCESS),
		ALLOW(openat),
		ALLOW(newfstatat),
		ALLOW(fstat),
		ALLOW(close),
		ALLOW(chdir),
		ALLOW(unlinkat),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, count > 1 ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };
	struct stat status;

	/* The first makes malloc get its memory. */
	if (closedir(opendir(".")) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 1;
	if (count > 1)
		return execv(words[1], words + 1);
	/* More hints than the ring holds. */
	for (int i = 0; i < 5000; i++) {
		if (close(open(words[0], O_RDONLY)) || stat(words[0], &status))
			_exit(2);
	}
	_exit(chdir("/") || !opendir("proc") || !unlinkat(AT_FDCWD, "proc/none", 0));
}
