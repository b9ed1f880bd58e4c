// SPDX-License-Identifier: MIT
/*
 * Seccomp filters that look at an argument of some calls, and then allow them. The episode's own
 * calls go on as before, but the driver has to hand those ops back.
 */

#include "fuzz.h"
#include "support/filter.h"

#define MOST_FILTERS 3

static uint16_t doubted[MOST_FILTERS * MOST_RULES];
static size_t doubted_count;

void filters_add(void)
{
	const size_t count = below(MOST_RULES / 2);
	struct rule rules[MOST_RULES];
	struct batchdev_op ops[MOST_RULES];
	struct filter filter;

	if (episode.filters == MOST_FILTERS)
		return;
	ops_generate(ops, count);
	for (size_t i = 0; i < count; i++) {
		rules[i] = (struct rule){ .nr = ops[i].nr,
					  .action = SECCOMP_RET_ALLOW,
					  .word = ARGUMENT(below(BATCHDEV_MAX_ARGS)) };
		doubted[doubted_count++] = ops[i].nr;
	}
	install_filter(compile_rules(&filter, rules, count), SECCOMP_FILTER_FLAG_TSYNC);
	episode.filters++;
}

bool filters_doubt(const struct batchdev_op *op)
{
	bool found = false;

	for (size_t i = 0; i < doubted_count; i++)
		found |= doubted[i] == op->nr;
	return found && op->nr < BATCHDEV_NR_INLINE && !op_is_refused(op);
}
