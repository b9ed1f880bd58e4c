/* SPDX-License-Identifier: MIT */
/* The driver's counters, which show that it did the work. */
#ifndef SUPPORT_FDINFO_H
#define SUPPORT_FDINFO_H

struct fdinfo {
	long entries, calls, handbacks, declines;
	char last_decline[16];
	long rings, ring_bytes;
	/* 0 on a driver that has no short paths. */
	long short_stats, short_stats_declined, short_reads, short_reads_declined;
	long short_accesses, short_accesses_declined, short_readlinks, short_readlinks_declined;
	long short_missing;
};

struct fdinfo fdinfo_read(int fd);

/* The same in two steps, of which the second needs only pread(). */
int fdinfo_open(int fd);
struct fdinfo fdinfo_reread(int file);

/* The process's highest descriptor on the device, which is the library's if it has one; or -1. */
int fdinfo_find_device(void);

/* The counters of that descriptor, or zeros. */
struct fdinfo fdinfo_of_library(void);

#endif
