/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs that keep scopes known. Each call returns a descriptor or an error. */
#ifndef COMPILE_SCOPE_H
#define COMPILE_SCOPE_H

#include "bpf/maps.h"
#include "kernel/kernel.h"

/* For the raw tracepoint sched_process_fork: passes a process's place in the set on to its child. */
int program_load_fork(const struct host_maps *host, const struct shared *pids,
		      struct kernel *kernel, struct diag *d);

/* For a task iterator: writes each task's process id in the initial namespace. */
int program_load_global_pid(struct kernel *kernel, struct diag *d);

/* To be run once: fills in the preempt_counts, from that offset of a per-CPU variable in BTF. */
int program_load_preempt_counts(const struct host_maps *host, u32 variable, int offset,
				struct diag *d);
/* For sched_process_fork: excludes the children of that process, and no other new process. */
int program_load_spawns(const struct host_maps *host, pid_t spawner, struct diag *d);
/* For sched_process_exec: counts an escape and rings the alarm if one of those processes does. */
int program_load_escape(const struct host_maps *host, const struct shared *pids, struct diag *d);

#endif
