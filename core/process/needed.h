/* SPDX-License-Identifier: GPL-2.0-only */
/* A program, and the libraries that the loader will give it. For an inspector. */
#ifndef PROCESS_NEEDED_H
#define PROCESS_NEEDED_H

#include "base/base.h"

struct needed {
	int fd;
	char *path;
};

/*
 * The first is the program. Opens after it what it needs, and what those do, as
 * far as they are beside it or where the loader looks by default. Returns how many there are in all.
 */
size_t needed_open(struct needed *files, size_t room);

#endif
