// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finding what the kernel does not export, without patching it. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/string.h>

#include "arch.h"
#include "symbols.h"

typedef unsigned long bd_lookup_fn(const char *name);

BD_ARCH_DEFINE_DISPATCH();
DEFINE_STATIC_CALL_NULL(bd_lookup, bd_lookup_fn);
DEFINE_STATIC_CALL_NULL(bd_task_work_run, bd_task_work_run_fn);
DEFINE_STATIC_CALL_NULL(bd_task_work_add, bd_task_work_add_fn);
DEFINE_STATIC_CALL_NULL(bd_vfs_read, bd_vfs_read_fn);
DEFINE_STATIC_CALL_NULL(bd_may_readlink, bd_may_readlink_fn);

bool bd_has_readlink_hook __ro_after_init;
const int *bd_audit_rule_count __ro_after_init;

/* A kprobe that is never armed changes no text, but still resolves its name. */
static void *__init bd_symbols_find_by_kprobe(const char *name)
{
	static char description[KSYM_SYMBOL_LEN] __initdata;
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	char *rest = description;
	unsigned long offset;

	if (register_kprobe(&probe))
		return NULL;
	unregister_kprobe(&probe);

	/* The probe may lie past an ENDBR. The description is "name+offset/size". */
	sprint_symbol(description, (unsigned long)probe.addr);
	if (strcmp(strsep(&rest, "+"), name) || !rest || kstrtoul(strsep(&rest, "/"), 0, &offset))
		return NULL;
	return (void *)probe.addr - offset;
}

static bool __init bd_symbols_find(const char *name, void **address)
{
	*address = (void *)static_call(bd_lookup)(name);
	if (!*address)
		pr_err("not loading: this kernel has no symbol %s\n", name);
	return *address;
}

int __init bd_symbols_init(void)
{
	void *lookup = bd_symbols_find_by_kprobe("kallsyms_lookup_name");
	void *dispatch, *work_run, *work_add, *read, *may_readlink, *rule_count = NULL;

	if (!lookup) {
		pr_err("not loading: a kprobe cannot find kallsyms_lookup_name\n");
		return -ENODEV;
	}
	static_call_update(bd_lookup, (bd_lookup_fn *)lookup);

	if (!bd_symbols_find(BD_ARCH_DISPATCH_NAME, &dispatch) ||
	    !bd_symbols_find("task_work_run", &work_run) ||
	    !bd_symbols_find("task_work_add", &work_add) || !bd_symbols_find("vfs_read", &read))
		return -ENODEV;
	/* Data, so this takes CONFIG_KALLSYMS_ALL. */
	if (IS_ENABLED(CONFIG_AUDITSYSCALL) && !bd_symbols_find("audit_n_rules", &rule_count))
		return -ENODEV;

	bd_arch_set_dispatch(dispatch);
	static_call_update(bd_task_work_run, (bd_task_work_run_fn *)work_run);
	static_call_update(bd_task_work_add, (bd_task_work_add_fn *)work_add);
	static_call_update(bd_vfs_read, (bd_vfs_read_fn *)read);
	bd_audit_rule_count = rule_count;

	may_readlink = (void *)static_call(bd_lookup)("security_inode_readlink");
	if (may_readlink) {
		static_call_update(bd_may_readlink, (bd_may_readlink_fn *)may_readlink);
		bd_has_readlink_hook = true;
	}
	return 0;
}
