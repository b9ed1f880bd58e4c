// SPDX-License-Identifier: MIT

#include "du_settings.h"

#include <batchdev/backend.h>
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>

#include "base/array.h"
#include "output.h"

#define KIB 1024
#define UNIT_LETTERS "KMGTPEZYkmgt"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char help[] =
	"usage: batchdev du [OPTION]... [PATH]...\n"
	"\n"
	"Print the disk usage of each PATH, or of the working directory, in KiB.\n"
	"\n"
	"  -a, --all              also print a line for each file and directory below\n"
	"  -d, --max-depth=N      also print a line for each directory down to N levels below\n"
	"  -s, --summarize        print one line for each PATH, as is the default\n"
	"  -S, --separate-dirs    leave a directory's subdirectories out of its line\n"
	"  -t, --threshold=SIZE   print no line for less than SIZE or, if it is negative, more\n"
	"  -c, --total            end with the sum of all\n"
	"  -0, --null             end each line with NUL\n"
	"  -h, --human-readable   print sizes like 1.5K, in powers of 1024\n"
	"      --si               the same in powers of 1000\n"
	"  -k, -m                 print KiB, or MiB\n"
	"  -B, --block-size=SIZE  print units of SIZE, such as 512, 4K or MB\n"
	"      --apparent-size    add up the lengths of files, not the space that they take\n"
	"  -b, --bytes            the same, printed in bytes\n"
	"      --inodes           count files and directories\n"
	"  -l, --count-links      count a file again for each of its names\n"
	"  -L, --dereference      follow all symbolic links\n"
	"  -D, -H                 follow only a PATH that is one; also --dereference-args\n"
	"  -P, --no-dereference   follow none, as is the default\n"
	"  -x, --one-file-system  leave out other file systems\n"
	"      --exclude=PATTERN  leave out the paths, or ends of paths, that match\n"
	"  -X, --exclude-from=F   the same for the pattern on each line of the file F\n"
	"      --files0-from=F    take the paths from F, or from input for -, each ending with NUL\n"
	"      --threads=N        use at most N threads; the default is auto\n"
	"\n"
	"DU_BLOCK_SIZE, BLOCK_SIZE, BLOCKSIZE and POSIXLY_CORRECT set the unit, as for GNU du.\n"
	"A file counts once, for the first PATH that reaches it.\n"
	"The exit status is 1 if anything could not be read.\n";

enum {
	OPTION_SI = BD_FIRST_OWN_OPTION,
	OPTION_APPARENT,
	OPTION_INODES,
	OPTION_EXCLUDE,
	OPTION_FILES0_FROM,
	OPTION_THREADS
};

static const struct option options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "apparent-size", no_argument, NULL, OPTION_APPARENT },
	{ "block-size", required_argument, NULL, 'B' },
	{ "bytes", no_argument, NULL, 'b' },
	{ "count-links", no_argument, NULL, 'l' },
	{ "dereference", no_argument, NULL, 'L' },
	{ "dereference-args", no_argument, NULL, 'D' },
	{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
	{ "exclude-from", required_argument, NULL, 'X' },
	{ "files0-from", required_argument, NULL, OPTION_FILES0_FROM },
	{ "human-readable", no_argument, NULL, 'h' },
	{ "inodes", no_argument, NULL, OPTION_INODES },
	{ "max-depth", required_argument, NULL, 'd' },
	{ "no-dereference", no_argument, NULL, 'P' },
	{ "null", no_argument, NULL, '0' },
	{ "one-file-system", no_argument, NULL, 'x' },
	{ "separate-dirs", no_argument, NULL, 'S' },
	{ "si", no_argument, NULL, OPTION_SI },
	{ "summarize", no_argument, NULL, 's' },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "threshold", required_argument, NULL, 't' },
	{ "total", no_argument, NULL, 'c' },
	BD_COMMON_OPTIONS,
	{ 0 },
};

/* What only matters once every option has been seen. */
struct pending {
	bool summarizes, has_depth, is_apparent, counts_inodes;
};

