/* SPDX-License-Identifier: GPL-2.0-only */
/* The names that a JIT compiler lists in /tmp/perf-PID.map. Only an inspector reads them. */
#pragma once

#include "process/binary.h"

/* These facts tell a process's list from another user's, or from an earlier process's. */
struct jit_process {
	pid_t own_pid; /* in its own namespace; 0 until it has been seen */
	uid_t user;
	u64 started_ns;
	enum {
		RUNTIME_OTHER,
		RUNTIME_JAVA,
		RUNTIME_NODE
	} runtime;
	bool has_ended, has_had_list;
};

/*
 * Opens a process's list, and returns a descriptor or -1. If the process lives, this updates
 * *known. If the process was never seen alive, the list must be root's and written since mapped_ns.
 */
int jit_list_open(pid_t pid, u64 mapped_ns, struct jit_process *known);
/* Fills an empty b, with addresses as offsets. Returns 0 or a negative errno; free b either way. */
int jit_list_read(struct binary *b, int fd, size_t max_bytes);
