/* SPDX-License-Identifier: MIT */
/* A set of files, by device and inode number. All zero is an empty one. */
#ifndef BD_BASE_INODE_SET_H
#define BD_BASE_INODE_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct bd_inode_slot;

struct bd_inode_set {
	struct bd_inode_slot *slots;
	size_t count;
	size_t capacity;
};

/* 1 if it was added, 0 if it was there, or -ENOMEM. */
int bd_inode_set_add(struct bd_inode_set *set, dev_t device, ino_t inode);
bool bd_inode_set_has(const struct bd_inode_set *set, dev_t device, ino_t inode);
void bd_inode_set_remove(struct bd_inode_set *set, dev_t device, ino_t inode);
void bd_inode_set_destroy(struct bd_inode_set *set);

#endif
