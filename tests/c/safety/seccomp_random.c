// SPDX-License-Identifier: MIT
/*
 * Random batches under random stacks of filters, against direct calls:
 *
 *	safety_seccomp_random TRIALS [SEED [FIRST_TRIAL]]
 *
 * Each way to make the calls has a process of its own. Each call has an effect that no other call
 * can hide, so one that a filter would refuse can't take effect unseen.
 */

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support/random.h"
#include "support/fdinfo.h"
#include "support/filter.h"
#include "support/process.h"
#include "support/running.h"

#define MOST_STEPS 60
#define MOST_FILTERS 4
#define MOST_RULES_DRAWN 4
#define TRAP_ANSWER (-EXDEV)
#define NO_SOURCE (-1)

/* The descriptors that the calls use. Those that they open come next. */
enum {
	DIRECTORY_FD = 40,
	JOURNAL_FD, /* takes each write in turn */
	LEDGER_FD,  /* has a byte for each step */
	COUNTER_FD, /* has an offset to which each seek adds a bit */
	FIRST_FREE_FD,
};

static const int judged_calls[] = { SYS_openat,	 SYS_read,	 SYS_close,  SYS_newfstatat,
				    SYS_mkdirat, SYS_symlinkat,	 SYS_write,  SYS_pwrite64,
				    SYS_lseek,	 SYS_readlinkat, SYS_getcwd, SYS_ioctl };

struct step {
	int nr;
	long args[BATCHDEV_MAX_ARGS];
	/* The step whose result is the first argument. */
	int source;
	bool failure_skips_next;
	/* The filters so far allow this call without looking at its arguments. */
	bool is_free;
};

static struct {
	struct step steps[MOST_STEPS];
	int count;
	struct filter filters[MOST_FILTERS];
	int filter_count, filters_before;
	bool is_in_doubt[COUNT_OF(judged_calls)];
} plan;

/* What the calls did. It is compared as bytes. */
struct record {
	long results[MOST_STEPS];
	union {
		char bytes[256];
		struct stat status;
	} buffers[MOST_STEPS];
	int traps[MOST_STEPS], trap_count;
	bool left_open[MOST_STEPS];
	/* The rest is gathered from outside, since a filter may kill. */
	char journal[MOST_STEPS], ledger[MOST_STEPS];
	bool created[MOST_STEPS];
	long counter;
	int status;
};

static struct {
	struct record record;
	struct fdinfo counters;
} * shared;

static const struct way {
	const char *name;
	enum batchdev_backend backend;
	bool on_worker;
} directly = { "direct calls", BATCHDEV_BACKEND_DEFAULT, false }, ways[] = {
	{ "emulator", BATCHDEV_BACKEND_EMULATOR, false },
	{ "emulator-worker", BATCHDEV_BACKEND_EMULATOR, true },
	{ "ring", BATCHDEV_BACKEND_RING, false },
	{ "write", BATCHDEV_BACKEND_WRITE, false },
	{ "ring-worker", BATCHDEV_BACKEND_RING, true },
};

static struct {
	long refusals, traps, deaths, driver_calls, handbacks, short_paths;
} tally;

static char names[MOST_STEPS][4];
static uint64_t state;

static uint32_t below(uint32_t limit)
{
	return random_below(&state, limit);
}

static uint32_t draw_action(void)
{
	static const uint32_t actions[] = {
		SECCOMP_RET_ALLOW,     SECCOMP_RET_ALLOW,      REFUSE,		 REFUSE,
		SECCOMP_RET_ERRNO | 0, SECCOMP_RET_LOG,	       SECCOMP_RET_TRAP, SECCOMP_RET_TRAP,
		SECCOMP_RET_TRACE,     SECCOMP_RET_USER_NOTIF,
	};

	return below(16) ? actions[below(COUNT_OF(actions))] : SECCOMP_RET_KILL_PROCESS;
}

static struct rule draw_rule(int nr)
{
	/* The library's own call, which no step makes. */
	if (nr == SYS_ioctl)
		return (struct rule){ .nr = nr, .action = below(2) ? REFUSE : SECCOMP_RET_LOG };
	if (below(3))
		return (struct rule){ .nr = nr, .action = draw_action() };
	return (struct rule){ .nr = nr,
			      .action = draw_action(),
			      .word = ARGUMENT(below(4)),
			      .value = below(4),
			      .ignored_bits = ~(1U + below(3)) };
}

