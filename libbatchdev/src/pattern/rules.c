// SPDX-License-Identifier: MIT

#include "rules.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define SUFFIX_SEED 1U
#define GOLDEN_RATIO 0x9e3779b1U
/* Keeps the byte of flags from being a NUL or a slash. */
#define FLAGS_BASE '@'

static uint64_t pair_bit(char first, char second)
{
	return 1ULL << ((uint8_t)first * 11 + (uint8_t)second) % 64;
}

static uint32_t bucket_of(const struct bd_rules *rules, uint32_t parent, uint32_t hash)
{
	return (hash + parent * BD_FNV_PRIME) * GOLDEN_RATIO >> rules->hash_shift;
}

void bd_name_init(struct bd_name *name, const char *text, size_t length)
{
	uint32_t prefix = BD_FNV_SEED, suffix = SUFFIX_SEED;
	uint64_t pairs = 0;
	char previous = 0;

	for (size_t index = 0; index < length; previous = text[index++]) {
		prefix = bd_hash_byte(prefix, text[index]);
		suffix = bd_hash_byte(suffix, text[length - 1 - index]);
		pairs |= pair_bit(previous, text[index]);
		if (index < BD_MAX_KEY) {
			name->prefixes[index + 1] = prefix;
			name->suffixes[index + 1] = suffix;
		}
	}
	name->text = text;
	name->length = length;
	name->pairs = pairs;
	name->whole = prefix;
}

int bd_rule_text_open(struct bd_rule_text *text)
{
	*text = (struct bd_rule_text){ 0 };
	text->stream = open_memstream(&text->bytes, &text->size);
	return text->stream ? 0 : -ENOMEM;
}

void bd_rule_text_add(struct bd_rule_text *text, int flags, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text->is_incomplete |= putc(FLAGS_BASE | flags, text->stream) < 0 ||
			       vfprintf(text->stream, format, arguments) < 0 ||
			       putc(0, text->stream) < 0;
	va_end(arguments);
}

void bd_rule_text_free(struct bd_rule_text *text)
{
	fclose(text->stream);
	free(text->bytes);
}

static uint32_t add_globstar(struct bd_rules *rules, uint32_t parent)
{
	struct bd_node *node = &rules->nodes[parent];

	if (node->is_globstar)
		return parent;
	if (!node->globstar) {
		node->globstar = rules->count++;
		rules->nodes[node->globstar].is_globstar = true;
	}
	return node->globstar;
}

/* File a child under the longer of its plain start and its plain end. */
static void add_key(struct bd_rules *rules, uint32_t child, const struct bd_name *glob)
{
	struct bd_node *node = &rules->nodes[child], *parent = &rules->nodes[node->parent];
	const char *end = glob->text + glob->length, *special = "*?[\\{}";
	size_t prefix = 0, suffix = 0, braces = 0;

	for (const char *at = glob->text; at < end; at = bd_glob_next(at, end, rules->syntax)) {
		if (rules->syntax == BD_SYNTAX_OURS)
			braces += (*at == '{') - (*at == '}');
		if (braces || strchr(special, *at)) {
			suffix = 0;
			continue;
		}
		if (suffix++)
			node->pairs |= pair_bit(at[-1], *at);
		prefix += at == glob->text + prefix;
	}
	node->is_plain = prefix == glob->length;
	if (node->is_plain)
		return;

	const bool by_prefix = prefix > suffix;
	const size_t longer = by_prefix ? prefix : suffix;
	const size_t length = longer < BD_MAX_KEY ? longer : BD_MAX_KEY;
	uint32_t *first = &parent->first_unkeyed;

	if (length) {
		const uint32_t hash = (by_prefix ? glob->prefixes : glob->suffixes)[length];

		*(by_prefix ? &parent->prefix_lengths : &parent->suffix_lengths) |= 1ULL << length;
		first = &rules->by_key[bucket_of(rules, node->parent, hash)];
	}
	node->next_by_key = *first;
	*first = child;
}

static uint32_t find_by_text(const struct bd_rules *rules, uint32_t parent,
			     const struct bd_name *name)
{
	uint32_t child = rules->by_text[bucket_of(rules, parent, name->whole)];

	for (; child; child = rules->nodes[child].next_by_text) {
		const struct bd_node *node = &rules->nodes[child];

		if (node->parent == parent && node->length == name->length &&
		    !memcmp(rules->text + node->offset, name->text, name->length))
			break;
	}
	return child;
}

static uint32_t add_child(struct bd_rules *rules, uint32_t parent, const char *text, size_t length)
{
	struct bd_name glob = { 0 };

	bd_name_init(&glob, text, length);

	uint32_t child = find_by_text(rules, parent, &glob);
	uint32_t *first = &rules->by_text[bucket_of(rules, parent, glob.whole)];

	if (child)
		return child;
	child = rules->count++;
	rules->nodes[child] = (struct bd_node){ .offset = text - rules->text,
						.length = length,
						.parent = parent,
						.next_by_text = *first };
	*first = child;
	rules->nodes[parent].has_children = true;
	add_key(rules, child, &glob);
	return child;
}

