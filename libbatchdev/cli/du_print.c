// SPDX-License-Identifier: MIT

#include "du_print.h"

#include <langinfo.h>

#include "output.h"

static bd_amount divide_up(bd_amount amount, bd_amount unit)
{
	return amount / unit + (amount % unit != 0);
}

/* printf has no conversion for 128 bits. */
static void print_whole(const struct bd_du_settings *settings, bd_amount number)
{
	const unsigned long long split = 10000000000000000000ULL;

	if (number < split)
		bd_print(settings->groups_digits ? "%'llu" : "%llu", (unsigned long long)number);
	else
		bd_print("%llu%019llu", (unsigned long long)(number / split),
			 (unsigned long long)(number % split));
}

/* Rounded up, in the largest unit that it reaches, and with a decimal if that leaves one digit. */
static void print_scaled(const struct bd_du_settings *settings, bd_amount amount)
{
	const unsigned int base = settings->base;
	const char *suffix = base == 1024 ? "KMGTPEZY" : "kMGTPEZY";
	bd_amount unit = base;

	if (amount < base) {
		print_whole(settings, amount);
		return;
	}
	for (; suffix[1] && divide_up(amount, unit) >= base; suffix++)
		unit *= base;

	const bd_amount tenths = divide_up(10 * amount, unit);

	if (tenths < 100)
		bd_print("%d%s%d", (int)tenths / 10, nl_langinfo(RADIXCHAR), (int)tenths % 10);
	else
		print_whole(settings, divide_up(amount, unit));
	bd_print("%c", *suffix);
}

void bd_du_print(const struct bd_du_settings *settings, bd_amount amount, const char *path)
{
	if (settings->unit)
		print_whole(settings, divide_up(amount, settings->unit));
	else
		print_scaled(settings, amount);
	bd_print("%s\t%s%c", settings->suffix, path, settings->line_end);
}

void bd_du_print_entry(const struct bd_du_settings *settings, bd_amount amount, const char *path)
{
	if (settings->threshold < 0 ? amount <= (bd_amount)-settings->threshold
				    : amount >= (bd_amount)settings->threshold)
		bd_du_print(settings, amount, path);
}
