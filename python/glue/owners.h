/* SPDX-License-Identifier: MIT */
/*
 * Destructors for ffi.gc(). One written in Python would swallow a Ctrl-C. Each takes the pointer
 * that the library fills in, so that the object has an owner from the moment it is made.
 */
#ifndef BDPY_OWNERS_H
#define BDPY_OWNERS_H

#include <batchdev/reader.h>
#include <batchdev/scan.h>

void bdpy_free_reader(struct batchdev_reader **reader);
void bdpy_free_sampler(struct batchdev_sampler **sampler);
void bdpy_free_scan(struct batchdev_scan **scan);

#endif
