/* SPDX-License-Identifier: GPL-2.0-only */
/* Two programs serve all the system calls of a target; runtime/capture.h says how. */
#ifndef COMPILE_SYSCALL_H
#define COMPILE_SYSCALL_H

#include "compile/program.h"
#include "runtime/capture.h"

/* A NODE_SAVED with this number gives the address of the call's row. */
#define SAVED_ROW 0

/* Open calls are counted by a hash of the task, so most other returns skip the span's map. */
#define OPEN_COUNTS_LOG 12
#define OPEN_COUNTS_SIZE (sizeof(u64) << OPEN_COUNTS_LOG)

struct syscall_spec {
	const struct hook *hook;
	const struct probe_maps *maps;
	int open_counts_fd;
	struct capture_setup capture;
	struct path_offsets path;

	vec(const struct plan *) plans;
	vec(struct syscall_row) rows;
	u16 row_numbers[ABIS][SYSCALL_NUMBERS]; /* from 1; 0 for a call that is not traced */
};

int program_load_syscall_entry(const struct syscall_spec *spec, struct diag *d);
int program_load_syscall_return(const struct syscall_spec *spec, struct diag *d);

#endif
