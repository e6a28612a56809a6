/* SPDX-License-Identifier: GPL-2.0-only */
/* Programs and libraries by the names that people give them. Threads: any but the loop. */
#ifndef PROCESS_SEARCH_H
#define PROCESS_SEARCH_H

#include <limits.h>
#include <stdbool.h>

#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* In folders that are given as in PATH. */
bool program_search(const char *name, const char *folders, char out[PATH_MAX]);
/* As the loader would. "libc" stands for libc.so.6. */
bool library_search(const char *name, char out[PATH_MAX]);
/* The one, or else a program in the standard folders. */
bool file_search(const char *name, char out[PATH_MAX]);

#endif
