/* SPDX-License-Identifier: GPL-2.0-only */
/* From a plan to loaded BPF programs. Each returns a descriptor or an error. */
#ifndef COMPILE_PROGRAM_H
#define COMPILE_PROGRAM_H

#include "bpf/code.h"
#include "bpf/maps.h"
#include "lang/plan.h"

/* What one plan's programs refer to, beside the mount's maps. */
struct plan_maps {
	const struct mount_maps *mount;
	int state_fd; /* a struct probe_state */
	int entries_fd; /* if plan_needs_entry() */
	int table_fd, overflow_fd; /* if it aggregates */
	struct program_kind kind;
};

int program_load_main(const struct plan *plan, const struct plan_maps *maps, struct diag *d);

/* Goes before a "run" program, so that it starts with no drop and no extra data. */
int program_load_reset(const struct plan *plan, const struct plan_maps *maps, struct diag *d);

/*
 * Not a program, but finished code for a user's object; it returns 0. Each plan's
 * layout has the id of the output that it is for. Free *out whatever it returns.
 */
int program_clauses(const struct resolution *resolution, const struct plan_maps *maps,
		    struct code *out, struct diag *d);

/* The program at a function's entry that saves what its return will need. */
int program_load_entry(const struct plan *plan, const struct plan_maps *maps, struct diag *d);
int entries_map_create(const struct plan *plan, int cpu_count, struct diag *d);

/* For the raw tracepoint sched_process_fork: passes the scope on to children. */
int program_load_fork(const struct mount_maps *mount, struct kernel *kernel, struct diag *d);

/* For a task iterator: writes each task's process id in the initial namespace. */
int program_load_global_pid(struct kernel *kernel, struct diag *d);

/* The size of a table's key; a histogram's ends with a word for the bucket. */
size_t table_key_size(const struct plan *plan);

#endif
