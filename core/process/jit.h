/* SPDX-License-Identifier: GPL-2.0-only */
/* The names that a JIT compiler lists in /tmp/perf-PID.map. For an inspector. */
#ifndef PROCESS_JIT_H
#define PROCESS_JIT_H

#include <sys/types.h>

#include "process/binary.h"

/* What tells its list from another user's, or from that of an earlier process with its id. */
struct jit_process {
	pid_t own_pid; /* in its own namespace; 0 until it has been seen */
	uid_t user;
	u64 started_ns;
};

/*
 * Returns a descriptor or -1. If the process lives, it brings *known up to date. If it was never
 * seen, the list must be root's, and written since mapped_ns.
 */
int jit_list_open(pid_t pid, u64 mapped_ns, struct jit_process *known);
/* The symbols' offsets are addresses. Returns 0 or an errno. Free b whatever it returns. */
int jit_list_read(struct binary *b, int fd, size_t room);

#endif
