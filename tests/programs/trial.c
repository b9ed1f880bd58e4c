// SPDX-License-Identifier: MIT
/* Running programs in every way that the library offers, and comparing each run with the model. */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "program.h"

#define MOST_PROGRAMS 4
#define WORKER_IDLE_US 20
/* Trying each op as the one at which a worker saw the cancellation takes quadratic time. */
#define LONGEST_CANCELLED 200
#define NESTED_OPS 3

struct fixtures fixtures;
struct totals totals;

static struct place {
	enum batchdev_backend backend;
	struct batchdev_ring *ring, *ring_with_worker;
} places[] = {
	{ .backend = BATCHDEV_BACKEND_EMULATOR },
	{ .backend = BATCHDEV_BACKEND_RING },
	{ .backend = BATCHDEV_BACKEND_WRITE },
};
static size_t place_count;

static struct program programs[MOST_PROGRAMS];
static struct batchdev_batch *nested;
static struct world world;
static struct outcome expected;
static volatile unsigned int signals;
static volatile sig_atomic_t interrupt;
static const char *context;

static __attribute__((format(printf, 1, 2))) const char *difference(const char *format, ...)
{
	static char text[256];
	const int length = snprintf(text, sizeof(text), "on %s: ", context);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - length, format, arguments);
	va_end(arguments);
	return text;
}

static const char *compare_results(const struct program *program, int error)
{
	const struct batchdev_result *results = batchdev_get_results(program->batch);

	if (error != (expected.abandoned ? -ECANCELED : 0) &&
	    !(error == -ECANCELED && expected.may_be_abandoned))
		return difference("the run gave %d", error);
	if (program->count && !results)
		return difference("results are missing");
	for (int i = 0; i < program->count; i++) {
		const struct batchdev_result *wanted = &expected.results[i];

		if (results[i].value != wanted->value || results[i].status != wanted->status)
			return difference(
				"op %d of %d, kind %d: %lld, status %llu, not %lld, status %llu", i,
				program->count, program->ops[i].kind, results[i].value,
				results[i].status, wanted->value, wanted->status);
	}
	if (batchdev_first_failure(program->batch) != expected.first_failure)
		return difference("the first failure is not %d", expected.first_failure);
	return NULL;
}

static const char *compare_effects(uint64_t calls, uint64_t expected_calls)
{
	totals.calls += calls;
	if (calls != expected_calls)
		return difference("%" PRIu64 " calls, not %" PRIu64, calls, expected_calls);
	if (memcmp(fixtures.memory, world.memory, MEMORY_SIZE) != 0)
		return difference("the memory differs");
	return NULL;
}

/* These calls also let in any signal that a worker has sent. */
static const char *compare_kernel_state(void)
{
	int flag;

	MUST(prctl(PR_GET_CHILD_SUBREAPER, &flag));
	if (flag != world.flag || umask(world.umask) != world.umask ||
	    lseek(fixtures.file, 0, SEEK_CUR) != world.offset || signals != world.signals)
		return difference("the flag, umask, offset or count of signals differs");
	return NULL;
}

static void on_signal(int signal)
{
	(void)signal;
	signals++;
	interrupt = 1;
}

struct watch {
	enum batchdev_backend backend;
	unsigned int earlier_signals, most_signals;
	bool nests;
};

static int check(void *argument, bool signalled)
{
	const struct watch *watch = argument;
	const struct batchdev_options options = { .backend = watch->backend };

	if (watch->nests && signalled) {
		CHECK_EQ(batchdev_run(nested, &options), 0);
		CHECK_EQ(batchdev_get_result(nested, NESTED_OPS - 1), fixtures.uid);
	}
	return signals - watch->earlier_signals >= watch->most_signals;
}

static const char *run_directly(const struct program *program, enum batchdev_backend backend)
{
	struct batchdev_report report = { 0 };
	struct batchdev_options options = { .backend = backend, .report = &report };
	struct watch watch = { backend, signals, 0, one_in(2) };
	struct stop stop = NO_STOP;

	if (one_in(2)) {
		options.interrupt = &interrupt;
		options.check = one_in(2) ? check : NULL;
		options.context = &watch;
		stop.signals = one_in(8) ? 0 : options.check ? 1 + draw(3) : 1;
		watch.most_signals = stop.signals;
		interrupt = !stop.signals;
	}
	model_run(program, stop, &world, &expected);

	const int error = batchdev_run(program->batch, &options);

	totals.runs++;
	totals.abandoned += expected.abandoned;
	if (report.backend != backend)
		return difference("it ran on %s", batchdev_backend_name(report.backend));
	return compare_results(program, error) ?: compare_effects(report.calls, expected.calls);
}

static uint64_t calls_of(const struct batchdev_ring *ring)
{
	struct batchdev_report report;

	batchdev_ring_report(ring, &report);
	return report.calls;
}

static int reap(struct batchdev_ring *ring, uint64_t user_data)
{
	struct batchdev_completion completion;

	while (!batchdev_ring_reap(ring, &completion)) {
		const int error = batchdev_ring_wait(ring, -1);

		CHECK(!error || error == -EINTR);
	}
	CHECK_EQ(completion.user_data, user_data);
	return completion.error;
}

