/* SPDX-License-Identifier: GPL-2.0-only */
/* These BPF maps last as long as the host, an instance or a probe. The runtime sees them too. */
#pragma once

#include "base/budget.h"
#include "bpf/state.h"

struct kernel;

/* This is a BPF array of one value, mapped into the daemon. */
struct shared {
	int fd;
	void *memory;
	size_t size;
	struct charge charge;
};

int shared_open(struct shared *s, const char *name, size_t size, struct diag *d);
/* Accepts a zeroed struct. */
void shared_close(struct shared *s);

/* Returns the descriptor, or a negative errno. */
int map_create(int type, const char *name, size_t key_size, size_t value_size, size_t entries,
	       u32 flags, struct diag *d);

typedef int map_visitor(void *context, int map_fd, const void *key, const void *value);
/* Visits the entries of a map until an error. With no visitor, it deletes them all. */
int map_visit(int fd, size_t key_size, size_t value_size, map_visitor *visit, void *context);

/* These return the kernel memory that an empty hash map takes, and that each element adds. */
size_t hash_map_bytes(size_t entries);
size_t hash_element_bytes(size_t key_size, size_t value_size);
/* Returns the room that memory allows a map that allocates as it goes. */
size_t hash_map_room(size_t wanted, size_t element_bytes);
/* Returns what an element of that size takes in a map that allocates as it goes. */
size_t allocation_size(size_t size);

/* Returns the descriptor of a module's BTF, or a negative errno. */
int module_btf_open(const char *module);

/* These hold a scope of processes or of a cgroup. A zeroed struct is closed. */
struct scope_maps {
	struct shared pids; /* a struct scope_state */
	int cgroup_fd;
};

int scope_maps_open(struct scope_maps *m, struct diag *d);
void scope_maps_close(struct scope_maps *m);

/* bpf/walk.h explains these maps. */
struct walk_maps {
	struct shared shared; /* a struct walk_shared */
	int files_fd, questions_fd;
	struct shared python; /* a struct python_shared */
	int pythons_fd; /* each file's struct python_build */
	int names_fd; /* a ring of struct python_name */
};

/* runtime/orc.bpf.c walks the kernel's stack by these addresses. */
struct orc_maps {
	struct shared shared; /* a struct shortcuts */
	int unloads_fd; /* this link is made last; until then, -1 */
	u64 text, text_end, starts, starts_end, entries, modules, graph_return;
	u64 entry_by_sp, entry_by_fp, signal_bit; /* these show the format of the entries */
};

/* The programs of all instances refer to these. */
struct host_maps {
	struct kernel *kernel; /* not owned */
	int cpu_count;
	struct shared excluded; /* a struct pid_set: the daemon and its readers */
	struct shared state; /* a struct host_state */
	int scratch_fd;
	int guards_fd; /* shared with all other mounts */
	int alarm_fd; /* a ring buffer that only wakes the daemon */
	int cgroups_fd; /* a struct cgroup_entry for each cgroup's id */
	u64 memory_ceiling; /* programs may take from the budget up to this sum */
	struct charge charge;
	u32 preempt_disable_id, preempt_enable_id; /* kfuncs; 0 before Linux 6.10 */
	u32 cast_id, cast_type; /* bpf_rdonly_cast(), or 0; and a struct that starts with a word */
	int hardirq_shift; /* in a preempt_count; the depth of NMIs follows that of interrupts */
	u64 code_mask; /* the bits of a user's return address that are no signature */
	int stack_frames; /* the most frames that the kernel gives a program */
	/* This is set before the first user stack is compiled, if the kernel allows walks. */
	const struct walk_maps *walk;
	struct orc_maps orc;
	/* The mount's options give this scope. Its maps are open unless it is SCOPE_ALL. */
	enum scope_kind mount_scope_kind;
	const struct scope_maps *mount_scope;
	/* With these offsets, programs read a task_struct directly. They are 0 without BTF. */
	struct {
		int pid, tgid, comm, stack, leader, start_time, exec_count;
		int preempt_count; /* 0 where each CPU has it instead */
		int softirq_count; /* 0 except with PREEMPT_RT */
	} task;
	/* These identify the daemon's pid namespace. They are 0 for the initial namespace. */
	struct {
		u64 device, inode;
	} pid_namespace;
};

int host_maps_open(struct host_maps *m, int cpu_count, struct diag *d);
/* Fills in m->orc, if the kernel allows. Any thread may call it that may call kernel_lock(). */
void orc_prepare(struct host_maps *m);

/* The transport says here how a program reaches an instance's rings. */
struct ring_access {
	size_t ring_size;
	bool by_kfunc;
	/* These are for the module's kfuncs. */
	u64 key;
	int btf_fd;
	u32 output_id, extra_id;
	u32 user_word_id; /* 0 if the module is older than this kfunc */
	/* Without the module, this is an array with a BPF ring buffer for each CPU. */
	int rings_fd;
};

/* Every program of an instance refers to these. */
struct instance_maps {
	const struct host_maps *host;
	struct shared shared;
	struct instance_state *state;
	const struct scope_maps *scope;
	bool confined; /* the mount's scope holds, whatever the instance's is */
	struct ring_access rings;
	int owners_fd; /* 0 while no probe has the action "owner"; see instance/owners.c */
};

/* state/dict.h says how these maps work together. */
struct dict_maps {
	int own_fd, reserve_fd;
	int overflow_fd; /* 0 if the own map has all the room */
	u64 number; /* appended to each of the dict's keys in the overflow */
	size_t key_size;
	size_t key_bytes; /* the kernel memory that one more key takes */
	size_t room; /* the most keys in one phase; 0 if the table has no such dict */
};

struct table_maps {
	const struct dict_maps *keys, *pieces;
	struct shared state; /* a struct table_state */
	size_t room; /* the most keys that the table holds */
	/* Each CPU has cpu_bytes of the state, with phase_cells for each phase. */
	size_t cpu_bytes, phase_cells;
	size_t keyless_cells; /* the first of a phase's cells; the rest are for hot keys */
	size_t fronts; /* where in the state each phase has a struct front, or 0 */
	u64 sign_bit; /* 0 if the values are unsigned */
	bool keeps_sum, keeps_extremes, keeps_first_time;
};

/* These serve a user's span (state/span.h), or the calls of a return probe (struct calls). */
struct span_maps {
	int fd;
	size_t key_size, value_size;
	size_t entry_bytes; /* what a program claims for a new entry; 0 if preallocated */
	int counts_fd; /* for a span: a struct span_counts for each CPU */
	struct shared slots; /* for calls: an array that holds most of them, unhashed */
	size_t slot_size;
	bool is_swept; /* the calls of dead tasks are deleted */
	struct charge charge;
};

/* Makes the map for the sizes that are filled in. The caller closes it, also after a failure. */
int span_map_open(struct span_maps *maps, int type, size_t room, const char *what, struct diag *d);
void span_map_close(struct span_maps *maps);

/* A probe's programs refer to these. */
struct probe_maps {
	const struct instance_maps *instance;
	int state_fd; /* a struct probe_state */
	const struct table_maps *table; /* NULL unless the probe aggregates */
	const struct span_maps *taken, *begun; /* the spans that the actions name */
	const struct span_maps *calls; /* its system calls in progress */
};
