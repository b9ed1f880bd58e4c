// SPDX-License-Identifier: MIT

#include "fdinfo.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "raw.h"

int fdinfo_open(int fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return MUST(open(path, O_RDONLY | O_CLOEXEC));
}

struct fdinfo fdinfo_reread(int file)
{
	char text[1024] = "";
	struct fdinfo info = { 0 };

	MUST(pread(file, text, sizeof(text) - 1, 0));

	const char *counters = strstr(text, "entries:");

	CHECK(counters);
	CHECK_GE(sscanf(counters,
			"entries: %ld calls: %ld handbacks: %ld declines: %ld last_decline: %15s "
			"rings: %ld ring_bytes: %ld short_stats: %ld short_stats_declined: %ld "
			"short_reads: %ld short_reads_declined: %ld short_accesses: %ld "
			"short_accesses_declined: %ld short_readlinks: %ld "
			"short_readlinks_declined: %ld short_missing: %ld",
			&info.entries, &info.calls, &info.handbacks, &info.declines,
			info.last_decline, &info.rings, &info.ring_bytes, &info.short_stats,
			&info.short_stats_declined, &info.short_reads, &info.short_reads_declined,
			&info.short_accesses, &info.short_accesses_declined, &info.short_readlinks,
			&info.short_readlinks_declined, &info.short_missing),
		 7);
	return info;
}

struct fdinfo fdinfo_read(int fd)
{
	const int file = fdinfo_open(fd);
	const struct fdinfo info = fdinfo_reread(file);

	close(file);
	return info;
}

int fdinfo_find_device(void)
{
	DIR *descriptors = opendir("/proc/self/fd");
	int found = -1;

	CHECK(descriptors);
	for (const struct dirent *entry; (entry = readdir(descriptors));) {
		char target[sizeof(RAW_DEVICE) + 1] = "";

		if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    !strcmp(target, RAW_DEVICE))
			found = atoi(entry->d_name);
	}
	closedir(descriptors);
	return found;
}

struct fdinfo fdinfo_of_library(void)
{
	const int fd = fdinfo_find_device();

	return fd < 0 ? (struct fdinfo){ .last_decline = "none" } : fdinfo_read(fd);
}