/* Anything past 63 bits is as good as no limit. */
static bool parse_count(const char *text, uint64_t *count)
{
	char *end;

	*count = strtoll(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end;
}

/* With a unit of 0, each amount gets the power of base that suits it. */
static void set_unit(struct bd_du_settings *settings, uint64_t unit, unsigned int base)
{
	settings->unit = unit;
	settings->base = base;
	settings->suffix[0] = '\0';
	settings->groups_digits = false;
}

/* Such as 512, 4K, MB or KiB. With no number, the letters are printed too. */
static void parse_multiple(struct bd_du_settings *settings, const char *text)
{
	static const char letters[] = UNIT_LETTERS;
	char *end;
	const uint64_t number = strtoull(text, &end, 0);
	const char *letter = *end ? strchr(letters, *end) : NULL;

	set_unit(settings, end == text ? letter != NULL : number, 0);
	if (!letter)
		return;

	const unsigned int base = end[1] == 'B' ? 1000 : KIB;
	const long power = (letter - letters) % 8;

	for (long step = 0; step <= power; step++) {
		if (__builtin_mul_overflow(settings->unit, base, &settings->unit))
			settings->unit = UINT64_MAX;
	}
	if (end == text && (!end[1] || !strcmp(end + 1, "B") || !strcmp(end + 1, "iB")))
		(void)snprintf(settings->suffix, sizeof(settings->suffix), "%c%s",
			       base == KIB || power ? letters[power] : 'k', end + 1);
}

/* As GNU's block sizes: a multiple, or the start of a word. A leading quote groups digits. */
static bool parse_unit(struct bd_du_settings *settings, const char *text)
{
	const bool groups_digits = *text == '\'';

	text += groups_digits;
	if (!*text || strchr(text, '-') == text)
		return false;
	if (!strncmp(text, "human-readable", strlen(text)))
		set_unit(settings, 0, KIB);
	else if (!strncmp(text, "si", strlen(text)))
		set_unit(settings, 0, 1000);
	else
		parse_multiple(settings, text);
	settings->groups_digits = groups_digits;
	return settings->unit || settings->base;
}

/* The environment may end a size with anything, as for GNU du, but an option may not. */
static bool is_size(const char *text)
{
	char *end;

	errno = 0;
	(void)strtoull(text, &end, 0);
	if (errno == ERANGE || !isalnum((unsigned char)*text))
		return false;
	return !*end || (strchr(UNIT_LETTERS, *end) &&
			 (!end[1] || !strcmp(end + 1, "B") || !strcmp(end + 1, "iB")));
}

static bool parse_threshold(struct bd_du_settings *settings, const char *text)
{
	const bool is_negative = *text == '-';
	struct bd_du_settings size = { 0 };

	text += is_negative || *text == '+';
	parse_multiple(&size, text);
	settings->threshold = is_negative ? -(__int128)size.unit : size.unit;
	return is_size(text) && (size.unit || !is_negative);
}

int bd_du_read_lines(const char *path, char ending, int (*take)(void *context, char *line),
		     void *context)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	char *line = NULL;
	size_t capacity;
	int result = file ? 0 : -errno;

	for (ssize_t length; !result && (length = getdelim(&line, &capacity, ending, file)) > 0;) {
		if (line[length - 1] == ending)
			line[length - 1] = '\0';
		result = take(context, line);
	}
	if (!result && !feof(file))
		result = -errno;
	if (file && file != stdin)
		(void)fclose(file);
	free(line);
	return result;
}

static int add_pattern(struct bd_du_settings *settings, const char *text, size_t length)
{
	const size_t count = settings->pattern_count;

	if (!BD_ARRAY_FIT(settings->patterns, count, settings->pattern_capacity))
		return -ENOMEM;
	settings->patterns[count] = strndup(text, length);
	settings->pattern_count += !!settings->patterns[count];
	return settings->patterns[count] ? 0 : -ENOMEM;
}

/* Spaces at the end are no part of it, as for GNU du, and so neither is Windows' CR. */
static int add_pattern_line(void *settings, char *line)
{
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);

	size_t length = strlen(line);

	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	return length ? add_pattern(settings, line, length) : 0;
}

void bd_du_forget(struct bd_du_settings *settings)
{
	while (settings->pattern_count)
		free(settings->patterns[--settings->pattern_count]);
	free(settings->patterns);
}

static void set_default_unit(struct bd_du_settings *settings)
{
	const char *text = getenv("DU_BLOCK_SIZE");

	text = text ? text : getenv("BLOCK_SIZE");
	text = text ? text : getenv("BLOCKSIZE");
	if (!text || !parse_unit(settings, text))
		set_unit(settings, getenv("POSIXLY_CORRECT") ? KIB / 2 : KIB, 0);
}

