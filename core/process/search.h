/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds programs and libraries by the names that people give them. Threads: any but the loop. */
#pragma once

#include "base/base.h"

#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Searches a list of folders that has the form of PATH. */
bool program_search(const char *name, const char *folders, char out[PATH_MAX]);
/* Tells whether a file's name is that of the library, as libc.so.6 is of "libc" and of itself. */
bool is_version_of(const char *file, const char *name);
/* Finds a library as the loader would ("libc" is libc.so.6), or else a program in STANDARD_PATH. */
bool file_search(const char *name, char out[PATH_MAX]);

struct needed {
	int fd;
	char *path;
};

/*
 * Given a program in files[0], opens the libraries that it needs directly or indirectly, if they
 * lie beside it or in the loader's default folders. Returns the count. Only inspectors call this.
 */
size_t needed_open(struct needed *files, size_t max_count);
