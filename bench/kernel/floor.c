// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The limit for any batcher: one system call's handler, in a loop inside the
 * kernel. It is driven through /sys/kernel/batch_floor, by root:
 *
 *   call       write the number and six arguments
 *   loops      write how many calls make one sample
 *   run        write how many samples to take, in the writer's own context
 *   answer     what the last call returned
 *   min, median, p90, p95, mad
 *              nanoseconds for one sample; mad is the median absolute deviation
 *   histogram  a line for each bin: its lower bound and its count
 */

#include "symbols.c"

#include <linux/batchdev.h>
#include <linux/cleanup.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sort.h>
#include <linux/timekeeping.h>

#include "shared/call_table.h"

#define FLOOR_MAX_LOOPS (1 << 20)
#define FLOOR_MAX_SAMPLES 1024
#define FLOOR_BINS 16

/* Guards all below, and is held across a run. */
static DEFINE_MUTEX(floor_lock);
static unsigned int floor_nr = __NR_getuid;
static u64 floor_args[BATCHDEV_MAX_ARGS];
static unsigned int floor_loops = 1024;
static s64 floor_samples[FLOOR_MAX_SAMPLES];

static struct {
	s64 answer, min, median, p90, p95, mad;
	s64 bin_width;
	unsigned int bins[FLOOR_BINS];
} floor_report;

static int floor_compare(const void *left, const void *right)
{
	const s64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* By nearest rank, of sorted samples. */
static s64 floor_percentile(unsigned int count, unsigned int percent)
{
	return floor_samples[DIV_ROUND_UP(count * percent, 100) - 1];
}

static void floor_summarize(unsigned int count)
{
	sort(floor_samples, count, sizeof(*floor_samples), floor_compare, NULL);
	floor_report.min = floor_samples[0];
	floor_report.median = floor_percentile(count, 50);
	floor_report.p90 = floor_percentile(count, 90);
	floor_report.p95 = floor_percentile(count, 95);
	floor_report.bin_width = (floor_samples[count - 1] - floor_report.min) / FLOOR_BINS + 1;

	memset(floor_report.bins, 0, sizeof(floor_report.bins));
	for (unsigned int i = 0; i < count; i++) {
		floor_report.bins[(floor_samples[i] - floor_report.min) / floor_report.bin_width]++;
		floor_samples[i] = abs(floor_samples[i] - floor_report.median);
	}
	sort(floor_samples, count, sizeof(*floor_samples), floor_compare, NULL);
	floor_report.mad = floor_percentile(count, 50);
}

static s64 floor_sample(void)
{
	const unsigned int nr = floor_nr;
	struct pt_regs regs;
	long answer;
	u64 start;

	/* The first call fills in the registers for the rest. */
	bd_arch_clear_regs(&regs);
	start = ktime_get_ns();
	answer = bd_run_handler(&regs, nr, floor_args);
	for (unsigned int left = floor_loops - 1; left; left--)
		answer = bd_arch_dispatch(&regs, nr);
	floor_report.answer = answer;
	return ktime_get_ns() - start;
}

static ssize_t call_store(struct kobject *object, struct kobj_attribute *attribute,
			  const char *text, size_t length)
{
	u64 args[BATCHDEV_MAX_ARGS];
	unsigned int nr;

	if (sscanf(text, "%u %lli %lli %lli %lli %lli %lli", &nr, &args[0], &args[1], &args[2],
		   &args[3], &args[4], &args[5]) != 1 + BATCHDEV_MAX_ARGS ||
	    nr >= BD_CALL_TABLE_SIZE || !bd_call_runs(nr))
		return -EINVAL;

	guard(mutex)(&floor_lock);
	floor_nr = nr;
	memcpy(floor_args, args, sizeof(args));
	return length;
}

/* A count from 1 to most, or a negative errno. */
static int floor_parse_count(const char *text, unsigned int most)
{
	unsigned int count;

	return kstrtouint(text, 0, &count) || !count || count > most ? -EINVAL : count;
}

static ssize_t loops_store(struct kobject *object, struct kobj_attribute *attribute,
			   const char *text, size_t length)
{
	const int loops = floor_parse_count(text, FLOOR_MAX_LOOPS);

	if (loops < 0)
		return loops;

	guard(mutex)(&floor_lock);
	floor_loops = loops;
	return length;
}

static ssize_t run_store(struct kobject *object, struct kobj_attribute *attribute,
			 const char *text, size_t length)
{
	const int count = floor_parse_count(text, FLOOR_MAX_SAMPLES);

	if (count < 0)
		return count;

	guard(mutex)(&floor_lock);
	for (int i = 0; i < count; i++) {
		if (signal_pending(current))
			return -EINTR;
		floor_samples[i] = floor_sample();
		cond_resched();
	}
	floor_summarize(count);
	return length;
}

static ssize_t histogram_show(struct kobject *object, struct kobj_attribute *attribute, char *text)
{
	int length = 0;

	guard(mutex)(&floor_lock);
	for (int bin = 0; bin < FLOOR_BINS; bin++)
		length += sysfs_emit_at(text, length, "%lld %u\n",
					floor_report.min + bin * floor_report.bin_width,
					floor_report.bins[bin]);
	return length;
}

struct floor_figure {
	struct kobj_attribute attribute;
	const s64 *value;
};

static ssize_t floor_figure_show(struct kobject *object, struct kobj_attribute *attribute,
				 char *text)
{
	guard(mutex)(&floor_lock);
	return sysfs_emit(text, "%lld\n",
			  *container_of(attribute, struct floor_figure, attribute)->value);
}

#define FLOOR_FIGURE(name) \
	{ __ATTR(name, 0444, floor_figure_show, NULL), &floor_report.name }

static struct floor_figure floor_figures[] = {
	FLOOR_FIGURE(answer), FLOOR_FIGURE(min), FLOOR_FIGURE(median),
	FLOOR_FIGURE(p90), FLOOR_FIGURE(p95), FLOOR_FIGURE(mad),
};

static struct kobj_attribute floor_call_attribute = __ATTR_WO(call);
static struct kobj_attribute floor_loops_attribute = __ATTR_WO(loops);
static struct kobj_attribute floor_run_attribute = __ATTR_WO(run);
static struct kobj_attribute floor_histogram_attribute = __ATTR_RO(histogram);

static struct attribute *floor_attributes[] = {
	&floor_call_attribute.attr,
	&floor_loops_attribute.attr,
	&floor_run_attribute.attr,
	&floor_histogram_attribute.attr,
	&floor_figures[0].attribute.attr,
	&floor_figures[1].attribute.attr,
	&floor_figures[2].attribute.attr,
	&floor_figures[3].attribute.attr,
	&floor_figures[4].attribute.attr,
	&floor_figures[5].attribute.attr,
	NULL,
};

static const struct attribute_group floor_group = {
	.name = "batch_floor",
	.attrs = floor_attributes,
};

static int __init floor_init(void)
{
	return bd_symbols_init() ?: sysfs_create_group(kernel_kobj, &floor_group);
}

static void __exit floor_exit(void)
{
	sysfs_remove_group(kernel_kobj, &floor_group);
}

module_init(floor_init);
module_exit(floor_exit);

MODULE_DESCRIPTION("Benchmark limit: time a system call's handler in a loop");
MODULE_LICENSE("Dual MIT/GPL");
