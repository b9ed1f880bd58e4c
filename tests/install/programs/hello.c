// SPDX-License-Identifier: MIT
/* Both C and C++. Runs a batch, and prints where it ran and the diagnosis. */

#include <batchdev.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	struct batchdev_batch *batch = batchdev_new();
	struct batchdev_options options;
	struct batchdev_report report;
	int last = 0;

	if (!batch)
		return 1;
	memset(&options, 0, sizeof(options));
	memset(&report, 0, sizeof(report));
	options.report = &report;
	for (int i = 0; i < 100; i++)
		last = batchdev_syscall(batch, SYS_getpid, NULL, 0);

	const bool right =
		!batchdev_run(batch, &options) && batchdev_get_result(batch, last) == getpid();

	batchdev_free(batch);
	if (!right)
		return 1;
	printf("%s %s\n", batchdev_backend_name(report.backend),
	       batchdev_reason_name(batchdev_diagnose(BATCHDEV_BACKEND_DEFAULT)));
	return 0;
}
