// SPDX-License-Identifier: MIT

#include "git_config.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "git_rules.h"

/* git's own limit on depth. The other keeps files that include each other from taking for ever. */
#define MAX_INCLUDE_DEPTH 10
#define MAX_INCLUDES 1000
#define BLANKS " \t\r"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

struct reader {
	struct bd_git_files *files;
	const char *git_directory;
	struct bd_git_config config;
	bool has_worktree_config;
	unsigned int depth, includes;
};

/* A file being parsed. Its sections, keys and values are unquoted in place. */
struct source {
	const char *directory;
	char *at;
	const char *section, *subsection;
};

static void read_file(struct reader *reader, const char *directory, const char *name, int flags);

bool bd_git_is_word(const char *text, const char *lower)
{
	for (; *lower && bd_ascii_lower(*text) == *lower; lower++)
		text++;
	return !*text && !*lower;
}

bool bd_git_is_true(const char *value)
{
	return !value || bd_git_is_word(value, "true") || bd_git_is_word(value, "yes") ||
	       bd_git_is_word(value, "on") || strtol(value, NULL, 0);
}

static char *expand_home(struct reader *reader, const char *directory, const char *path)
{
	if (*path != '~')
		return bd_git_join(reader->files, directory, path);
	/* Looking a user up would load libc's plug-ins. */
	if (path[1] && path[1] != '/')
		bd_git_fail(reader->files, -ENOTSUP, path);
	return bd_git_join(reader->files, bd_git_getenv(reader->files, "HOME"),
			   path + 1 + strspn(path + 1, "/"));
}

static bool rule_matches_path(struct reader *reader, char *rule, char *path, bool ignores_case)
{
	struct bd_scope *scope = NULL;
	int error = bd_git_rules_add(&scope, rule, strlen(rule), ignores_case);

	path++;
	for (char *slash; !error && (slash = strchr(path, '/')); path = slash + 1) {
		*slash = '\0';
		error = bd_scope_descend(&scope, path);
	}

	const bool matches = !error && bd_scope_match(scope, path, true) & BD_MATCHES;

	bd_git_fail(reader->files, error, "");
	bd_scope_put(scope);
	return matches;
}

/* Of the conditions of includeIf, only gitdir: and gitdir/i: can hold. */
static bool condition_holds(struct reader *reader, const struct source *source)
{
	const bool ignores_case = !strncmp(source->subsection, "gitdir/i:", 9);

	if (!ignores_case && strncmp(source->subsection, "gitdir:", 7) != 0)
		return false;

	const char *pattern = strchr(source->subsection, ':') + 1, *base = "**";
	char *real_base = NULL, *rule;

	if (!strncmp(pattern, "~/", 2) || !strncmp(pattern, "./", 2)) {
		base = *pattern == '~' ? bd_git_getenv(reader->files, "HOME") : source->directory;
		base = real_base = bd_git_real_path(reader->files, base);
		pattern += 2;
	}

	char *joined = bd_git_join(reader->files, base, pattern);
	char *path = bd_git_real_path(reader->files, reader->git_directory);
	const bool is_prefix = joined && joined[strlen(joined) - 1] == '/';

	rule = is_prefix ? bd_git_join(reader->files, joined, "**") : NULL;

	const bool holds =
		joined && path && rule_matches_path(reader, rule ?: joined, path, ignores_case);

	free(real_base);
	free(joined);
	free(path);
	free(rule);
	return holds;
}

static void apply(struct reader *reader, const struct source *source, const char *key,
		  const char *value)
{
	const bool is_core = !source->subsection && bd_git_is_word(source->section, "core");

	if (is_core && bd_git_is_word(key, "ignorecase")) {
		reader->config.ignores_case = bd_git_is_true(value);
	} else if (is_core && value && bd_git_is_word(key, "excludesfile")) {
		free(reader->config.excludes_file);
		reader->config.excludes_file = expand_home(reader, "", value);
	} else if (bd_git_is_word(source->section, "extensions") &&
		   bd_git_is_word(key, "worktreeconfig")) {
		reader->has_worktree_config = bd_git_is_true(value);
	} else if (value && bd_git_is_word(key, "path") &&
		   bd_git_is_word(source->section, source->subsection ? "includeif" : "include") &&
		   (!source->subsection || condition_holds(reader, source))) {
		char *path = expand_home(reader, source->directory, value);

		if (++reader->depth > MAX_INCLUDE_DEPTH || ++reader->includes > MAX_INCLUDES)
			bd_git_fail(reader->files, -ELOOP, path ?: value);
		read_file(reader, "", path, 0);
		reader->depth--;
		free(path);
	}
}

/* Each parse_*() returns whether the text was well formed. This starts just after the [. */
static bool parse_section(struct source *source)
{
	char *name_end = source->at + strspn(source->at, NAME_BYTES ".");
	char *at = name_end + strspn(name_end, BLANKS), *out = at;

	source->section = source->at;
	source->subsection = NULL;
	if (*at == '"') {
		source->subsection = out = ++at;
		for (; *at != '"'; *out++ = *at++) {
			at += *at == '\\';
			if (!*at || *at == '\n')
				return false;
		}
		at++;
	}
	if (*at != ']')
		return false;
	*name_end = *out = '\0';
	source->at = at + 1;
	return true;
}

