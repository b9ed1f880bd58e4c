// SPDX-License-Identifier: MIT
/*
 * A stream of calls that another thread makes. With a CPU for each thread, the
 * submitter spins for completions. With one CPU it must sleep, and it posts the
 * whole stream first so that the other thread does not poll in vain.
 */

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "measure.h"
#include "support.h"

/* Calls are posted and reaped so many at a time. */
#define CHUNK 250
#define SPINNING_DEPTH 16
#define MAX_DEPTH 64
#define IDLE_MS 1

struct stream {
	const struct plan *plan;
	/* Chunks in flight, at most. */
	size_t depth;
	bool spins;
	/* Of all results so far. */
	uint64_t sum;

	struct batchdev_ring *ring;
	struct batchdev_batch *batches[MAX_DEPTH];
	struct io_uring uring;
};

struct poller {
	const char *name;
	/* Returns NULL, or why it can't run. */
	const char *(*start)(struct stream *stream);
	void (*post)(struct stream *stream, size_t chunk);
	/* Take the oldest chunk's results, if it is complete. */
	bool (*reap)(struct stream *stream);
	void (*wait)(struct stream *stream);
	void (*stop)(struct stream *stream);
};

static const char *worker_start(struct stream *stream)
{
	must_not_fail(batchdev_ring_new(&stream->ring, stream->depth, BATCHDEV_BACKEND_AUTO),
		      "batchdev_ring_new");
	for (size_t index = 0; index < stream->depth; index++) {
		stream->batches[index] = batchdev_new();
		if (!stream->batches[index])
			err(EXIT_FAILURE, "batchdev_new");
	}
	must_not_fail(batchdev_ring_start_worker(stream->ring, IDLE_MS * 1000, BATCHDEV_ANY_CPU),
		      "batchdev_ring_start_worker");
	return NULL;
}

/* Built afresh each time, as io_uring's entries have to be. */
static void worker_post(struct stream *stream, size_t chunk)
{
	const size_t index = chunk % stream->depth;

	fill_batch(stream->batches[index], stream->plan->steps, CHUNK);
	must_not_fail(batchdev_ring_queue(stream->ring, stream->batches[index], index),
		      "batchdev_ring_queue");
}

static bool worker_reap(struct stream *stream)
{
	struct batchdev_completion completion;

	if (batchdev_ring_reap(stream->ring, &completion) <= 0)
		return false;
	must_not_fail(completion.error, "a queued batch");

	const struct batchdev_result *results =
		batchdev_get_results(stream->batches[completion.user_data]);
	uint64_t sum = 0;

	for (size_t op = 0; op < CHUNK; op++)
		sum += results[op].value;
	stream->sum += sum;
	return true;
}

static void worker_wait(struct stream *stream)
{
	must_not_fail(batchdev_ring_wait(stream->ring, -1), "batchdev_ring_wait");
}

static void worker_stop(struct stream *stream)
{
	batchdev_ring_free(stream->ring);
	for (size_t index = 0; index < stream->depth; index++)
		batchdev_free(stream->batches[index]);
}

static const char *sqpoll_start(struct stream *stream)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL | IORING_SETUP_SINGLE_ISSUER,
					  .sq_thread_idle = IDLE_MS };

	/* Twice the room: the kernel may post a completion before it frees the entry. */
	return open_uring(&stream->uring, stream->plan, 2 * stream->depth * CHUNK, &params);
}

static void sqpoll_post(struct stream *stream, size_t chunk)
{
	(void)chunk;
	stream->plan->workload->uring_queue(&stream->uring, CHUNK);
	must_not_fail(io_uring_submit(&stream->uring), "io_uring_submit");
}

static bool sqpoll_reap(struct stream *stream)
{
	struct io_uring_cqe *cqe;
	unsigned int head, left = CHUNK;
	uint64_t sum = 0;

	if (io_uring_cq_ready(&stream->uring) < CHUNK)
		return false;
	io_uring_for_each_cqe(&stream->uring, head, cqe)
	{
		sum += cqe->res;
		if (!--left)
			break;
	}
	io_uring_cq_advance(&stream->uring, CHUNK);
	stream->sum += sum;
	return true;
}

static void sqpoll_wait(struct stream *stream)
{
	struct io_uring_cqe *cqe;

	must_not_fail(io_uring_wait_cqe_nr(&stream->uring, &cqe, CHUNK), "io_uring_wait_cqe_nr");
}

static void sqpoll_stop(struct stream *stream)
{
	io_uring_queue_exit(&stream->uring);
}

