// SPDX-License-Identifier: MIT
/* The main() of a program made of cases. */

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "arch.h"
#include "check.h"

/* Just short of pytest's own limit. */
#define DEFAULT_SECONDS 280

enum place {
	ANYWHERE,
	GUEST,
	DEBUG_GUEST,
};

static const struct variant {
	enum case_variant bit;
	const char *name;
	enum batchdev_backend backend;
	enum place place;
} variants[] = {
	{ ONCE, "once", BATCHDEV_BACKEND_AUTO, ANYWHERE },
	{ ONCE_IN_GUEST, "once", BATCHDEV_BACKEND_AUTO, GUEST },
	{ ONCE_ON_DEBUG_KERNEL, "once", BATCHDEV_BACKEND_AUTO, DEBUG_GUEST },
	{ ON_WRITE, "write", BATCHDEV_BACKEND_WRITE, GUEST },
	{ ON_RING, "ring", BATCHDEV_BACKEND_RING, GUEST },
	{ ON_EMULATOR, "emulator", BATCHDEV_BACKEND_EMULATOR, ANYWHERE },
	{ ON_EMULATOR_IN_GUEST, "emulator", BATCHDEV_BACKEND_EMULATOR, GUEST },
	{ ON_RING_WORKER, "ring-worker", BATCHDEV_BACKEND_RING, GUEST },
	{ ON_EMULATOR_WORKER, "emulator-worker", BATCHDEV_BACKEND_EMULATOR, ANYWHERE },
};

static struct test_case *cases;

void case_register(struct test_case *test)
{
	static struct test_case **end = &cases;

	*end = test;
	end = &test->next;
}

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value ? value : otherwise;
}

static enum place here(void)
{
	const char *guest = getenv("BATCHDEV_GUEST");

	if (!guest)
		return ANYWHERE;
	return strcmp(guest, "debug") ? GUEST : DEBUG_GUEST;
}

bool on_debug_kernel(void)
{
	return here() == DEBUG_GUEST;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	remove(path);
	return 0;
}

static void enter_case(const struct test_case *test, const struct variant *variant,
		       const char *directory)
{
	sigset_t none;

	sigemptyset(&none);
	MUST(sigprocmask(SIG_SETMASK, &none, NULL));
	MUST(setpgid(0, 0));
	MUST(chdir(directory));
	CHECK(freopen("/dev/null", "r", stdin));
	case_backend = variant->backend;
	case_on_worker = variant->bit & ON_WORKERS;
	MUST(setenv("BATCHDEV_BACKEND", batchdev_backend_name(case_backend), 1));
	test->run();
	exit(0);
}

/* The child's wait status, or -1 if it ran out of time. SIGCHLD is blocked. */
static int await_case(pid_t child, const sigset_t *child_signal)
{
	const char *seconds = getenv("CASE_SECONDS");
	const struct timespec limit = { .tv_sec = seconds ? atoi(seconds) : DEFAULT_SECONDS };
	int status;

	while (!MUST(waitpid(child, &status, WNOHANG))) {
		if (sigtimedwait(child_signal, NULL, &limit) < 0 && errno == EAGAIN)
			return -1;
	}
	return status;
}

static bool run_variant(const struct test_case *test, const struct variant *variant)
{
	char directory[PATH_MAX];
	struct timespec start, end;
	sigset_t child_signal;

	snprintf(directory, sizeof(directory), "%s/case-XXXXXX", setting("TMPDIR", "/tmp"));
	CHECK(mkdtemp(directory));
	MUST(chmod(directory, 0755));
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	MUST(sigprocmask(SIG_BLOCK, &child_signal, NULL));
	clock_gettime(CLOCK_MONOTONIC, &start);

	const pid_t child = MUST(fork());

	if (!child)
		enter_case(test, variant, directory);

	const int status = await_case(child, &child_signal);

	kill(-child, SIGKILL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	if (status == -1)
		puts("out of time");
	else if (WIFSIGNALED(status))
		puts(strsignal(WTERMSIG(status)));
	printf("%s %s/%s (%ld ms)\n", status ? "FAILED" : "ok", test->name, variant->name,
	       (end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000);
	return !status;
}

static bool runs_here(const struct test_case *test, const struct variant *variant)
{
	if (!IS_X86_64 && (test->variants & NOT_ON_ARM64))
		return false;
	/* The emulator gives the debug kernel's checkers nothing to look at. */
	if (here() == DEBUG_GUEST && variant->backend == BATCHDEV_BACKEND_EMULATOR &&
	    (test->variants & (ON_RING | ON_RING_WORKER)))
		return false;
	return (test->variants & variant->bit) && variant->place <= here();
}

/* Run NAME, NAME/VARIANT, or all if it is NULL. To run nothing by name is a failure. */
static bool run_selection(char *selection)
{
	const char *name = strsep(&selection, "/");
	bool passed = true, found = !name;

	for (const struct test_case *test = cases; test; test = test->next) {
		for (size_t i = 0; i < COUNT_OF(variants); i++) {
			if (!runs_here(test, &variants[i]) ||
			    (name && strcmp(name, test->name) != 0) ||
			    (selection && strcmp(selection, variants[i].name) != 0))
				continue;
			passed &= run_variant(test, &variants[i]);
			found = true;
		}
	}
	if (!found)
		printf("no such case runs here: %s\n", name);
	return passed && found;
}

static void serve(void)
{
	char name[256];

	while (scanf("%255s", name) == 1)
		printf("\n== %s\n", run_selection(name) ? "passed" : "failed");
}

int main(int argc, char **argv)
{
	bool passed = true;

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc == 1)
		return !run_selection(NULL);
	if (!strcmp(argv[1], "-")) {
		serve();
		return 0;
	}
	for (int i = 1; i < argc; i++)
		passed &= run_selection(argv[i]);
	return !passed;
}