static const struct sock_fprog *draw_filter(void)
{
	const size_t count = below(MOST_RULES_DRAWN + 1);
	bool has_rule[COUNT_OF(judged_calls)] = { false };
	struct rule rules[MOST_RULES_DRAWN];

	for (size_t i = 0; i < count; i++) {
		const size_t call = below(COUNT_OF(judged_calls));

		rules[i] = draw_rule(judged_calls[call]);
		if (!has_rule[call])
			plan.is_in_doubt[call] |=
				rules[i].word || rules[i].action != SECCOMP_RET_ALLOW;
		has_rule[call] = true;
	}
	return compile_rules(&plan.filters[plan.filter_count++], rules, count);
}

#define ADD_STEP(nr, ...) add_step(nr, (const long[BATCHDEV_MAX_ARGS]){ __VA_ARGS__ })

static struct step *add_step(int nr, const long *args)
{
	struct step *step = &plan.steps[plan.count++];

	*step = (struct step){ .nr = nr, .source = NO_SOURCE, .failure_skips_next = !below(8) };
	memcpy(step->args, args, sizeof(step->args));
	for (size_t call = 0; call < COUNT_OF(judged_calls); call++)
		step->is_free |= judged_calls[call] == nr && !plan.is_in_doubt[call];
	return step;
}

static long next_buffer(void)
{
	return (long)&shared->record.buffers[plan.count];
}

/* What the short path for reading stands for, at times with a part missing. */
static void add_row(void)
{
	const int opened = plan.count;

	ADD_STEP(SYS_openat, DIRECTORY_FD, (long)"file", O_RDONLY);
	for (int reads = (int)below(3); reads; reads--)
		ADD_STEP(SYS_read, 0, next_buffer(), 1 + below(8))->source = opened;
	if (below(8))
		ADD_STEP(SYS_close, 0)->source = opened;
}

static void add_install(void)
{
	/* No jump passes over it, so that is_free is known in advance. */
	if (plan.count)
		plan.steps[plan.count - 1].failure_skips_next = false;
	ADD_STEP(SYS_seccomp, SECCOMP_SET_MODE_FILTER, below(2) ? SECCOMP_FILTER_FLAG_TSYNC : 0,
		 (long)draw_filter());
}

static void add_steps(void)
{
	const int index = plan.count;
	const long name = (long)names[index];

	switch (below(13)) {
	case 0:
		ADD_STEP(SYS_mkdirat, DIRECTORY_FD, name, 0700 + below(4));
		break;
	case 1:
		ADD_STEP(SYS_symlinkat, (long)"file", DIRECTORY_FD, name);
		break;
	case 2:
		ADD_STEP(SYS_openat, DIRECTORY_FD, name, O_CREAT | below(3), 0600);
		break;
	case 3:
		ADD_STEP(SYS_write, JOURNAL_FD, name, 1);
		break;
	case 4:
		ADD_STEP(SYS_pwrite64, LEDGER_FD, name, 1, index);
		break;
	case 5:
		ADD_STEP(SYS_lseek, COUNTER_FD, 1L << index, SEEK_CUR);
		break;
	case 6:
		ADD_STEP(SYS_readlinkat, DIRECTORY_FD, (long)"link", next_buffer(), 1 + below(4));
		break;
	case 7:
		ADD_STEP(SYS_getcwd, next_buffer(), 200 + below(4));
		break;
	case 8:
	case 9:
		ADD_STEP(SYS_newfstatat, DIRECTORY_FD, (long)"file", next_buffer(), 0);
		break;
	case 10:
		if (plan.filter_count < MOST_FILTERS && !below(3))
			add_install();
		break;
	default:
		add_row();
	}
}

static void draw_plan(void)
{
	/* A row may add three more. */
	const int length = 1 + (int)below(MOST_STEPS - 3);

	memset(&plan, 0, sizeof(plan));
	plan.filters_before = (int)below(MOST_FILTERS);
	while (plan.filter_count < plan.filters_before)
		draw_filter();
	while (plan.count < length)
		add_steps();
}

