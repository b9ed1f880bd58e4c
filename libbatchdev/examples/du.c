// SPDX-License-Identifier: MIT
/*
 * du [-b] [-x] [-v] [PATH...]
 *
 * Print what `du -s` prints. With -v, also say what the calls took.
 */

#include <batchdev.h>
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int complain(void *context, const char *path, int error)
{
	(void)context;
	warnx("%s: %s", path, strerror(-error));
	return 0;
}

/* The driver keeps its own counts, in the fdinfo of the library's descriptor. */
static void print_driver_counters(void)
{
	char text[256];
	glob_t found;

	if (glob("/proc/self/fdinfo/*", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *info = fopen(found.gl_pathv[i], "re");

		if (!info)
			continue;
		text[fread(text, 1, sizeof(text) - 1, info)] = '\0';
		if (strstr(text, "\nhandbacks:"))
			fprintf(stderr, "fdinfo:\n%s", text);
		fclose(info);
	}
	globfree(&found);
}

static void print_report(const struct batchdev_report *report)
{
	fprintf(stderr, "backend: %s\ncalls: %" PRIu64 "\ncrossings: %" PRIu64 "\n",
		batchdev_backend_name(batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL)),
		report->calls, report->crossings);
	print_driver_counters();
}

/* Returns whether every file could be counted. */
static bool print_total(struct batchdev_du *du, const char *path, bool apparent,
			const struct batchdev_options *options)
{
	struct batchdev_size size;
	const int error = batchdev_du_measure(du, AT_FDCWD, path, &size, options);

	if (error && !size.failures)
		errx(1, "can't run batches: %s", strerror(-error));
	if (apparent ? size.apparent_bytes_high : size.bytes_high)
		errx(1, "a total does not fit 64 bits");
	if (size.files || size.directories)
		printf("%" PRIu64 "\t%s\n",
		       apparent ? size.apparent_bytes : (size.bytes + 1023) / 1024, path);
	return !size.failures;
}

int main(int argc, char **argv)
{
	struct batchdev_report report = { 0 };
	const struct batchdev_options options = { .report = &report };
	bool apparent = false, verbose = false, complete = true;
	unsigned int flags = 0;
	struct batchdev_du *du;

	for (int option; (option = getopt(argc, argv, "bxv")) != -1;) {
		if (option == 'b')
			apparent = true;
		else if (option == 'x')
			flags |= BATCHDEV_WALK_ONE_FILE_SYSTEM;
		else if (option == 'v')
			verbose = true;
		else
			errx(1, "usage: du [-b] [-x] [-v] [PATH...]");
	}
	if (argc - optind > 1)
		flags |= BATCHDEV_DU_OVERLAPPING;
	if (batchdev_du_new(&du, flags, complain, NULL))
		errx(1, "out of memory");

	if (optind == argc)
		complete = print_total(du, ".", apparent, &options);
	for (int i = optind; i < argc; i++)
		complete &= print_total(du, argv[i], apparent, &options);
	batchdev_du_free(du);
	if (fflush(stdout))
		err(1, "can't write");
	if (verbose)
		print_report(&report);
	return !complete;
}
