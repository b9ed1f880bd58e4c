/* SPDX-License-Identifier: MIT */
/* A batch's labels and jumps, kept aside until a run turns them into skips. */
#ifndef BD_LABELS_H
#define BD_LABELS_H

#include <batchdev/batch.h>

struct bd_labels;

/* NULL if memory is short. */
struct bd_labels *bd_labels_new(void);

/* These two take NULL, which is what a batch has until its first label or jump. */
void bd_labels_free(struct bd_labels *labels);
void bd_labels_clear(struct bd_labels *labels);

/* As batchdev_label(), batchdev_place() and batchdev_jump(). */
int bd_labels_add(struct bd_labels *labels);
int bd_labels_place(struct bd_labels *labels, int label, uint32_t next_op);
int bd_labels_add_jump(struct bd_labels *labels, uint32_t op, unsigned int outcomes, int label);

/* Write each jump into its op. -EINVAL if one's label was never placed. */
int bd_labels_resolve(const struct bd_labels *labels, struct batchdev_op *ops, uint32_t count);

#endif
