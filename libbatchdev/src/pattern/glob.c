// SPDX-License-Identifier: MIT
/*
 * The matcher never backtracks. It goes through the glob once, and keeps every offset in the
 * name that the glob so far can reach.
 */

#include "glob.h"

#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <wctype.h>

/* A byte that is no part of a character is given a surrogate, which no character has. */
#define STRAY_BYTE 0xdc00

struct subject {
	const char *name;
	size_t length;
	enum bd_syntax syntax;
};

struct bracket {
	enum bd_syntax syntax;
	bool is_utf8;
	uint32_t wanted;
	bool has_wanted;
};

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* mbrtowc() would depend on the locale. */
static uint32_t take_character(const char **text, const char *end, bool is_utf8)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t first = *(*text)++;

	if (first < 0x80 || !is_utf8)
		return first;

	const int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
	uint32_t code = first & (0x3f >> more);

	if (first < 0xc0 || first > 0xf4 || end - *text < more)
		return STRAY_BYTE + first;
	for (int index = 0; index < more; index++) {
		if (!is_continuation((*text)[index]))
			return STRAY_BYTE + first;
		code = code << 6 | ((*text)[index] & 0x3f);
	}
	if (code < least[more] || code > 0x10ffff || code >> 11 == STRAY_BYTE >> 11)
		return STRAY_BYTE + first;
	*text += more;
	return code;
}

static bool has_characters(const struct subject *subject)
{
	const char *text = subject->name, *end = text + subject->length;

	while (subject->syntax == BD_SYNTAX_OURS && text < end) {
		if (take_character(&text, end, true) >> 8 == STRAY_BYTE >> 8)
			return false;
	}
	return subject->syntax == BD_SYNTAX_OURS;
}

static locale_t unicode;

static void load_unicode(void)
{
	unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C", NULL);
}

/* Returns false if there is no such class. */
static bool add_class(struct bracket *bracket, const char *name, size_t length)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint32_t wanted = bracket->wanted;
	char word[sizeof("xdigit")] = "";

	pthread_once(&once, load_unicode);
	if (length < sizeof(word))
		memcpy(word, name, length);
	if (bracket->syntax == BD_SYNTAX_GIT_FOLDED && !strcmp(word, "upper"))
		strcpy(word, "lower");

	const wctype_t class = unicode ? wctype_l(word, unicode) : 0;
	const bool is_text = wanted < 0x80 || bracket->is_utf8;
	const bool git_differs = bracket->syntax != BD_SYNTAX_OURS && !strcmp(word, "space") &&
				 (wanted == '\v' || wanted == '\f');

	bracket->has_wanted |=
		class && is_text && !git_differs && iswctype_l(wanted, class, unicode);
	return class;
}

static void add_range(struct bracket *bracket, uint32_t low, uint32_t high)
{
	const uint32_t wanted = bracket->wanted, upper = wanted - 'a' + 'A';

	bracket->has_wanted |= low <= wanted && wanted <= high;
	if (bracket->syntax == BD_SYNTAX_GIT_FOLDED && wanted >= 'a' && wanted <= 'z')
		bracket->has_wanted |= low <= upper && upper <= high;
}

/* 0 if the glob ends too soon. */
static uint32_t take_member(const char **glob, const char *end, const struct bracket *bracket)
{
	*glob += **glob == '\\';
	return *glob < end ? take_character(glob, end, bracket->is_utf8) : 0;
}

/* Where a class such as [:alpha:] that starts here ends, or NULL. */
static const char *class_end(const char *glob, const char *end)
{
	if (end - glob < 4 || glob[0] != '[' || glob[1] != ':')
		return NULL;

	const char *close = memchr(glob + 2, ']', end - glob - 2);

	return close && close > glob + 2 && close[-1] == ':' ? close + 1 : NULL;
}

/* From just after the [. Returns what follows the ], or NULL if it is malformed. */
static const char *read_bracket(const char *glob, const char *end, struct bracket *bracket)
{
	const bool is_negated = glob < end && (*glob == '!' || *glob == '^');
	const char *first = glob += is_negated, *after_class;
	uint32_t low = 0;

	while (glob < end && (*glob != ']' || glob == first)) {
		if (low && *glob == '-' && glob + 1 < end && glob[1] != ']') {
			glob++;

			const uint32_t high = take_member(&glob, end, bracket);

			if (high < low && bracket->is_utf8)
				return NULL;
			add_range(bracket, low, high);
			low = 0;
		} else if ((after_class = class_end(glob, end))) {
			if (!add_class(bracket, glob + 2, after_class - glob - 4))
				return NULL;
			glob = after_class;
			low = 0;
		} else {
			low = take_member(&glob, end, bracket);
			bracket->has_wanted |= low == bracket->wanted;
		}
	}
	bracket->has_wanted ^= is_negated;
	return glob < end ? glob + 1 : NULL;
}