static const struct poller pollers[] = {
	{ "worker", worker_start, worker_post, worker_reap, worker_wait, worker_stop },
	{ "io_uring_sqpoll", sqpoll_start, sqpoll_post, sqpoll_reap, sqpoll_wait, sqpoll_stop },
};

/* Per call, for each sample. Sample 0 is the warm-up. */
struct record {
	double elapsed[1 + MAX_ROUNDS];
	/* The submitter's time, less its spinning. */
	double submitter[1 + MAX_ROUNDS];
	/* The other thread's CPU time, with its polling. */
	double poller[1 + MAX_ROUNDS];
	uint64_t answers[1 + MAX_ROUNDS];
	struct stream stream;
	const char *absent;
};

/* Returns the time spent spinning: that of all tries to reap but the one that succeeds. */
static int64_t await_chunk(const struct poller *poller, struct stream *stream)
{
	const int64_t start = read_clock(CLOCK_MONOTONIC);
	int64_t last_try = start;

	while (!poller->reap(stream)) {
		if (stream->spins)
			last_try = read_clock(CLOCK_MONOTONIC);
		else
			poller->wait(stream);
	}
	return last_try - start;
}

static void take_sample(const struct poller *poller, struct record *record, unsigned int sample,
			size_t chunks)
{
	struct stream *stream = &record->stream;
	const double calls = (double)(chunks * CHUNK);
	const int64_t process_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
	const int64_t thread_start = read_clock(CLOCK_THREAD_CPUTIME_ID);
	const int64_t start = read_clock(CLOCK_MONOTONIC);
	int64_t spun = 0;

	stream->sum = 0;
	for (size_t posted = 0, reaped = 0; reaped < chunks; reaped++) {
		while (posted < chunks && posted - reaped < stream->depth)
			poller->post(stream, posted++);
		spun += await_chunk(poller, stream);
	}

	const int64_t elapsed = read_clock(CLOCK_MONOTONIC) - start;
	const int64_t thread = read_clock(CLOCK_THREAD_CPUTIME_ID) - thread_start;
	const int64_t process = read_clock(CLOCK_PROCESS_CPUTIME_ID) - process_start;

	record->elapsed[sample] = (double)elapsed / calls;
	record->submitter[sample] = (double)((stream->spins ? elapsed : thread) - spun) / calls;
	record->poller[sample] = (double)(process - thread) / calls;
	record->answers[sample] = stream->sum;
}

static void print_record(const struct poller *poller, const struct record *record, size_t calls,
			 uint64_t expected, unsigned int rounds)
{
	begin_row(record->stream.plan, poller->name);
	printf(", \"n\": %zu", calls);
	if (record->stream.ring) {
		struct batchdev_report report;

		batchdev_ring_report(record->stream.ring, &report);
		printf(", \"backend\": \"%s\"", batchdev_backend_name(report.backend));
	}
	print_costs("samples", record->elapsed + 1, rounds);
	print_costs("submitter", record->submitter + 1, rounds);
	print_costs("poller", record->poller + 1, rounds);
	end_row(record->answers, 1 + rounds, expected);
}

void measure_polled(const struct workload *workload, size_t calls, const struct settings *settings)
{
	static struct record records[LENGTH_OF(pollers)];
	const struct plan plan = make_plan(workload, CHUNK);
	const size_t chunks = (calls + CHUNK - 1) / CHUNK;
	cpu_set_t cpus;
	int64_t result;

	if (workload != &workload_write32)
		errx(EXIT_FAILURE, "only write32 can be streamed");
	workload->direct(&result, 1);
	must(sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
	for (size_t index = 0; index < LENGTH_OF(pollers); index++) {
		const bool spins = CPU_COUNT(&cpus) > 1;

		records[index].stream = (struct stream){
			.plan = &plan, .spins = spins, .depth = spins ? SPINNING_DEPTH : MAX_DEPTH
		};
		records[index].absent = pollers[index].start(&records[index].stream);
	}
	for (unsigned int sample = 0; sample <= settings->rounds; sample++) {
		for (size_t index = 0; index < LENGTH_OF(pollers); index++) {
			/* Until the other one's thread has stopped polling. */
			usleep(20 * IDLE_MS * 1000);
			if (!records[index].absent)
				take_sample(&pollers[index], &records[index], sample, chunks);
		}
	}
	for (size_t index = 0; index < LENGTH_OF(pollers); index++) {
		if (records[index].absent) {
			print_absence(&plan, pollers[index].name, records[index].absent);
			continue;
		}
		print_record(&pollers[index], &records[index], chunks * CHUNK,
			     chunks * CHUNK * result, settings->rounds);
		pollers[index].stop(&records[index].stream);
	}
	free(plan.steps);
}
