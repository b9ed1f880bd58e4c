// SPDX-License-Identifier: MIT

#include "output.h"

#include <batchdev/diagnose.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define ERASE_LINE "\r\033[K"

static int write_error;
static bool shows_progress;

static void erase_progress(void)
{
	if (shows_progress)
		(void)fputs(ERASE_LINE, stderr);
	shows_progress = false;
}

void bd_print(const char *format, ...)
{
	va_list values;

	erase_progress();
	va_start(values, format);
	if (vprintf(format, values) < 0 && !write_error)
		write_error = errno;
	va_end(values);
}

void bd_flush(void)
{
	if (fflush(stdout) && !write_error)
		write_error = errno;
}

void bd_show_progress(const char *format, ...)
{
	va_list values;

	(void)fputs(ERASE_LINE, stderr);
	va_start(values, format);
	(void)vfprintf(stderr, format, values);
	va_end(values);
	shows_progress = true;
}

static void write_quoted(FILE *stream, const char *text)
{
	const char *plain = text, *end = text + strlen(text);

	(void)fputc('\'', stream);
	while (text < end) {
		wchar_t character;
		const ssize_t size =
			(ssize_t)mbrtowc(&character, text, end - text, &(mbstate_t){ 0 });

		if (size > 0 && iswprint(character) && !strchr("'\\", *text)) {
			text += size;
			continue;
		}
		(void)fprintf(stream, "%.*s\\x%02x", (int)(text - plain), plain,
			      (unsigned char)*text);
		plain = ++text;
	}
	(void)fprintf(stream, "%s'", plain);
}

void bd_print_quoted(const char *text)
{
	erase_progress();
	write_quoted(stdout, text);
	if (ferror(stdout) && !write_error)
		write_error = errno;
}

void bd_complain(const char *command, const char *subject, const char *complaint)
{
	erase_progress();
	bd_flush();
	(void)fprintf(stderr, "%s: ", command);
	if (subject)
		write_quoted(stderr, subject);
	(void)fprintf(stderr, "%s%s\n", subject ? ": " : "", complaint);
}

int bd_explain_ending(const char *command, int error)
{
	if (error == -ECANCELED)
		return 128 + SIGINT;
	bd_complain(command, NULL,
		    batchdev_probe(BATCHDEV_BACKEND_DEFAULT, NULL) < 0
			    ? batchdev_reason_cause(batchdev_diagnose(BATCHDEV_BACKEND_DEFAULT))
			    : strerror(-error));
	return 1;
}

int bd_refuse_usage(const char *command, const char *subject, const char *complaint)
{
	if (complaint)
		bd_complain(command, subject, complaint);
	(void)fprintf(stderr, "Try '%s --help'.\n", command);
	return BD_EXIT_USAGE;
}

int bd_answer_common_option(int option, const char *command, const char *help)
{
	if (option == BD_OPTION_HELP)
		bd_print("%s", help);
	else if (option == BD_OPTION_VERSION)
		bd_print("batchdev %s\n", batchdev_version());
	else
		return bd_refuse_usage(command, NULL, NULL);
	return 0;
}

int bd_end_output(int status)
{
	erase_progress();
	bd_flush();
	if (!write_error)
		return status;
	(void)fprintf(stderr, "batchdev: write error: %s\n", strerror(write_error));
	return status ? status : 1;
}
