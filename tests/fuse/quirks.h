/* SPDX-License-Identifier: MIT */
/*
 * A file system that passes calls on to a directory, with the quirks of real ones:
 *
 *	fuse_mock [SWITCH]... BACKING MOUNTPOINT
 *
 *	--shifting-offsets	an entry's offset is its place, so a removal moves the rest
 *	--no-d-type		listings say DT_UNKNOWN
 *	--no-xattrs		extended attributes answer EOPNOTSUPP
 *	--mode=OCTAL		every regular file shows these permissions
 *	--time-step=N		times are shown rounded down to N nanoseconds, at most 2 s
 *	--fold-case		a name leads to the entry that differs from it only in case
 *	--no-rename-flags	a rename with flags answers EINVAL
 *	--own-inodes		inode numbers are not those of the backing files
 *	--no-blocks		every file shows that it has no blocks
 *	--size=N		every regular file shows this size
 *	--false-holes		SEEK_DATA finds no data, and SEEK_HOLE a hole everywhere
 *	--grow			a file gains a byte when its first or last hole has been found
 *	--no-seek		an open file can't seek, but copy_file_range works
 *	--stamp-on-close	closing a file that was open for writing sets its times
 *	--needs-trunc		a file that is there opens for writing only with O_TRUNC
 *	--create-then-open	making a read-only file leaves it there, and fails with EACCES
 *	--fail=CALL:ERRNO[:N]	every such call, or the first N, answers with this number
 *	--slow=CALL		every such call takes 20 ms
 *	--delay=CALL:N		every such call takes N microseconds; CALL may be "all"
 *	--hold=CALL:FILE	every such call waits while this file exists
 *	--threads=N		serve up to this many calls at once, not one
 *	--cache			let the kernel cache names, attributes, listings and contents
 *	--signal=CALL:N:SIGNAL	the caller gets this signal during the Nth such call
 *	--log=FILE		append a line with the name of each call, as it starts
 *
 * The calls are those in quirks.c. A switch that names one may be repeated. By default the kernel
 * caches nothing, so each system call arrives. The program prints a line once it is mounted, and
 * ends when it is unmounted or its parent ends. It needs root. Tests in Python mount it through
 * fixture.py, and those in C through tests/c/support/fuse_mock.h.
 */
#ifndef FUSE_QUIRKS_H
#define FUSE_QUIRKS_H

#include <stdbool.h>
#include <sys/types.h>

struct quirks {
	bool shifting_offsets, no_d_type, fixed_mode, cache, fold_case, no_rename_flags;
	bool grow, own_inodes, no_blocks, fixed_size, false_holes, no_seek, stamp_on_close,
		needs_trunc, create_then_open;
	mode_t mode;
	long size, time_step;
	unsigned int threads;
};

extern struct quirks quirks;

/* Returns whether it is a switch. */
bool quirks_parse(const char *word);

/* Do what the switches ask for as this call starts. Returns 0, or its negative errno. */
int quirks_meet(const char *name, pid_t caller);

#endif
