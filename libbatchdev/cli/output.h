/* SPDX-License-Identifier: MIT */
/* What the commands write. A stream that is closed or full stops none of them. */
#ifndef BD_CLI_OUTPUT_H
#define BD_CLI_OUTPUT_H

#define BD_EXIT_USAGE 2
/* In place of an exit status. */
#define BD_GO_ON (-1)

enum {
	BD_OPTION_HELP = 256,
	BD_OPTION_VERSION,
	BD_FIRST_OWN_OPTION
};

#define BD_COMMON_OPTIONS                                       \
	{ "help", no_argument, NULL, BD_OPTION_HELP },          \
	{                                                       \
		"version", no_argument, NULL, BD_OPTION_VERSION \
	}

__attribute__((format(printf, 1, 2))) void bd_print(const char *format, ...);
/* Quoted as the subject of a complaint is. */
void bd_print_quoted(const char *text);
void bd_flush(void);

/* The subject may be NULL. It is quoted, so that a file's name can't control the terminal. */
void bd_complain(const char *command, const char *subject, const char *complaint);

/* A line on the terminal that gives way to any other output. */
__attribute__((format(printf, 1, 2))) void bd_show_progress(const char *format, ...);

/* These return the exit status. The first also takes an option that getopt has refused. */
int bd_answer_common_option(int option, const char *command, const char *help);
int bd_explain_ending(const char *command, int error);
int bd_refuse_usage(const char *command, const char *subject, const char *complaint);
int bd_end_output(int status);

#endif
