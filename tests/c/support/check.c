// SPDX-License-Identifier: MIT

#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum batchdev_backend case_backend;
bool case_on_worker;

void check_fail(const char *file, int line, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fflush(stdout);
	dprintf(STDERR_FILENO, "%s:%d: %s\n", file, line, message);
	_exit(1);
}
