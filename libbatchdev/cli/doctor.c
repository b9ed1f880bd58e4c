// SPDX-License-Identifier: MIT

#include "commands.h"

#include <batchdev/diagnose.h>
#include <getopt.h>
#include <inttypes.h>

#include "run/reason.h"
#include "engine/executor.h"
#include "output.h"

/* Well above the size at which auto prefers direct calls. */
#define TRIAL_CALLS 64

static const char help[] = "usage: batchdev doctor [--json]\n"
			   "\n"
			   "Say which backend programs get, and how to get the driver.\n"
			   "\n"
			   "  --json  print one JSON object\n"
			   "\n"
			   "The exit status is 0 only if the driver is in use.\n";

/* Each text but the cause may be NULL. */
struct findings {
	struct batchdev_report report;
	bool is_in_use, is_filtered;
	const char *backend, *reason, *requirement, *cause, *remedy;
};

/* Run a small batch as any program would. False if it gave wrong results. */
static bool run_trial(struct findings *findings)
{
	struct bd_executor executor = { .options.report = &findings->report };
	int error = bd_executor_open(&executor, TRIAL_CALLS);
	bool is_right = true;

	for (int op = 0; !error && op < TRIAL_CALLS; op++)
		bd_executor_add(&executor, (struct batchdev_op){ .nr = SYS_getpid });
	if (!error)
		error = bd_executor_run(&executor);
	for (int op = 0; !error && op < TRIAL_CALLS; op++)
		is_right &= executor.batch->results[op].value == getpid();
	bd_executor_close(&executor);
	if (error)
		findings->report = (struct batchdev_report){ 0 };
	else
		findings->backend = batchdev_backend_name(findings->report.backend);
	return is_right;
}

static void diagnose(struct findings *findings)
{
	enum batchdev_reason reason = batchdev_diagnose(BATCHDEV_BACKEND_DEFAULT);

	findings->is_in_use = findings->report.backend == BATCHDEV_BACKEND_RING ||
			      findings->report.backend == BATCHDEV_BACKEND_WRITE;
	findings->is_filtered = bd_seccomp_is_on();
	/* The device opens, but a batch could not be run on it. */
	if (reason == BATCHDEV_REASON_NONE && !findings->is_in_use)
		reason = BATCHDEV_REASON_DEVICE_ERROR;

	const struct batchdev_requirement *unmet =
		reason == BATCHDEV_REASON_UNSUPPORTED ? batchdev_unmet_requirement() : NULL;

	findings->reason = reason == BATCHDEV_REASON_NONE ? NULL : batchdev_reason_name(reason);
	findings->requirement = unmet ? unmet->name : NULL;
	findings->cause = unmet ? unmet->cause : batchdev_reason_cause(reason);
	findings->remedy = *batchdev_reason_remedy(reason) ? batchdev_reason_remedy(reason) : NULL;
}

static void print_for_people(const struct findings *findings)
{
	const struct batchdev_report *report = &findings->report;

	bd_print("backend: %s\n", findings->backend ? findings->backend : "none, so batches fail");
	if (findings->backend)
		bd_print("trial:   %" PRIu64 " calls in %" PRIu64
			 " crossing%s, with the right results\n",
			 report->calls, report->crossings, report->crossings == 1 ? "" : "s");
	if (findings->reason) {
		bd_print("driver:  not in use (%s)\n", findings->reason);
		if (findings->requirement)
			bd_print("unmet:   %s\n", findings->requirement);
		bd_print("cause:   %s\n", findings->cause);
	} else {
		if (findings->is_filtered)
			bd_print(
				"seccomp: calls that the filter allows outright run in the driver\n");
		bd_print("driver:  in use\n");
	}
	if (findings->remedy)
		bd_print("remedy:  %s\n", findings->remedy);
}

/* The texts are the library's own, and hold no control characters. */
static void print_member(const char *key, const char *text, const char *end)
{
	bd_print("  \"%s\": %s", key, text ? "\"" : "null");
	for (const char *next = text; next && *next; next++)
		bd_print("%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
	bd_print("%s%s\n", text ? "\"" : "", end);
}

static void print_json(const struct findings *findings)
{
	bd_print("{\n");
	print_member("version", batchdev_version(), ",");
	bd_print("  \"driver_in_use\": %s,\n", findings->is_in_use ? "true" : "false");
	bd_print("  \"under_seccomp\": %s,\n", findings->is_filtered ? "true" : "false");
	print_member("backend", findings->backend, ",");
	bd_print("  \"calls\": %" PRIu64 ",\n", findings->report.calls);
	bd_print("  \"crossings\": %" PRIu64 ",\n", findings->report.crossings);
	print_member("reason", findings->reason, ",");
	print_member("requirement", findings->requirement, ",");
	print_member("cause", findings->cause, ",");
	print_member("remedy", findings->remedy, "\n}");
}

int bd_doctor_command(int count, char **words)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
						 BD_COMMON_OPTIONS,
						 { 0 } };
	void (*print)(const struct findings *findings) = print_for_people;
	struct findings findings = { 0 };

	for (int option; (option = getopt_long(count, words, "h", options, NULL)) != -1;) {
		if (option != 'j')
			return bd_answer_common_option(option == 'h' ? BD_OPTION_HELP : option,
						       words[0], help);
		print = print_json;
	}
	if (optind < count)
		return bd_refuse_usage(words[0], words[optind], "unexpected argument");
	if (!run_trial(&findings)) {
		bd_complain(words[0], findings.backend,
			    "this backend gave wrong results for getpid");
		return 1;
	}
	diagnose(&findings);
	print(&findings);
	return !findings.is_in_use;
}
