/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_SHORT_H
#define BD_SHORT_H

#include <linux/seq_file.h>

#include "submit.h"

extern bool bd_short_paths;

long bd_short_call(struct bd_host *host, unsigned long nr);
void bd_short_install(struct bd_host *host);
void bd_short_show_counts(struct seq_file *out, const struct bd_device *device);

#endif
