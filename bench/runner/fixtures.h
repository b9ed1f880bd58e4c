/* SPDX-License-Identifier: MIT */
/* The files and processes that workloads act on. */
#ifndef BENCH_FIXTURES_H
#define BENCH_FIXTURES_H

#include <stddef.h>

#define FILES_PER_DIRECTORY 100
#define PATH_SIZE 32

/* Fill the current directory with so many files of that size, no two alike. */
void make_tree(size_t files, size_t size);

/* The path of one of them. */
void tree_path(char path[PATH_SIZE], size_t file);

/* Start a process that sleeps until this one ends, and give its stat file, which stays the same. */
void start_sleeper(char stat_path[PATH_SIZE]);

#endif
