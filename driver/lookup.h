/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finding one name in an open or the working directory, without the set-up of a path walk. */
#ifndef BD_LOOKUP_H
#define BD_LOOKUP_H

#include <linux/dcache.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/uaccess.h>

#include <asm/word-at-a-time.h>

#include "arch.h"

/* Neither a result nor an errno: nothing has happened yet, so the real handler can run. */
#define BD_DECLINED LONG_MIN

#define BD_NAME_WORDS ((NAME_MAX + 1) / sizeof(long))

/* A path walk would ask the file system about such an entry, or cross into another. */
#define BD_ENTRY_NEEDS_WALK \
	(DCACHE_OP_REVALIDATE | DCACHE_OP_WEAK_REVALIDATE | DCACHE_MANAGED_DENTRY)

/* What keeps the directory alive. */
enum bd_lookup_reference {
	BD_LOOKUP_BORROWED,	/* the descriptor table, which no other thread has */
	BD_LOOKUP_FILE,
	BD_LOOKUP_PATH,
};

struct bd_lookup {
	struct path directory;
	enum bd_lookup_reference reference;
	struct file *file;
	struct qstr name;
	unsigned long words[BD_NAME_WORDS];
};

static inline int bd_permission(const struct path *path, int mask)
{
#ifdef HAVE_MNT_USER_NS
	return inode_permission(mnt_user_ns(path->mnt), d_inode(path->dentry), mask);
#else
	return inode_permission(mnt_idmap(path->mnt), d_inode(path->dentry), mask);
#endif
}

/* With one user of the table, a system call only borrows a descriptor's reference. */
static inline bool bd_table_is_shared(void)
{
	/* Pairs with the release in put_files_struct(), as in fdget(). */
	return atomic_read_acquire(&current->files->count) != 1;
}

static __always_inline bool bd_lookup_has_slash(unsigned long word)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	unsigned long slashes;

	return has_zero(word ^ REPEAT_BYTE('/'), &slashes, &constants);
}

/* Returns the length, or 0 if the name can't be read, is too long or has a slash. */
static __always_inline unsigned int bd_lookup_copy_name(unsigned long *words, u64 address)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	const unsigned long __user *from = u64_to_user_ptr(address);
	unsigned long word, ends;
	unsigned int i;

	if (!user_read_access_begin(from, NAME_MAX + 1))
		return 0;
	for (i = 0; i < BD_NAME_WORDS; i++) {
		unsafe_get_user(word, from + i, give_up);
		words[i] = word;
		if (has_zero(word, &ends, &constants)) {
			user_read_access_end();
			ends = create_zero_mask(prep_zero_mask(word, ends, &constants));
			if (bd_lookup_has_slash(word & zero_bytemask(ends)))
				return 0;
			return i * sizeof(word) + find_zero(ends);
		}
		if (bd_lookup_has_slash(word))
			break;
	}
give_up:
	user_read_access_end();
	return 0;
}

/* Those whose source has been read for this. An overlay passes up its layers' flags. */
static __always_inline bool bd_lookup_knows(const struct super_block *super)
{
	switch (super->s_magic) {
	case TMPFS_MAGIC:
	case EXT4_SUPER_MAGIC:
	case XFS_SUPER_MAGIC:
	case BTRFS_SUPER_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
		return true;
	default:
		return false;
	}
}

static __always_inline bool bd_lookup_get_directory(struct bd_lookup *lookup, int fd)
{
	if (fd == AT_FDCWD) {
		/* Never borrowed: any process's pivot_root() can replace it. */
		get_fs_pwd(current->fs, &lookup->directory);
		lookup->reference = BD_LOOKUP_PATH;
		return true;
	}
	if (fd < 0)
		return false;
	if (bd_table_is_shared()) {
		lookup->file = fget_raw(fd);
		lookup->reference = BD_LOOKUP_FILE;
	} else {
		lookup->file = files_lookup_fd_raw(current->files, fd);
		lookup->reference = BD_LOOKUP_BORROWED;
	}
	if (!lookup->file)
		return false;
	lookup->directory = lookup->file->f_path;
	return true;
}

/* Before a step that may wait for long, which must not keep a closed directory's locks. */
static __always_inline void bd_lookup_put_file(struct bd_lookup *lookup)
{
	if (lookup->reference != BD_LOOKUP_FILE)
		return;
	path_get(&lookup->directory);
	lookup->reference = BD_LOOKUP_PATH;
	fput(lookup->file);
}

static __always_inline void bd_lookup_end(struct bd_lookup *lookup)
{
	if (lookup->reference == BD_LOOKUP_FILE)
		fput(lookup->file);
	else if (lookup->reference == BD_LOOKUP_PATH)
		path_put(&lookup->directory);
}

/* False if only a path walk will do. Otherwise call bd_lookup_end(). */
static __always_inline bool bd_lookup_begin(struct bd_lookup *lookup, int fd, u64 name)
{
	const struct dentry *parent;
	unsigned int flags;

	/* The name first, as in the real call: reading it can wait, and the directory change. */
	lookup->name.name = (const unsigned char *)lookup->words;
	lookup->name.len = bd_lookup_copy_name(lookup->words, name);
	if (!lookup->name.len || !bd_lookup_get_directory(lookup, fd))
		return false;

	parent = lookup->directory.dentry;
	flags = READ_ONCE(parent->d_flags);
	if (!d_can_lookup(parent) || !bd_lookup_knows(parent->d_sb) ||
	    (flags & (DCACHE_OP_HASH | DCACHE_OP_COMPARE)))
		goto decline;
	if (parent->d_sb->s_magic == OVERLAYFS_SUPER_MAGIC) {
		/*
		 * The search may ask a remote layer, whose ESTALE calls for a walk that
		 * revalidates. An overlay's root has this flag whatever its layers are.
		 */
		if (flags & DCACHE_OP_REVALIDATE)
			goto decline;
		/* Any layer may wait for a server. */
		bd_lookup_put_file(lookup);
	}
	return true;
decline:
	bd_lookup_end(lookup);
	return false;
}

/*
 * Returns 0, an errno or BD_DECLINED. With 0, the entry exists and the caller has a
 * reference to it; its mount lasts until bd_lookup_end(). Only the cache is asked, and
 * "." and ".." are never in it.
 */
static __always_inline long bd_lookup_find(struct bd_lookup *lookup, bool follow,
					   struct path *found)
{
	const struct path *parent = &lookup->directory;
	/*
	 * First, or the time taken would tell what is in a directory that can't be searched.
	 * A refusal is final, or a security module would log it twice.
	 */
	long error = bd_permission(parent, MAY_EXEC);
	unsigned int flags;

	if (unlikely(error))
		return error == -ECHILD ? BD_DECLINED : error;
	lookup->name.hash = full_name_hash(parent->dentry, lookup->name.name, lookup->name.len);
	found->mnt = parent->mnt;
	found->dentry = d_lookup(parent->dentry, &lookup->name);
	if (!found->dentry)
		return BD_DECLINED;
	/* Pairs with the release that gives an entry its inode. Our reference keeps that there. */
	flags = smp_load_acquire(&found->dentry->d_flags);
	if (unlikely(flags & BD_ENTRY_NEEDS_WALK))
		error = BD_DECLINED;
	else if (d_flags_negative(flags))
		error = -ENOENT;
	else if (follow && d_is_symlink(found->dentry))
		error = BD_DECLINED;
	else
		return 0;
	dput(found->dentry);
	return error;
}

#endif