const char *bd_glob_next(const char *glob, const char *end, enum bd_syntax syntax)
{
	if (*glob == '[')
		return read_bracket(
			glob + 1, end,
			&(struct bracket){ syntax, syntax == BD_SYNTAX_OURS, 0, false });
	glob += *glob == '\\';
	return glob < end ? glob + 1 : NULL;
}

/* Each step_*() takes offsets in rising order, moves them on, and returns how many are left. */
static size_t step_byte(const struct subject *subject, char byte, uint16_t *offsets, size_t count)
{
	size_t kept = 0;

	for (size_t index = 0; index < count; index++) {
		const size_t offset = offsets[index];

		offsets[kept] = offset + 1;
		kept += subject->name[offset] == byte;
	}
	return kept;
}

/* next is the rest of the glob. Where that is empty or starts plainly, few offsets can go on. */
static size_t step_star(const struct subject *subject, const char *next, const char *end,
			uint16_t *offsets, size_t count)
{
	const char *at = subject->name + offsets[0], *name_end = subject->name + subject->length;

	if (!count || next == end) {
		offsets[0] = subject->length;
		return count > 0;
	}

	const bool is_plain = !strchr("*?[\\{,}", *next);

	for (count = 0; at <= name_end; at++) {
		if (is_plain && !(at = memchr(at, *next, name_end - at)))
			break;
		offsets[count++] = at - subject->name;
	}
	return count;
}

/* For ? or a bracket expression. */
static size_t step_character(const struct subject *subject, const char *glob, const char *end,
			     uint16_t *offsets, size_t count)
{
	const bool is_utf8 = has_characters(subject);
	const char *name_end = subject->name + subject->length;
	size_t kept = 0;

	for (size_t index = 0; index < count; index++) {
		const char *text = subject->name + offsets[index];
		struct bracket bracket = { subject->syntax, is_utf8, 0, false };

		if (text == name_end || (is_utf8 && is_continuation(*text)))
			continue;
		bracket.wanted = take_character(&text, name_end, is_utf8);
		if (*glob == '?' || (read_bracket(glob + 1, end, &bracket) && bracket.has_wanted))
			offsets[kept++] = text - subject->name;
	}
	return kept;
}

static size_t step_sequence(const struct subject *subject, const char **glob, const char *end,
			    bool is_choice, uint16_t *offsets, size_t count);

/* From just after the {, to just after its }. */
static size_t step_choices(const struct subject *subject, const char **glob, const char *end,
			   uint16_t *offsets, size_t count)
{
	uint16_t tried[subject->length + 1];
	bool is_reached[subject->length + 1];

	memset(is_reached, 0, sizeof(is_reached));
	do {
		tried[0] = 0;
		memcpy(tried, offsets, count * sizeof(*offsets));
		for (size_t left = step_sequence(subject, glob, end, true, tried, count); left--;)
			is_reached[tried[left]] = true;
	} while (*(*glob)++ == ',');
	count = 0;
	for (size_t offset = 0; offset <= subject->length; offset++) {
		if (is_reached[offset])
			offsets[count++] = offset;
	}
	return count;
}

/* A choice is read to its end even when nothing is left, since the next one starts there. */
static size_t step_sequence(const struct subject *subject, const char **glob, const char *end,
			    bool is_choice, uint16_t *offsets, size_t count)
{
	while (is_choice ? **glob != ',' && **glob != '}' : count && *glob < end) {
		const char *token = *glob;

		*glob = bd_glob_next(token, end, subject->syntax) ?: end;
		if (*token == '*')
			count = step_star(subject, *glob, end, offsets, count);
		else if (*token == '?' || *token == '[')
			count = step_character(subject, token, *glob, offsets, count);
		else if (*token == '{' && subject->syntax == BD_SYNTAX_OURS)
			count = step_choices(subject, glob, end, offsets, count);
		else
			count = step_byte(subject, (*glob)[-1], offsets, count);
	}
	return count;
}

bool bd_glob_matches(const char *glob, const char *end, enum bd_syntax syntax, const char *name,
		     size_t length)
{
	const struct subject subject = { name, length, syntax };
	uint16_t offsets[length + 1];

	offsets[0] = 0;

	const size_t count = step_sequence(&subject, &glob, end, false, offsets, 1);

	return count && offsets[count - 1] == length;
}