static int take_option(struct bd_du_settings *settings, struct pending *pending, int option,
		       const char *command)
{
	uint64_t depth;
	int error = 0;

	switch (option) {
	case '0':
		settings->line_end = '\0';
		break;
	case 'a':
		settings->lists_files = true;
		break;
	case 'b':
		pending->is_apparent = true;
		set_unit(settings, 1, 0);
		break;
	case 'B':
		if (!parse_unit(settings, optarg) ||
		    (settings->unit && !is_size(optarg + (*optarg == '\''))))
			return bd_refuse_usage(command, optarg,
					       "a block size must be like 512, 4K or MB");
		break;
	case 'c':
		settings->prints_total = true;
		break;
	case 'd':
		if (!parse_count(optarg, &depth))
			return bd_refuse_usage(command, optarg, "a depth must be 0 or more");
		settings->max_depth = depth;
		pending->has_depth = true;
		break;
	case 'D':
	case 'H':
		settings->follows = BD_GIVEN_LINKS;
		break;
	case 'L':
	case 'P':
		settings->follows = option == 'L' ? BD_ALL_LINKS : BD_NO_LINKS;
		break;
	case 'h':
	case OPTION_SI:
		set_unit(settings, 0, option == 'h' ? KIB : 1000);
		break;
	case 'k':
	case 'm':
		set_unit(settings, option == 'k' ? KIB : KIB * KIB, 0);
		break;
	case 'l':
		settings->counts_links = true;
		break;
	case 's':
		pending->summarizes = true;
		break;
	case 'S':
		settings->separates = true;
		break;
	case 't':
		if (!parse_threshold(settings, optarg))
			return bd_refuse_usage(command, optarg,
					       "a threshold must be like 512, 4K or -1MB");
		break;
	case 'X':
		error = bd_du_read_lines(optarg, '\n', add_pattern_line, settings);
		break;
	case 'x':
		settings->is_confined = true;
		break;
	case OPTION_APPARENT:
		pending->is_apparent = true;
		break;
	case OPTION_INODES:
		pending->counts_inodes = true;
		break;
	case OPTION_EXCLUDE:
		error = add_pattern(settings, optarg, strlen(optarg));
		break;
	case OPTION_FILES0_FROM:
		settings->paths_from = optarg;
		break;
	case OPTION_THREADS:
		if (!strcmp(optarg, "auto"))
			settings->threads = BATCHDEV_THREADS_AUTO;
		else if (!parse_count(optarg, &settings->threads) || !settings->threads)
			return bd_refuse_usage(command, optarg,
					       "threads must be auto, or 1 or more");
		break;
	default:
		return bd_answer_common_option(option, command, help);
	}
	if (error)
		bd_complain(command, optarg, strerror(-error));
	return error ? 1 : BD_GO_ON;
}

int bd_du_parse(struct bd_du_settings *settings, int count, char **words)
{
	struct pending pending = { 0 };

	*settings = (struct bd_du_settings){ .line_end = '\n', .threads = BATCHDEV_THREADS_AUTO };
	set_default_unit(settings);
	for (int option; (option = getopt_long(count, words, "0abB:cd:DhHklLmPsSt:xX:", options,
					       NULL)) != -1;) {
		const int status = take_option(settings, &pending, option, words[0]);

		if (status != BD_GO_ON)
			return status;
	}
	if (pending.summarizes && (settings->lists_files || settings->max_depth))
		return bd_refuse_usage(words[0], NULL,
				       "-s asks for one line a path, and -a or -d for more");
	if (settings->paths_from && optind < count)
		return bd_refuse_usage(words[0], words[optind],
				       "no path can be given beside --files0-from");
	if (settings->lists_files && !pending.has_depth)
		settings->max_depth = SIZE_MAX;
	settings->measures = pending.is_apparent ? BD_APPARENT_SIZE : BD_DISK_USAGE;
	if (pending.counts_inodes) {
		settings->measures = BD_INODES;
		settings->unit = !!settings->unit;
		settings->suffix[0] = '\0';
	}
	return BD_GO_ON;
}

bool bd_du_excludes(const struct bd_du_settings *settings, const char *path)
{
	for (size_t i = 0; i < settings->pattern_count; i++) {
		if (!fnmatch(settings->patterns[i], path, 0))
			return true;
		for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
			if (slash[1] != '/' && !fnmatch(settings->patterns[i], slash + 1, 0))
				return true;
		}
	}
	return false;
}
