/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One entry into the driver, by either path. */
#ifndef BD_SUBMIT_H
#define BD_SUBMIT_H

#include <linux/ptrace.h>

#include "device.h"
#include "machine.h"

/* On the submitter's stack. */
struct bd_host {
	struct pt_regs regs;
	struct bd_device *device;
	/* How many more ops may run before returning to user space. */
	u32 budget;
	/* What an interrupted op gave. */
	int restart_code;
	/* The op in hand, on the write() path. */
	struct batchdev_op op;
};

int bd_submit_enter(struct bd_host *host, struct file *file);
void bd_submit_leave(void);
int bd_submit_load(struct bd_machine *machine, const struct batchdev_submission *submission);
int bd_submit_account(struct bd_host *host, const struct batchdev_progress *before,
		      const struct batchdev_progress *after);

#endif