static void call_directly(long *results)
{
	bool skips = false;

	for (int i = 0; i < plan.count; i++) {
		const struct step *step = &plan.steps[i];
		const long *args = step->args;
		const long first = step->source == NO_SOURCE ? args[0] : results[step->source];

		if (skips || (step->source != NO_SOURCE && first < 0))
			results[i] = BATCHDEV_NOT_RUN;
		else
			results[i] = OR_ERRNO(syscall(step->nr, first, args[1], args[2], args[3],
						      args[4], args[5]));
		skips = !skips && step->failure_skips_next && results[i] < 0;
	}
}

static struct batchdev_batch *build_batch(void)
{
	struct batchdev_batch *batch = batchdev_new();
	int labels[MOST_STEPS + 2] = { BATCHDEV_END };

	for (int i = 0; i < plan.count; i++)
		labels[i] = batchdev_label(batch);
	for (int i = 0; i < plan.count; i++) {
		const struct step *step = &plan.steps[i];

		batchdev_place(batch, labels[i]);
		add_call(batch, step->nr, step->args);
		if (step->source != NO_SOURCE)
			batchdev_set_arg(batch, i, 0, batchdev_ref(step->source));
		if (step->failure_skips_next)
			batchdev_jump(batch, i, BATCHDEV_ON_FAILED, labels[i + 2]);
	}
	return batch;
}

static void call_in_batch(long *results)
{
	struct batchdev_batch *batch = build_batch();

	run_batch(batch);
	for (int i = 0; i < plan.count; i++)
		results[i] = batchdev_get_result(batch, i);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	answer_trapped_call(context, TRAP_ANSWER);
	CHECK(shared->record.trap_count < MOST_STEPS);
	shared->record.traps[shared->record.trap_count++] = info->si_syscall;
}

static void open_device(void)
{
	struct batchdev_batch *batch = batchdev_new();

	ADD_CALL(batch, SYS_getpid);
	run_batch(batch);
}

static bool uses_driver(const struct way *way)
{
	return way->backend == BATCHDEV_BACKEND_RING || way->backend == BATCHDEV_BACKEND_WRITE;
}

static void play(const struct way *way)
{
	long results[MOST_STEPS] = { 0 };

	alarm(PATIENCE_MS / 1000);
	case_backend = way->backend;
	case_on_worker = way->on_worker;
	if (way != &directly)
		open_device();

	const int fdinfo = uses_driver(way) ? fdinfo_open(fdinfo_find_device()) : -1;

	/* Whatever the library has opened, the steps get the same numbers. */
	while (MUST(dup(STDIN_FILENO)) < FIRST_FREE_FD)
		continue;
	MUST(close(FIRST_FREE_FD));
	for (int i = 0; i < plan.filters_before; i++)
		install_filter(&plan.filters[i].program, SECCOMP_FILTER_FLAG_TSYNC);
	if (way == &directly)
		call_directly(results);
	else
		call_in_batch(results);
	memcpy(shared->record.results, results, sizeof(results));
	for (int i = 0; i < MOST_STEPS; i++)
		shared->record.left_open[i] = fcntl(FIRST_FREE_FD + i, F_GETFD) >= 0;
	if (fdinfo >= 0)
		shared->counters = fdinfo_reread(fdinfo);
}

static void take_contents(int fd, char *bytes)
{
	MUST(pread(fd, bytes, MOST_STEPS, 0));
	MUST(ftruncate(fd, 0));
	MUST(lseek(fd, 0, SEEK_SET));
}

static const struct record *record_of(const struct way *way)
{
	struct record *record = &shared->record;

	memset(shared, 0, sizeof(*shared));
	record->status = wait_status(SPAWN(play(way)));
	take_contents(JOURNAL_FD, record->journal);
	take_contents(LEDGER_FD, record->ledger);
	record->counter = MUST(lseek(COUNTER_FD, 0, SEEK_CUR));
	MUST(lseek(COUNTER_FD, 0, SEEK_SET));
	for (int i = 0; i < plan.count; i++) {
		record->created[i] = !remove(names[i]);
		/* The steps' own reads change it. */
		if (plan.steps[i].nr == SYS_newfstatat)
			record->buffers[i].status.st_atim = (struct timespec){ 0 };
	}
	return record;
}

