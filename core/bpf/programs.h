/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loads the daemon's own programs, whose code is in core/runtime. A function that returns an int
 * returns a descriptor or a negative errno, unless it says otherwise.
 */
#pragma once

#include "bpf/maps.h"
#include "kernel/kernel.h"

/*
 * The next five return a link. This one makes children inherit their parent's bit in the set. Given
 * a spawner, it adds the children of that, and no other new process.
 */
int forks_follow(const struct host_maps *host, const struct shared *pids, pid_t spawner,
		 struct diag *d);
/* Rings the alarm if an exec takes a process of the set from its perf events. */
int execs_follow(const struct host_maps *host, const struct shared *pids, struct diag *d);
/* Writes a struct cgroup_event to the ring for each cgroup that is made, or else is removed. */
int cgroups_announce(const struct host_maps *host, int ring_fd, bool is_removal, struct diag *d);
/* Deletes the calls in progress of tasks that have died. */
int calls_sweep_on_exits(const struct host_maps *host, const struct span_maps *calls,
			 struct diag *d);
/* Counts, in a struct unload_counts, each freeing of a module of that name, or for "" of any. */
int unloads_follow(struct kernel *kernel, const char *module, const struct shared *counts,
		   struct diag *d);

/* The program is a task iterator that writes each task's process id in the initial namespace. */
int program_load_global_pid(struct kernel *kernel, struct diag *d);
/* The program iterates over a span's map, and writes each entry as time, key, value, time. */
int program_load_span_reader(struct kernel *kernel, const struct span_maps *maps, struct diag *d);
/* The daemon runs this program itself, on the struct own_walk in that map. */
int program_load_walk(struct kernel *kernel, const struct walk_maps *maps, int walk_fd,
		      struct diag *d);

/* Fills in the preempt_counts of the host's state, if the kernel's BTF says where they are. */
void preempt_counts_find(const struct host_maps *host);
/* Measures FEATURE_RETURN_FRAME by hooking a call of the daemon's own. Returns 0 or an error. */
int return_frame_measure(u64 *distance, struct diag *d);
/* Returns the int at that offset from a symbol of the kernel, or 0 if there is no such symbol. */
int kernel_int_peek(const char *symbol, int offset);

/* These read the kernel's symbols and ftrace's hooks far faster than its files give them. */
extern const struct symbol_readers quick_symbol_readers;
