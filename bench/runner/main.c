// SPDX-License-Identifier: MIT
/* The benchmark's runner. `python -m bench` gives it its orders, and checks what it prints. */

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fixtures.h"
#include "measure.h"
#include "support.h"

#define MAX_SIZES 32

static const char usage[] =
	"usage: runner [OPTION]... batches WORKLOAD CONTENDER,... SIZE,...\n"
	"       runner [OPTION]... floor|polled WORKLOAD CALLS\n"
	"       runner [-C DIR] tree FILES BYTES   make the files that workloads use\n"
	"       runner sleepers COUNT              print their stat files, and wait for EOF\n"
	"       runner filtered BPF PROGRAM [ARG]...  run it under the seccomp filter in that file\n"
	"  -C DIR     work there\n"
	"  -r ROUNDS  samples for each contender\n"
	"  -c CALLS   calls in a sample, at least\n"
	"  -i         the clock counts instructions\n"
	"  -m         measure memory too\n";

static const struct workload *const workloads[] = {
	&workload_empty_function,
	&workload_vdso,
	&workload_enosys,
	&workload_getuid,
	&workload_close_bad_fd,
	&workload_sched_yield,
	&workload_write32,
	&workload_statx,
	&workload_open_read_close,
	&workload_mmap_file,
	&workload_proc_read,
	&workload_send,
	&workload_du,
	&workload_stat_missing,
	&workload_open_missing,
	&workload_stat_in_cwd,
	&workload_stat_link,
	&workload_stat_path,
	&workload_access,
	&workload_readlink,
	&workload_fstat_pread,
	NULL,
};

static const struct contender *const contenders[] = {
	&contender_direct,	&contender_emulator,
	&contender_write,	&contender_ring,
	&contender_ring_refill, &contender_auto,
	&contender_sys_batch,	&contender_compat,
	&contender_io_uring,	NULL,
};

static const struct workload *find_workload(const char *name)
{
	for (size_t index = 0; workloads[index]; index++) {
		if (!strcmp(workloads[index]->name, name))
			return workloads[index];
	}
	errx(EXIT_FAILURE, "no workload is named %s", name);
}

static const struct contender *find_contender(const char *name)
{
	for (size_t index = 0; contenders[index]; index++) {
		if (!strcmp(contenders[index]->name, name))
			return contenders[index];
	}
	errx(EXIT_FAILURE, "no contender is named %s", name);
}

static size_t parse_number(const char *text, size_t least, size_t most)
{
	char *end;
	const size_t number = strtoul(text, &end, 10);

	if (end == text || *end || number < least || number > most)
		errx(EXIT_FAILURE, "%s is not a number from %zu to %zu", text, least, most);
	return number;
}

static size_t parse_count(const char *text)
{
	return parse_number(text, 1, BATCHDEV_MAX_OPS);
}

static void run_batches(const struct workload *workload, char *names, char *size_list,
			const struct settings *settings)
{
	const struct contender *entered[MAX_CONTENDERS];
	size_t sizes[MAX_SIZES], size_count = 0, count = 0, largest = 0;

	for (; size_list; size_count++) {
		if (size_count == MAX_SIZES)
			errx(EXIT_FAILURE, "more than %d sizes", MAX_SIZES);
		sizes[size_count] = parse_count(strsep(&size_list, ","));
		if (sizes[size_count] > largest)
			largest = sizes[size_count];
	}

	const struct plan plan = make_plan(workload, largest);

	while (names) {
		const struct contender *contender = find_contender(strsep(&names, ","));
		const char *absent = contender->enter ? contender->enter(&plan) : NULL;

		if (count == MAX_CONTENDERS)
			errx(EXIT_FAILURE, "more than %d contenders", MAX_CONTENDERS);
		if (absent)
			print_absence(&plan, contender->name, absent);
		else
			entered[count++] = contender;
	}
	for (size_t index = 0; index < size_count; index++)
		measure_batches(&plan, sizes[index], entered, count, settings);
	free(plan.steps);
}

static void run_floor(const struct workload *workload, size_t calls,
		      const struct settings *settings)
{
	const struct plan plan = make_plan(workload, 1);

	measure_floor(&plan, calls, settings);
	free(plan.steps);
}

static void keep_sleepers(size_t count)
{
	char path[PATH_SIZE];

	while (count--) {
		start_sleeper(path);
		puts(path);
	}
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

static void run_filtered(const char *path, char **command)
{
	static struct sock_filter code[BPF_MAXINSNS];
	const long size =
		must(read(must(open(path, O_RDONLY | O_CLOEXEC), path), code, sizeof(code)), path);
	const struct sock_fprog filter = { size / sizeof(*code), code };

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), path);
	must(execv(command[0], command), command[0]);
}

static bool run_command(char **words, int count, const struct settings *settings)
{
	if (count == 4 && !strcmp(words[0], "batches"))
		run_batches(find_workload(words[1]), words[2], words[3], settings);
	else if (count == 3 && !strcmp(words[0], "floor"))
		run_floor(find_workload(words[1]), parse_count(words[2]), settings);
	else if (count == 3 && !strcmp(words[0], "polled"))
		measure_polled(find_workload(words[1]), parse_count(words[2]), settings);
	else if (count == 3 && !strcmp(words[0], "tree"))
		make_tree(parse_count(words[1]), parse_number(words[2], 0, 1 << 20));
	else if (count == 2 && !strcmp(words[0], "sleepers"))
		keep_sleepers(parse_count(words[1]));
	else if (count >= 3 && !strcmp(words[0], "filtered"))
		run_filtered(words[1], words + 2);
	else
		return false;
	return true;
}

static void lift_descriptor_limit(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

int main(int argc, char **argv)
{
	struct settings settings = { .rounds = 5, .calls_per_sample = 1024 };
	int option;

	while ((option = getopt(argc, argv, "+C:r:c:im")) != -1 && option != '?') {
		if (option == 'C')
			must(chdir(optarg), optarg);
		else if (option == 'r')
			settings.rounds = parse_number(optarg, 1, MAX_ROUNDS);
		else if (option == 'c')
			settings.calls_per_sample = parse_count(optarg);
		else if (option == 'i')
			settings.counting = true;
		else
			settings.memory = true;
	}
	/* Pages that another contender had freed would hide growth, and huge ones round it up. */
	if (settings.memory) {
		mallopt(M_MMAP_THRESHOLD, 4096);
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	}
	lift_descriptor_limit();
	if (option == '?' || !run_command(argv + optind, argc - optind, &settings)) {
		fputs(usage, stderr);
		return 2;
	}
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
