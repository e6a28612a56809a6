/* SPDX-License-Identifier: GPL-2.0-only */
/* BPF maps that last as long as a mount or a probe. */
#ifndef BPF_MAPS_H
#define BPF_MAPS_H

#include "base/diag.h"
#include "bpf/state.h"

/* An array of one value, mapped into the daemon. */
struct shared {
	int fd;
	void *memory;
	size_t size;
};

int shared_open(struct shared *s, const char *name, size_t size, struct diag *d);
/* Accepts a zeroed one. */
void shared_close(struct shared *s);

/* Returns the descriptor, or a negative errno. */
int map_create(int type, const char *name, size_t key_size, size_t value_size, size_t entries,
	       u32 flags, struct diag *d);

/* The descriptor of a module's BTF, or a negative errno. */
int module_btf_open(const char *module);

/* How a program hands over a record; the transport fills it in. */
struct outlet {
	bool kfunc;
	u64 key;
	int btf_fd;
	u32 output_id, extra_id;
	int rings_fd; /* without kfuncs: a BPF ring buffer for each CPU */
	size_t ring_size;
};

/* What every program of a mount refers to. */
struct mount_maps {
	int cpu_count;
	struct shared shared;
	struct mount_state *state;
	int slots_fd, cgroup_fd;
	struct outlet outlet;
	/* Offsets in a task_struct, to read it without helpers; 0 with no BTF. */
	struct {
		int pid, tgid, comm;
	} task;
};

int mount_maps_open(struct mount_maps *m, int cpu_count, struct diag *d);
/* Accepts a zeroed one, and one that failed to open. */
void mount_maps_close(struct mount_maps *m);

#endif
