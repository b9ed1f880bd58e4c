// SPDX-License-Identifier: MIT
/*
 * What dkms.conf and the driver's loading demand of a kernel, judged with no privilege.
 * What cannot be seen, as when /proc is hidden, counts as met.
 */

#include "diagnose/requirements.h"

#include <batchdev/diagnose.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "diagnose/search.h"

#define SYMBOLS "/proc/kallsyms"
#define LACKS_SYMBOL(name) (bd_search_file(SYMBOLS, " " name "\n") == BD_SEARCH_ABSENT)

static bool proc_lacks(const char *path)
{
	return !access("/proc/version", F_OK) && access(path, F_OK) && errno == ENOENT;
}

static bool is_arm64(const struct utsname *kernel)
{
	return !strcmp(kernel->machine, "aarch64");
}

bool bd_is_other_architecture(const struct utsname *kernel)
{
	return strcmp(kernel->machine, "x86_64") != 0 && !is_arm64(kernel);
}

/* A release's name may hide its third number, so within a series x64_sys_call decides. */
static bool other_series(const struct utsname *kernel)
{
	char *rest;
	const long major = strtol(kernel->release, &rest, 10);
	const long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
	const bool fits_in_6 =
		is_arm64(kernel) ? minor >= 1 : minor == 1 || minor == 6 || minor >= 8;

	if (major > 6 || (major == 6 && fits_in_6))
		return false;
	/* Someone may have built it by hand, for a kernel with backports. */
	return !bd_search_module(kernel->release);
}

static bool no_modules(const struct utsname *kernel)
{
	(void)kernel;
	return proc_lacks("/proc/modules");
}

/* Kprobes bring the list of symbols with them. */
static bool no_kprobes(const struct utsname *kernel)
{
	(void)kernel;
	return proc_lacks(SYMBOLS) || LACKS_SYMBOL("register_kprobe");
}

static bool no_dispatcher(const struct utsname *kernel)
{
	return !is_arm64(kernel) && LACKS_SYMBOL("x64_sys_call");
}

static bool call_table_hidden(const struct utsname *kernel)
{
	return is_arm64(kernel) && LACKS_SYMBOL("sys_call_table");
}

static bool audit_rules_hidden(const struct utsname *kernel)
{
	(void)kernel;
	return LACKS_SYMBOL("audit_n_rules") &&
	       bd_search_file(SYMBOLS, " __audit_syscall_entry\n") == BD_SEARCH_FOUND;
}

static bool is_configured(const struct utsname *kernel, const char *setting)
{
	char config[PATH_MAX];

	snprintf(config, sizeof(config), "/lib/modules/%s/build/.config", kernel->release);
	return bd_search_file(config, setting) == BD_SEARCH_FOUND;
}

static bool exports_trimmed(const struct utsname *kernel)
{
	return is_configured(kernel, "CONFIG_UNUSED_KSYMS_WHITELIST=\"\"");
}

static bool landing_pads_dropped(const struct utsname *kernel)
{
	return is_arm64(kernel) && is_configured(kernel, "CONFIG_LTO=y") &&
	       (is_configured(kernel, "CONFIG_CFI=y") ||
		is_configured(kernel, "CONFIG_CFI_CLANG=y") ||
		is_configured(kernel, "CONFIG_ARM64_BTI_KERNEL=y"));
}

static bool loading_disabled(const struct utsname *kernel)
{
	(void)kernel;
	return bd_search_file("/proc/sys/kernel/modules_disabled", "1") == BD_SEARCH_FOUND &&
	       access("/sys/module/batchdev", F_OK);
}

static const struct {
	bool (*is_unmet)(const struct utsname *kernel);
	struct batchdev_requirement requirement;
} checks[] = {
	{ bd_is_other_architecture,
	  { "architecture", "The driver is for x86-64 and arm64 kernels only." } },
	{ other_series,
	  { "version", "The driver needs Linux 6.1 or later, and on x86-64 the series 6.1 or 6.6, "
		       "or 6.8 or later." } },
	{ no_modules, { "modules", "This kernel was built without CONFIG_MODULES." } },
	{ no_kprobes, { "kprobes", "This kernel was built without CONFIG_KPROBES." } },
	{ no_dispatcher,
	  { "x64_sys_call",
	    "This kernel has no x64_sys_call, which came in 6.1.85, 6.6.26, 6.8.5 and 6.9." } },
	{ call_table_hidden,
	  { "sys_call_table",
	    "This kernel was built without CONFIG_KALLSYMS_ALL, so the driver "
	    "cannot find sys_call_table. On Debian 12, install linux-image-6.12-arm64 and linux-headers-6.12-arm64, and reboot." } },
	{ audit_rules_hidden,
	  { "kallsyms-all", "This kernel audits system calls, but without CONFIG_KALLSYMS_ALL the "
			    "driver cannot tell when there are rules to obey." } },
	{ exports_trimmed,
	  { "exports", "This kernel was built with CONFIG_TRIM_UNUSED_KSYMS, which drops exports "
		       "that the driver uses." } },
	{ landing_pads_dropped,
	  { "lto",
	    "This kernel was built with CONFIG_LTO and with CFI or BTI, so it may fault when "
	    "the driver calls it through a pointer." } },
	{ loading_disabled,
	  { "module-loading", "The sysctl kernel.modules_disabled is set, so no module can be "
			      "loaded until the next boot." } },
};

#define FUNCTION(name)                                                                       \
	{                                                                                    \
		" " name "\n",                                                               \
		{                                                                            \
			name, "The driver needs " name ", which this kernel's symbols lack." \
		}                                                                            \
	}

/* Every known kernel has these, unless a compiler has renamed or inlined one. */
static const struct {
	const char *line_end;
	struct batchdev_requirement requirement;
} functions[] = {
	FUNCTION("kallsyms_lookup_name"),
	FUNCTION("task_work_run"),
	FUNCTION("task_work_add"),
	FUNCTION("vfs_read"),
};

const struct batchdev_requirement *batchdev_unmet_requirement(void)
{
	struct utsname kernel;

	if (uname(&kernel))
		return NULL;
	for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++) {
		if (checks[i].is_unmet(&kernel))
			return &checks[i].requirement;
	}
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
		if (bd_search_file(SYMBOLS, functions[i].line_end) == BD_SEARCH_ABSENT)
			return &functions[i].requirement;
	}
	return NULL;
}