/* A worker may have come to any op when it is told to stop. One of them must explain the run. */
static const char *explain_cancelled(const struct program *program, int error, int latest_stop)
{
	const struct world before = world;
	const char *differs = NULL;

	for (int op = 0; op <= latest_stop; op++) {
		world = before;
		model_run(program, (struct stop){ NO_STOP.signals, op }, &world, &expected);
		if (!(differs = compare_results(program, error)))
			break;
	}
	totals.abandoned += expected.abandoned;
	return differs;
}

static const char *run_queued(int count, struct batchdev_ring *ring, bool has_worker)
{
	const uint64_t earlier_calls = calls_of(ring);
	const int cancelled = (int)draw(4 * MOST_PROGRAMS);
	const bool cancels = cancelled < count && programs[cancelled].count <= LONGEST_CANCELLED;
	int errors[MOST_PROGRAMS];
	uint64_t calls = 0;

	for (int i = 0; i < count; i++)
		CHECK_EQ(batchdev_ring_queue(ring, programs[i].batch, i), 0);
	if (cancels)
		CHECK_EQ(batchdev_ring_cancel(ring, programs[cancelled].batch), 0);
	if (one_in(2))
		CHECK_EQ(batchdev_ring_submit(ring), 0);
	for (int i = 0; i < count; i++)
		errors[i] = reap(ring, i);

	for (int i = 0; i < count; i++) {
		const char *differs;

		if (cancels && i == cancelled) {
			differs = explain_cancelled(&programs[i], errors[i],
						    has_worker ? programs[i].count : 0);
		} else {
			model_run(&programs[i], NO_STOP, &world, &expected);
			differs = compare_results(&programs[i], errors[i]);
		}
		if (differs)
			return differs;
		calls += expected.calls;
	}
	totals.runs += count;
	totals.queued += count;
	totals.on_workers += has_worker ? count : 0;
	return compare_effects(calls_of(ring) - earlier_calls, calls);
}

static const char *run_at(const struct place *place, int count, bool queued)
{
	const char *differs = NULL;

	context = batchdev_backend_name(place->backend);
	if (queued && place->ring_with_worker && one_in(4))
		return run_queued(count, place->ring_with_worker, true);
	if (queued)
		return run_queued(count, place->ring, false);
	for (int i = 0; i < count && !differs; i++)
		differs = run_directly(&programs[i], place->backend);
	return differs;
}

/* So that a trial can be replayed alone. */
static void reset_world(void)
{
	world = (struct world){ .umask = 022, .signals = signals };
	memset(fixtures.memory, 0, MEMORY_SIZE);
	umask(world.umask);
	MUST(lseek(fixtures.file, 0, SEEK_SET));
	MUST(prctl(PR_SET_CHILD_SUBREAPER, 0));
}

const char *trial_run(void)
{
	const int count = 1 + (int)draw(MOST_PROGRAMS);
	const int passes = one_in(3) ? 2 + (int)draw(2) : 1;
	const char *differs = NULL;

	reset_world();
	for (int pass = 0; pass < passes && !differs; pass++) {
		const bool queued = one_in(5);

		for (int i = 0; i < count; i++)
			(pass ? program_change : program_generate)(&programs[i]);
		for (size_t i = 0; i < place_count && !differs; i++)
			differs = run_at(&places[i], count, queued);
	}
	return differs ?: compare_kernel_state();
}

void trials_start(bool with_driver, bool with_workers)
{
	const struct sigaction action = { .sa_handler = on_signal };

	MUST(sigaction(PROGRAM_SIGNAL, &action, NULL));
	fixtures = (struct fixtures){ .file = MUST(memfd_create("offset", 0)),
				      .pid = getpid(),
				      .tid = gettid(),
				      .uid = getuid(),
				      .unknown_result = OR_ERRNO(syscall(UNKNOWN_CALL)) };
	nested = batchdev_new();
	CHECK(nested);
	for (int i = 0; i < NESTED_OPS; i++)
		batchdev_syscall(nested, SYS_getuid, NULL, 0);

	place_count = with_driver ? COUNT_OF(places) : 1;
	for (struct place *place = places; place < places + place_count; place++) {
		CHECK_EQ(batchdev_ring_new(&place->ring, MOST_PROGRAMS, place->backend), 0);
		if (!with_workers)
			continue;
		CHECK_EQ(batchdev_ring_new(&place->ring_with_worker, MOST_PROGRAMS, place->backend),
			 0);
		CHECK_EQ(batchdev_ring_start_worker(place->ring_with_worker, WORKER_IDLE_US,
						    BATCHDEV_ANY_CPU),
			 0);
	}
}

void trials_finish(void)
{
	for (size_t i = 0; i < place_count; i++) {
		batchdev_ring_free(places[i].ring);
		batchdev_ring_free(places[i].ring_with_worker);
	}
	for (int i = 0; i < MOST_PROGRAMS; i++)
		batchdev_free(programs[i].batch);
	batchdev_free(nested);
}
