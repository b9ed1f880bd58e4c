/* SPDX-License-Identifier: MIT */
/*
 * libbatchdev: make many system calls in one kernel crossing. See libbatchdev(3).
 *
 * Errors: a function that can fail returns a negative errno. None prints or
 * exits, and errno itself means nothing afterwards.
 *
 * Memory: the library copies no path and no buffer. They stay the caller's,
 * and must stay valid for as long as an op can use them.
 *
 * Threads: any number may use the library at once, each object from one thread
 * at a time. They share one descriptor of /dev/batch.
 *
 * fork: batches and their results stay good in the child, which opens the
 * device again by itself. A ring stays with the parent.
 */
#ifndef BATCHDEV_H
#define BATCHDEV_H

#include <batchdev/backend.h>
#include <batchdev/batch.h>
#include <batchdev/calls.h>
#include <batchdev/copy.h>
#include <batchdev/jobs.h>
#include <batchdev/diagnose.h>
#include <batchdev/map.h>
#include <batchdev/reader.h>
#include <batchdev/ring.h>
#include <batchdev/scan.h>
#include <batchdev/sync.h>
#include <batchdev/walk.h>

#endif
