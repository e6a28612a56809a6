/* SPDX-License-Identifier: GPL-2.0-only */
/* BPF maps that last as long as the host, an instance or a probe. */
#ifndef BPF_MAPS_H
#define BPF_MAPS_H

#include "base/diag.h"
#include "bpf/state.h"
#include "base/budget.h"

struct kernel;

/* An array of one value, mapped into the daemon. */
struct shared {
	int fd;
	void *memory;
	size_t size;
	struct charge charge;
};

int shared_open(struct shared *s, const char *name, size_t size, struct diag *d);
/* Accepts a zeroed one. */
void shared_close(struct shared *s);

/* Returns the descriptor, or a negative errno. */
int map_create(int type, const char *name, size_t key_size, size_t value_size, size_t entries,
	       u32 flags, struct diag *d);

/* What the kernel takes for a hash map with no element yet, and for each element. */
size_t hash_map_bytes(size_t entries);
size_t hash_element_bytes(size_t key_size, size_t value_size);
/* What an element of that size takes in a map that allocates as it goes. */
size_t allocation_size(size_t size);

/* The descriptor of a module's BTF, or a negative errno. */
int module_btf_open(const char *module);

/* What a scope of processes or of a cgroup is kept in. A zeroed one is closed. */
struct scope_maps {
	struct shared pids; /* a struct pid_set */
	int cgroup_fd;
};

int scope_maps_open(struct scope_maps *m, struct diag *d);
void scope_maps_close(struct scope_maps *m);

/* bpf/walk.h says what they are for. */
struct walk_maps {
	struct shared shared; /* a struct walk_shared */
	int files_fd, questions_fd;
};

/* What the programs of all instances refer to. */
struct host_maps {
	struct kernel *kernel; /* not owned */
	int cpu_count;
	struct shared excluded; /* a struct pid_set: the daemon and its readers */
	struct shared state; /* a struct host_state */
	int scratch_fd;
	int guards_fd; /* all mounts have the same one */
	int alarm_fd; /* a ring buffer that only wakes the sentry */
	struct charge charge;
	u32 preempt_disable_id, preempt_enable_id; /* kfuncs; 0 before Linux 6.10 */
	int hardirq_shift; /* in a preempt_count; the depth of NMIs follows that of interrupts */
	int stack_frames; /* the most that a program gets */
	/* Set before the first probe with a user stack is compiled, if the kernel allows. */
	const struct walk_maps *walk;
	/* The scope that the mount's options give. Its maps are open unless it is SCOPE_ALL. */
	enum scope_kind mount_scope_kind;
	const struct scope_maps *mount_scope;
	/* Offsets in a task_struct, to read it without helpers; 0 with no BTF. */
	struct {
		int pid, tgid, comm, stack, leader, start_time, exec_count;
		int preempt_count; /* 0 where each CPU has it instead */
	} task;
	/* The daemon's pid namespace, as the kernel numbers it; zeros for the initial one. */
	struct {
		u64 device, inode;
	} pid_namespace;
};

int host_maps_open(struct host_maps *m, int cpu_count, struct diag *d);
/* Accepts a zeroed one, and one that failed to open. */
void host_maps_close(struct host_maps *m);

/* How a program reaches an instance's rings; the transport fills it in. */
struct ring_access {
	size_t ring_size;
	bool by_kfunc;
	/* With the module's kfuncs. */
	u64 key;
	int btf_fd;
	u32 output_id, extra_id;
	/* Without: an array with a BPF ring buffer for each CPU. */
	int rings_fd;
};

/* What every program of an instance refers to. */
struct instance_maps {
	const struct host_maps *host;
	struct shared shared;
	struct instance_state *state;
	const struct scope_maps *scope;
	bool confined; /* the mount's scope holds, whatever the instance's is */
	struct ring_access rings;
};

/* state/pool.h has their parts. */
struct pool_maps {
	int first_fd, reserve_fd;
	int later_fd; /* an array of the maps that follow the first */
	int tiers; /* that allocate, once it has all of them */
	size_t key_bytes; /* what the kernel takes for one more key */
	size_t room; /* for so many keys; 0 if there is no such pool */
	int state_fd; /* the map that has its struct pool_state, and where */
	size_t state_at;
};

struct table_maps {
	const struct pool_maps *keys, *pieces;
	struct shared state; /* a struct table_state */
	/* A CPU's part of that: its size, and its cells for one turn. */
	size_t cpu_bytes, keyless_cells, turn_cells;
};

/* A user's span (state/span.h), or that of a return probe's calls (compile/call.c). */
struct span_maps {
	int fd;
	size_t key_size, value_size;
	bool is_private; /* each key is one task's, so no two hits race for it; nothing is counted */
	size_t entry_bytes; /* that a program claims for a new one; 0 if all were taken ahead */
	struct shared counts; /* a struct span_counts for each CPU */
};

/* Makes the map for the sizes that are filled in. On a failure the caller releases the charge. */
int span_map_open(struct span_maps *maps, int type, size_t room, struct charge *charge,
		  const char *what, struct diag *d);

/* What a probe's programs refer to. */
struct probe_maps {
	const struct instance_maps *instance;
	int state_fd; /* a struct probe_state */
	const struct table_maps *table; /* if it aggregates */
	const struct span_maps *taken, *begun; /* as its actions have them */
	const struct span_maps *calls; /* its system calls in progress */
};

#endif
