// SPDX-License-Identifier: MIT

#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
	const unsigned char *next = bytes;
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		digest = digest_word(digest, word);
	}
	while (size--)
		digest = digest_word(digest, *next++);
	return digest;
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory)
		err(EXIT_FAILURE, "calloc");
	return memory;
}

long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

long must_not_fail(long result, const char *what)
{
	if (result < 0)
		errno = -result;
	return must(result, what);
}

const char *read_text(const char *path)
{
	static char text[4096];
	const int fd = must(open(path, O_RDONLY), path);

	text[must(read(fd, text, sizeof(text) - 1), path)] = '\0';
	close(fd);
	return text;
}

long read_field(const char *path, const char *label)
{
	const char *found = strstr(read_text(path), label);

	return found ? strtol(found + strlen(label), NULL, 10) : 0;
}
