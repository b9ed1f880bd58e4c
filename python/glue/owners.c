// SPDX-License-Identifier: MIT

#include "owners.h"

void bdpy_free_reader(struct batchdev_reader **reader)
{
	batchdev_reader_free(*reader);
}

void bdpy_free_sampler(struct batchdev_sampler **sampler)
{
	batchdev_sampler_free(*sampler);
}

void bdpy_free_scan(struct batchdev_scan **scan)
{
	batchdev_scan_free(*scan);
}