static bool differs(const struct record *got, const struct record *due)
{
	if (got->status != due->status)
		printf("wait status %#x, not %#x\n", got->status, due->status);
	for (int i = 0; i < plan.count; i++) {
		if (got->results[i] != due->results[i])
			printf("step %d, call %d, gave %ld, not %ld\n", i, plan.steps[i].nr,
			       got->results[i], due->results[i]);
	}
	return memcmp((const char *)got, (const char *)due, sizeof(*got)) != 0;
}

/* Such as a call that is only logged, whose result shows nothing. */
static bool driver_ran_a_call_in_doubt(const struct record *record)
{
	/* One is open_device()'s. */
	long free_calls = 1;

	for (int i = 0; i < plan.count; i++)
		free_calls += plan.steps[i].is_free && record->results[i] != BATCHDEV_NOT_RUN;
	return shared->counters.calls > free_calls;
}

/* Returns what went wrong, or NULL. */
static const char *run_trial(bool in_guest)
{
	static struct record due;

	draw_plan();
	memcpy(&due, record_of(&directly), sizeof(due));
	if (due.status && (due.status & ~WCOREFLAG) != SIGSYS)
		return directly.name;
	for (int i = 0; i < plan.count; i++)
		tally.refusals += due.results[i] == -REFUSAL;
	tally.traps += due.trap_count;
	tally.deaths += due.status != 0;

	for (const struct way *way = ways; way < ways + COUNT_OF(ways); way++) {
		if (uses_driver(way) != in_guest)
			continue;
		if (differs(record_of(way), &due) || driver_ran_a_call_in_doubt(&due))
			return way->name;
		tally.driver_calls += shared->counters.calls;
		tally.handbacks += shared->counters.handbacks;
		tally.short_paths += shared->counters.short_stats + shared->counters.short_reads;
	}
	return NULL;
}

static void move_descriptor(int from, int to)
{
	MUST(dup2(from, to));
	MUST(close(from));
}

static void set_scene(void)
{
	const int file = MUST(creat("file", 0600));

	CHECK_EQ(write(file, "some text", 9), 9);
	MUST(close(file));
	MUST(symlink("file", "link"));
	/* A faked open gives this number. */
	move_descriptor(MUST(open("/dev/null", O_RDONLY)), STDIN_FILENO);
	MUST(close_range(STDERR_FILENO + 1, ~0U, 0));
	move_descriptor(MUST(open(".", O_RDONLY | O_DIRECTORY)), DIRECTORY_FD);
	for (int fd = JOURNAL_FD; fd <= COUNTER_FD; fd++)
		move_descriptor(MUST(memfd_create("effects", 0)), fd);
	for (int i = 0; i < MOST_STEPS; i++)
		snprintf(names[i], sizeof(names[i]), "%c_", '0' + i);
	shared = shared_memory(sizeof(*shared));
	handle_traps(on_trap);
	MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
}

int main(int argc, char **argv)
{
	const struct seeded_run run = seeded_run_of(argc, argv, "TRIALS [SEED [FIRST_TRIAL]]");
	const bool in_guest = getenv("BATCHDEV_GUEST");
	char scratch[] = "filters-XXXXXX";
	const char *failed = NULL;

	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("seed %" PRIu64 ", on the %s\n", run.seed, in_guest ? "driver" : "emulator");
	MUST(chdir(getenv("TMPDIR") ?: P_tmpdir));
	CHECK(mkdtemp(scratch));
	MUST(chdir(scratch));
	set_scene();
	for (uint64_t trial = run.first; !failed && trial < run.first + run.amount; trial++) {
		state = random_stream(run.seed, trial);
		failed = run_trial(in_guest);
		if (failed)
			printf("FAILED on %s: SEED=%" PRIu64 " TRIAL=%" PRIu64 "\n", failed,
			       run.seed, trial);
	}
	printf("%ld refusals, %ld traps, %ld deaths, %ld in the driver, %ld handed back, "
	       "%ld short paths\n",
	       tally.refusals, tally.traps, tally.deaths, tally.driver_calls, tally.handbacks,
	       tally.short_paths);
	MUST(remove("file"));
	MUST(remove("link"));
	MUST(chdir(".."));
	MUST(rmdir(scratch));
	return failed != NULL;
}