static void add_rule(struct bd_rules *rules, uint32_t number, int flags, char *at, const char *end)
{
	uint32_t node = flags & BD_RULE_ANCHORED ? 0 : add_globstar(rules, 0);

	for (bool is_last = false; !is_last;) {
		const char *start = at, *next = at;

		for (; at < end && at[*at == '\\'] != '/'; at += next - at) {
			if (!(next = bd_glob_next(at, end, rules->syntax)))
				return;
			if (rules->syntax == BD_SYNTAX_GIT_FOLDED)
				*at = bd_ascii_lower(*at);
		}
		is_last = at == end;
		if (at - start < 2 || start + strspn(start, "*") != at) {
			node = add_child(rules, node, start, at - start);
		} else if (*at == '/') {
			node = add_globstar(rules, node);
		} else if (is_last) {
			node = add_child(rules, add_globstar(rules, node), start, 1);
		} else {
			/* To git, ** before a quoted slash is at least one directory. */
			node = add_globstar(rules, add_child(rules, node, start, 1));
		}
		if (flags & BD_RULE_NEGATED)
			rules->nodes[node].leads_to_negated =
				rules->nodes[rules->nodes[node].parent].leads_to_negated = true;
		at += 1 + (*at == '\\');
	}
	rules->nodes[node].last_rule[true] = 2 * number + (flags & BD_RULE_NEGATED);
	if (!(flags & BD_RULE_DIRECTORIES_ONLY))
		rules->nodes[node].last_rule[false] = rules->nodes[node].last_rule[true];
}

int bd_rules_new(struct bd_rules **made, struct bd_rule_text *text, enum bd_syntax syntax)
{
	const bool is_whole = !fclose(text->stream) && !text->is_incomplete && text->bytes;
	size_t components = 0;
	/* Sparse tables, since most look-ups miss. */
	unsigned int bits = 8;

	for (size_t index = 0; is_whole && index < text->size; index++)
		components += !text->bytes[index] || text->bytes[index] == '/';
	while (1UL << bits < components * (components < 4096 ? 16 : 2))
		bits++;

	/* A ** may take two nodes. One more is the root, and one its **. */
	const size_t nodes_size = (2 * components + 2) * sizeof(struct bd_node);
	struct bd_rules *rules = NULL;

	if (is_whole && components <= BD_MAX_COMPONENTS)
		rules = calloc(1, sizeof(*rules) + nodes_size + (2 * sizeof(uint32_t) << bits));
	if (!rules) {
		free(text->bytes);
		return components > BD_MAX_COMPONENTS ? -EFBIG : -ENOMEM;
	}
	*rules = (struct bd_rules){ syntax, 32 - bits, 1, text->bytes, NULL, NULL };
	rules->by_text = (uint32_t *)((char *)rules->nodes + nodes_size);
	rules->by_key = rules->by_text + (1UL << bits);

	uint32_t number = 0;

	for (char *rule = text->bytes, *end; rule < text->bytes + text->size; rule = end + 1) {
		end = strchr(rule, '\0');
		add_rule(rules, ++number, *rule, rule + 1, end);
	}
	*made = rules;
	return 0;
}

void bd_rules_free(struct bd_rules *rules)
{
	if (rules)
		free(rules->text);
	free(rules);
}

struct search {
	const struct bd_rules *rules;
	uint32_t parent;
	const struct bd_name *name;
	bd_node_visitor *visit;
	void *context;
};

static void try_chain(const struct search *search, uint32_t child)
{
	const struct bd_rules *rules = search->rules;
	const struct bd_name *name = search->name;

	for (; child; child = rules->nodes[child].next_by_key) {
		const struct bd_node *node = &rules->nodes[child];
		const char *glob = rules->text + node->offset;

		if (!(node->pairs & ~name->pairs) && node->parent == search->parent &&
		    bd_glob_matches(glob, glob + node->length, rules->syntax, name->text,
				    name->length))
			search->visit(search->context, node);
	}
}

static inline void try_keys(const struct search *search, uint64_t lengths, const uint32_t *hashes)
{
	if (search->name->length < BD_MAX_KEY)
		lengths &= (2ULL << search->name->length) - 1;
	for (; lengths; lengths &= lengths - 1) {
		const uint32_t hash = hashes[__builtin_ctzll(lengths)];
		const uint32_t first =
			search->rules->by_key[bucket_of(search->rules, search->parent, hash)];

		if (first)
			try_chain(search, first);
	}
}

void bd_rules_match(const struct bd_rules *rules, const struct bd_node *node,
		    const struct bd_name *name, bd_node_visitor *visit, void *context)
{
	const struct search search = { rules, node - rules->nodes, name, visit, context };
	const struct bd_node *same = &rules->nodes[find_by_text(rules, search.parent, name)];

	if (same->is_plain)
		visit(context, same);
	try_keys(&search, node->prefix_lengths, name->prefixes);
	try_keys(&search, node->suffix_lengths, name->suffixes);
	try_chain(&search, node->first_unkeyed);
}
