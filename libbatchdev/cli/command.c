// SPDX-License-Identifier: MIT

#include <getopt.h>
#include <locale.h>
#include <string.h>

#include "commands.h"
#include "output.h"

static const char help[] = "usage: batchdev [--help] [--version] COMMAND ...\n"
			   "\n"
			   "Make many Linux system calls in one kernel crossing.\n"
			   "\n"
			   "commands:\n"
			   "  du      print the disk usage of each path\n"
			   "  sync    mirror a directory\n"
			   "  run     run a command, and fetch ahead the files that it will want\n"
			   "  doctor  say which backend programs get, and how to get the driver\n";

static const struct command {
	const char *name;
	/* getopt begins its complaints with the first word. */
	char *first_word;
	int (*run)(int count, char **words);
} commands[] = {
	{ "du", "batchdev du", bd_du_command },
	{ "sync", "batchdev sync", bd_sync_command },
	{ "run", "batchdev run", bd_run_command },
	{ "doctor", "batchdev doctor", bd_doctor_command },
};

static int dispatch(int count, char **words)
{
	static const struct option options[] = { BD_COMMON_OPTIONS, { 0 } };

	words[0] = "batchdev";
	optind = 0;

	const int option = getopt_long(count, words, "+h", options, NULL);

	if (option != -1)
		return bd_answer_common_option(option == 'h' ? BD_OPTION_HELP : option, words[0],
					       help);
	for (size_t i = 0; optind < count && i < sizeof(commands) / sizeof(commands[0]); i++) {
		const int skipped = optind;

		if (strcmp(words[skipped], commands[i].name) != 0)
			continue;
		words[skipped] = commands[i].first_word;
		optind = 0;
		/* It would add a tenth to the start of the command that is run. */
		if (commands[i].run != bd_run_command)
			setlocale(LC_ALL, "");
		return commands[i].run(count - skipped, words + skipped);
	}
	setlocale(LC_ALL, "");
	if (optind < count)
		return bd_refuse_usage(words[0], words[optind], "no such command");
	return bd_refuse_usage(words[0], NULL, "a command is needed");
}

int main(int count, char **words)
{
	return bd_end_output(count ? dispatch(count, words) : BD_EXIT_USAGE);
}
