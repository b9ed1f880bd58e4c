/* SPDX-License-Identifier: MIT */
#ifndef BD_LABELS_H
#define BD_LABELS_H

#include "batch.h"

/* These two take NULL, which is what a batch has until its first label or jump. */
void bd_labels_free(struct bd_labels *labels);
void bd_labels_clear(struct bd_labels *labels);

/* Write each jump into its op. -EINVAL if one's label was never placed. */
int bd_labels_resolve(struct batchdev_batch *batch);

#endif
