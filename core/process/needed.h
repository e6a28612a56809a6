/* SPDX-License-Identifier: GPL-2.0-only */
/* A program, and the libraries that the loader will give it. Threads: any but the loop. */
#ifndef PROCESS_NEEDED_H
#define PROCESS_NEEDED_H

#include "base/base.h"

/*
 * fds[0] is open on the program at that path. Opens after it what it needs, and what those do, as
 * far as they are beside it or where the loader looks by default. Returns how many there are in all.
 */
size_t needed_open(const char *path, int *fds, size_t room);

#endif
