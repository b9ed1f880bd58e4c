// SPDX-License-Identifier: MIT

#include "du_run.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "output.h"

#define PROGRESS_PERIOD (200 * BD_MILLISECOND)

/* The library clears the second, and then asks. */
static volatile sig_atomic_t interrupted, is_asked;

static void note_interrupt(int number)
{
	(void)number;
	interrupted = is_asked = 1;
}

static int complain(void *run, const char *path, int error)
{
	bd_complain("batchdev du", path, strerror(-error));
	((struct bd_du_run *)run)->has_failed = true;
	return 0;
}

static bool excludes(void *context, const char *path)
{
	return bd_du_excludes(&((const struct bd_du_run *)context)->settings, path);
}

static int show_progress(void *context, bool signalled)
{
	struct bd_du_run *run = context;

	(void)signalled;
	if (bd_clock_now() >= run->next_progress) {
		bd_show_progress("%'" PRIu64 " files, %'" PRIu64 " MiB so far",
				 run->done.files + run->size.files + run->size.directories,
				 (run->done.bytes + run->size.bytes) >> 20);
		run->next_progress = bd_clock_now() + PROGRESS_PERIOD;
	}
	return interrupted;
}

/* Ctrl-C must first erase the line. With none, it just ends the process. */
static void begin_progress(struct bd_du_run *run)
{
	struct sigaction old;

	run->options.interrupt = &is_asked;
	run->options.check = show_progress;
	run->options.context = run;
	run->next_progress = bd_clock_now() + PROGRESS_PERIOD;
	if (!sigaction(SIGINT, NULL, &old) && old.sa_handler != SIG_IGN)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = note_interrupt,
					       .sa_flags = SA_RESETHAND | SA_RESTART },
			  NULL);
}

void bd_du_run_begin(struct bd_du_run *run, bool has_several_paths)
{
	const struct bd_du_settings *settings = &run->settings;

	run->du = (struct batchdev_du){
		.flags = (settings->is_confined ? BATCHDEV_WALK_ONE_FILE_SYSTEM : 0) |
			 (has_several_paths || settings->follows == BD_ALL_LINKS
				  ? BATCHDEV_DU_OVERLAPPING
				  : 0),
		.on_failure = complain,
		.context = run,
		.excludes = settings->pattern_count ? excludes : NULL,
		.follows_top = settings->follows != BD_NO_LINKS,
		.counts_links = settings->counts_links,
		.only_tells = true,
	};
	run->options.threads = settings->threads;
	if (isatty(STDERR_FILENO))
		begin_progress(run);
}

static bd_amount amount_of(const struct bd_du_run *run, const struct batchdev_size *size)
{
	if (run->settings.measures == BD_INODES)
		return size->files + size->directories;
	if (run->settings.measures == BD_APPARENT_SIZE)
		return (bd_amount)size->apparent_bytes_high << 64 | size->apparent_bytes;
	return (bd_amount)size->bytes_high << 64 | size->bytes;
}

int bd_du_run_measure(struct bd_du_run *run, const char *path, bd_amount *sum)
{
	const int error = batchdev_du_measure(&run->du, AT_FDCWD, path, &run->size, &run->options);
	const struct batchdev_size size = run->size;

	run->done.files += size.files + size.directories;
	run->done.bytes += size.bytes;
	run->size = (struct batchdev_size){ 0 };
	if (!error && size.files + size.directories) {
		bd_du_print_entry(&run->settings, amount_of(run, &size), path);
		*sum += amount_of(run, &size);
	}
	return error;
}
