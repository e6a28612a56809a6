// SPDX-License-Identifier: GPL-2.0-only
/* These serve the names of cgroups (host/cgroups.h). */
#include "bpf/cgroups.h"
#include "runtime/task.h"

/* Runs when a cgroup is made, before a task can be in it, and when one is removed. */
void cgroup_announce(const u64 *cgroup_and_path, void *ring, u64 is_removal)
{
	struct host_state *state = LINKED_MEMORY(host, state.fd);
	u64 cgroup = cgroup_and_path[0];
	struct cgroup_event *event = NULL;
	volatile u8 *guard;

	/* The hierarchies of version 1 have a number, and ids of their own. */
	if ((u32)kernel_word(kernel_word(cgroup + LINKED(cgroup, root)) +
			     LINKED(cgroup, hierarchy)))
		return;
	guard = guard_take();
	if (guard) {
		event = bpf_ringbuf_reserve(ring, sizeof(*event), 0);
		guard_give(guard);
	}
	if (event) {
		event->id = kernel_word(kernel_word(cgroup + LINKED(cgroup, node)) +
					LINKED(cgroup, id));
		event->is_removal = is_removal;
		bpf_probe_read_kernel_str(event->path, sizeof(event->path),
					  (void *)cgroup_and_path[1]);
		bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
	} else {
		state->cgroups_dropped = true;
	}
	__sync_fetch_and_add(&state->cgroup_events, 1);
}

/* Counts a hit of which a scope by name cannot tell yet whether it is inside. */
void hit_miss(struct probe_state *probe, const struct instance_state *instance)
{
	u64 cpu = cpu_number();

	if (cpu < LINKED(host, cpu_count) && !probe->off && !instance->stopped)
		__sync_fetch_and_add(&probe->cpus[cpu].of[COUNT_MISSED], 1);
}
