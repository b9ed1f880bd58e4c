// SPDX-License-Identifier: MIT
/* One directory of a million entries. Not for ASan, which would keep what is freed. */

#include "trees.h"

/* Links are quicker to make than files, and ext4 allows 65,000 to each. */
#define LINKS_PER_FILE 50000
#define MOST_GROWTH_KIB 4096

static long peak_kib(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_SELF, &usage));
	return usage.ru_maxrss;
}

CASE(huge_directory, ONCE)
{
	const int count = 1000000, fd = make_directory(AT_FDCWD, "top");
	const long peak = peak_kib();
	struct batchdev_size usage;
	char file[16], name[16];

	for (int number = 0; number < count; number++) {
		snprintf(name, sizeof(name), "%d", number);
		if (number % LINKS_PER_FILE)
			MUST(linkat(fd, file, fd, name, 0));
		else
			make_file(fd, strcpy(file, name), 1);
	}
	close(fd);
	/* A walk holds the whole directory, so its memory must not count against the others. */
	expect_success(SPAWN(CHECK_EQ(count_by_walk("top", 0), count)));
	CHECK_EQ(measure("top", &usage, NULL), 0);
	CHECK_EQ(usage.files + usage.directories, 1 + count / LINKS_PER_FILE);
	CHECK_EQ(batchdev_rmtree(AT_FDCWD, "top", NULL, NULL, NULL, NULL), 0);
	CHECK(!file_exists("top"));
	CHECK_LE(peak_kib() - peak, MOST_GROWTH_KIB);
}
