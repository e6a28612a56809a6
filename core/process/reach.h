/* SPDX-License-Identifier: GPL-2.0-only */
/* Opens the file that a process has mapped, wherever it lives. For an inspector. */
#ifndef PROCESS_REACH_H
#define PROCESS_REACH_H

#include <sys/types.h>

#include "base/base.h"

/* As perf calls the code that a process has made. Its inode is the id of that process. */
#define ANONYMOUS_PATH "//anon"

#define ANCESTORS_TRIED 4
#define ROOT_SIZE 32

/* A process with a mapping of the file. */
struct mapper {
	/* It, and then its ancestors or 0s: if it has exited, one may be in the same container. */
	pid_t pids[1 + ANCESTORS_TRIED];
	u64 start, size, time_ns;
};

/* As perf and /proc/PID/maps tell of a file. */
struct file_name {
	u64 device, inode;
	char path[];
};

/*
 * Returns a descriptor or -1: another file of that name would give wrong names, which is worse than
 * none. Leaves in root the prefix under which that process's paths are.
 */
int mapped_file_open(const struct file_name *name, const struct mapper *by, char root[ROOT_SIZE]);

#endif
