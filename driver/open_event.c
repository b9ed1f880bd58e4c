// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whether dentry_open() tells inotify and fanotify. No header shows it, so it is tried at load. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fsnotify.h>
#include <linux/fsnotify_backend.h>
#include <linux/shmem_fs.h>

#include "open_event.h"

enum bd_open_event bd_open_event __ro_after_init;

#ifdef CONFIG_FSNOTIFY
#ifndef EMPTY_VMA_FLAGS
#define EMPTY_VMA_FLAGS 0
#endif

static bool bd_open_event_seen;

/* Only the trial can reach the file, and an event is handled in the thread that causes it. */
static int bd_open_event_handle(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
				struct inode *directory, const struct qstr *name, u32 cookie)
{
	if (mask & FS_OPEN)
		bd_open_event_seen = true;
	return 0;
}

/* The mark is static. */
static void bd_open_event_free_mark(struct fsnotify_mark *mark)
{
}

static const struct fsnotify_ops bd_open_event_ops = {
	.handle_inode_event = bd_open_event_handle,
	.free_mark = bd_open_event_free_mark,
};

static enum bd_open_event __init bd_open_event_judge(struct file *file)
{
	if (bd_open_event_seen)
		return BD_OPEN_EVENT_SENT;
	/* Silence means nothing unless an event on this file would have been seen. */
	fsnotify_open(file);
	return bd_open_event_seen ? BD_OPEN_EVENT_LEFT_TO_CALLER : BD_OPEN_EVENT_UNKNOWN;
}

static void __init bd_open_event_try(struct fsnotify_group *group, const struct path *path)
{
	static struct fsnotify_mark mark;

	fsnotify_init_mark(&mark, group);
	mark.mask = FS_OPEN;
	if (!fsnotify_add_inode_mark(&mark, d_inode(path->dentry), 0)) {
		struct file *file = dentry_open(path, O_RDONLY, current_cred());

		if (!IS_ERR(file)) {
			bd_open_event = bd_open_event_judge(file);
			fput(file);
		}
		fsnotify_destroy_mark(&mark, group);
	}
	fsnotify_put_mark(&mark);
	/* A worker frees it, by way of this module. */
	fsnotify_wait_marks_destroyed();
}

static void __init bd_open_event_find(void)
{
	struct file *file = shmem_file_setup(KBUILD_MODNAME, 0, EMPTY_VMA_FLAGS);
	struct fsnotify_group *group;

	if (IS_ERR(file))
		return;
	/* The kernel's own, which most security modules leave alone. A refusal is safe. */
	file_inode(file)->i_flags |= S_PRIVATE;
	group = fsnotify_alloc_group(&bd_open_event_ops, 0);
	if (!IS_ERR(group)) {
		bd_open_event_try(group, &file->f_path);
		fsnotify_put_group(group);
	}
	fput(file);
}
#else
static void __init bd_open_event_find(void)
{
	bd_open_event = BD_OPEN_EVENT_SENT;
}
#endif

void __init bd_open_event_init(void)
{
	bd_open_event_find();
	if (bd_open_event == BD_OPEN_EVENT_UNKNOWN)
		pr_info("no short path for reading files: a trial open failed\n");
}
