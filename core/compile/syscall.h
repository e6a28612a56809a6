/* SPDX-License-Identifier: GPL-2.0-only */
/* Two programs serve all the system calls of a target; runtime/capture.h says how. */
#pragma once

#include "compile/program.h"
#include "runtime/capture.h"

/* A NODE_SAVED with this number gives the address of the call's row. */
#define SAVED_ROW 0

enum call_end {
	ON_ENTRY,
	ON_RETURN,
	CALL_ENDS,
};

struct syscall_spec {
	/* Each is on a tracepoint of all calls, raw or not, or is a kprobe on the calls' functions. */
	struct hook hooks[CALL_ENDS];
	const struct probe_maps *maps;
	bool only_counts; /* no plan reads the capture */
	bool any_returns; /* some call is a hit at its return */
	struct capture_setup capture;

	vec(const struct plan *) plans;
	vec(struct syscall_row) rows;
	u16 row_numbers[ABIS][SYSCALL_NUMBERS]; /* from 1; 0 for a call that is not traced */
};

int program_load_syscall_entry(const struct syscall_spec *spec, struct diag *d);
int program_load_syscall_return(const struct syscall_spec *spec, struct diag *d);