static bool parse_value(struct source *source, char *value)
{
	static const char escapes[] = "ntb\\\"", escaped[] = "\n\t\b\\\"";
	char *at = value, *out = value, *end = value;
	bool is_quoted = false;

	for (; *at && *at != '\n' && (is_quoted || !strchr("#;", *at)); at++) {
		if (!is_quoted && strchr(BLANKS, *at)) {
			*out = *at;
			out += out > value;
			continue;
		}
		if (*at == '"') {
			is_quoted = !is_quoted;
		} else if (*at != '\\') {
			*out++ = *at;
		} else if (at[1] && strchr(escapes, at[1])) {
			*out++ = escaped[strchr(escapes, *++at) - escapes];
		} else if (at[1]) {
			at += 1 + (at[1] == '\r');
			if (*at != '\n')
				return false;
		}
		end = out;
	}
	at = strchrnul(at, '\n');
	source->at = at + !!*at;
	*end = '\0';
	return !is_quoted;
}

static bool parse_setting(struct reader *reader, struct source *source)
{
	char *key = source->at, *key_end = key + strspn(key, NAME_BYTES);
	char *after = key_end + strspn(key_end, BLANKS), *value = *after == '=' ? after + 1 : NULL;

	source->at = after + !!*after;
	if (key == key_end || !(value ? parse_value(source, value) : !*after || *after == '\n'))
		return false;
	*key_end = '\0';
	apply(reader, source, key, value);
	return true;
}

static bool parse_file(struct reader *reader, struct source *source)
{
	source->at += bd_git_bom_length(source->at);
	while (*(source->at += strspn(source->at, BLANKS "\n"))) {
		if (*source->at == '#' || *source->at == ';')
			source->at = strchrnul(source->at, '\n');
		else if (*source->at != '[' ? !parse_setting(reader, source)
					    : (source->at++, !parse_section(source)))
			return false;
	}
	return true;
}

static void read_file(struct reader *reader, const char *directory, const char *name, int flags)
{
	char *path = bd_git_join(reader->files, directory, name);
	char *text = bd_git_read(reader->files, "", path, flags, NULL);
	char *parent = text ? bd_git_join(reader->files, "", path) : NULL;

	if (parent) {
		struct source source = { dirname(parent), text, "", NULL };

		if (!parse_file(reader, &source))
			bd_git_fail(reader->files, -EINVAL, path);
	}
	free(parent);
	free(text);
	free(path);
}

/* GIT_CONFIG_KEY_0, GIT_CONFIG_VALUE_0 and so on. */
static void read_variables(struct reader *reader)
{
	const char *count = bd_git_getenv(reader->files, "GIT_CONFIG_COUNT") ?: "0";

	for (long index = 0; index < strtol(count, NULL, 10); index++) {
		char name[64], section[32], key[32];

		sprintf(name, "GIT_CONFIG_KEY_%ld", index);

		const char *setting = bd_git_getenv(reader->files, name);

		if (!setting)
			return;
		sprintf(name, "GIT_CONFIG_VALUE_%ld", index);
		if (sscanf(setting, "%31[^.].%31s", section, key) == 2)
			apply(reader, &(struct source){ .directory = "", .section = section }, key,
			      bd_git_getenv(reader->files, name));
	}
}

struct bd_git_config bd_git_config_read(struct bd_git_files *files, const char *git_directory,
					const char *common_directory)
{
	struct reader reader = { .files = files, .git_directory = git_directory };
	const char *home = bd_git_getenv(files, "HOME");
	const char *xdg = bd_git_getenv(files, "XDG_CONFIG_HOME");
	const char *global = bd_git_getenv(files, "GIT_CONFIG_GLOBAL");
	char *user = xdg && *xdg ? bd_git_join(files, xdg, "git")
				 : bd_git_join(files, home, ".config/git");

	reader.config.excludes_file = bd_git_join(files, user, "ignore");
	if (!bd_git_is_true(bd_git_getenv(files, "GIT_CONFIG_NOSYSTEM") ?: "false"))
		read_file(&reader, "",
			  bd_git_getenv(files, "GIT_CONFIG_SYSTEM") ?: "/etc/gitconfig",
			  BD_GIT_IF_REACHABLE);
	if (!global)
		read_file(&reader, user, "config", BD_GIT_IF_REACHABLE);
	read_file(&reader, global ? "" : home, global ?: ".gitconfig", BD_GIT_IF_REACHABLE);
	read_file(&reader, common_directory, "config", 0);
	if (reader.has_worktree_config)
		read_file(&reader, git_directory, "config.worktree", 0);
	read_variables(&reader);
	free(user);
	return reader.config;
}
