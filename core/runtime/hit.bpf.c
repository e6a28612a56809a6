// SPDX-License-Identifier: GPL-2.0-only
/* These steps of the hit protocol (compile/hit.h) are the same for every probe. */
#include <tracefs/tracefs.bpf.h>

#include "runtime/task.h"

/* The action "for" looks through so many of a cgroup's ancestors. */
#define CGROUP_DEPTH 32

/* Returns a scratch of this CPU that no interrupted program is using, or NULL. */
__attribute__((always_inline)) struct scratch *scratch_claim(void)
{
	UNROLLED
	for (u32 i = 0; i < SCRATCH_COUNT; i++) {
		u32 key = i;
		struct scratch *s = bpf_map_lookup_elem(LINKED_MAP(host, scratch_fd), &key);

		if (!s || likely(!__sync_lock_test_and_set(&s->claimed, true)))
			return s;
	}
	return NULL;
}

/*
 * Tells whether the hit is in an interrupt that the current task cannot have brought about. A
 * reader's own writes can raise a softirq, but a probe that makes no records gives it nothing to
 * write, and a hit that has an owner is that socket's.
 */
u64 hit_is_unrelated(u64 shuns_softirqs)
{
	u64 count = preempt_count();

	return is_in_hardirq(count) || (!shuns_softirqs && (count & SERVING_SOFTIRQ));
}

/* Tells whether the cgroup is the scope's, or lies beneath that. */
u64 cgroup_is_in_scope(u64 cgroup, const struct scope_state *scope)
{
	ROLLED
	for (int depth = 0; cgroup && depth < CGROUP_DEPTH; depth++) {
		if (KERNEL_MEMBER(KERNEL_MEMBER(cgroup, cgroup, kn), kernfs_node, id) ==
		    scope->cgroup_id)
			return true;
		/* A cgroup starts with its cgroup_subsys_state. */
		cgroup = KERNEL_MEMBER(cgroup, cgroup_subsys_state, parent);
	}
	return false;
}

/* Counts a hit of which a scope by name cannot tell yet whether it is inside. */
void hit_miss(struct probe_state *probe, const struct instance_state *instance)
{
	u64 cpu = cpu_number();

	if (cpu < LINKED(host, cpu_count) && !probe->off && !instance->stopped)
		__sync_fetch_and_add(&probe->cpus[cpu].of[COUNT_MISSED], 1);
}

/* Counts a hit. The word has the second in its upper half, and that second's hits below. */
INLINE u64 rate_count(u64 *word)
{
	u64 second = bpf_ktime_get_ns() / NSEC_PER_SEC << 32, old = VOLATILE(*word);

	if (old < second)
		__sync_val_compare_and_swap(word, old, second);
	return (u32)fetch_add(word, 1);
}

/* Tells whether the actions "every", "rate" or "limit" leave this hit out. Each may be 0. */
u64 hit_is_skipped(struct probe_state *state, u64 every, u64 rate, s64 limit)
{
	if (every && fetch_add(&state->every, 1) % every)
		return true;
	if (rate && rate_count(&state->rate) >= rate)
		return true;
	if (!limit || (s64)fetch_add(&state->limit, 1) < limit)
		return false;
	__sync_fetch_and_add(&state->limit, -1);
	return true;
}

/* Writes a record to this CPU's BPF ring buffer. Returns 0, -ENODEV, -EBUSY or -ENOSPC. */
long ringbuf_write(void *record, u64 size, struct cpu_state *state, const u32 *cpu)
{
	void *ring = bpf_map_lookup_elem(LINKED_MAP(instance, rings.rings_fd), cpu);
	volatile u8 *guard = ring ? guard_take() : NULL;
	u64 flags = BPF_RB_NO_WAKEUP;
	long error;

	if (!guard)
		return ring ? -EBUSY : -ENODEV;
	state->credit -= size;
	if (state->credit < 0) {
		state->credit = LINKED(instance, rings.ring_size) / 4;
		flags = BPF_RB_FORCE_WAKEUP;
	}
	error = bpf_ringbuf_output(ring, record, size, flags);
	guard_give(guard);
	if (likely(!error))
		return 0;
	/* The record may have used up the wake-up, which the next one then has to make. */
	state->credit = 0;
	return -ENOSPC;
}

/* Copies the data of a user's program, with zeros for all padding. Returns 0 or -EFAULT. */
INLINE long data_copy(struct scratch *s, u8 *to, const struct tracefs_call *call, const void *data,
		      u64 size)
{
	*(u64 *)(to + (size & -8)) = 0;
	if (bpf_probe_read_kernel(to, size, data))
		return -EFAULT;
	if (call->kind == TRACEFS_BPF_CALL_RAW)
		return 0;
	/* The mask follows the call. */
	bpf_probe_read_kernel(s->text, size, call + 1);
	ROLLED
	for (u64 at = 0; at < size; at += sizeof(u64)) {
		/* The verifier of 6.1 can miss that the size was reached, and would walk on. */
		opaque(at);
		if (at >= TRACEFS_BPF_OUTPUT_MAX)
			break;
		*(u64 *)(to + at) &= *(u64 *)(s->text + at);
	}
	return 0;
}

/* Makes a record of what a user's program outputs. Returns 0 or a negative errno. */
long output_take(struct scratch *s, u8 *to, const struct tracefs_call *call, const void *data,
		 u64 size)
{
	if (size > TRACEFS_BPF_OUTPUT_MAX ||
	    (size > TRACEFS_RAW_MAX && call->kind == TRACEFS_BPF_CALL_RAW))
		return -E2BIG;
	((struct tracefs_record *)s->record)->id = call->id;
	s->cursor = size;
	return data_copy(s, to, call, data, size);
}

/* Keeps extra data for the hit in progress. A size of 0 forgets it. */
INLINE long extra_keep(struct cpu_state *state, u16 id, void *data, u64 size)
{
	int (*const by_module)(u64, void *, u64) =
		LINKED_CALL(instance, rings.extra_id, LINK_IN_MODULE);

	if (LINKED(instance, rings.by_kfunc))
		return by_module(id, data, size);
	state->extra = (struct tracefs_extra){ .size = size, .id = id };
	return size ? bpf_probe_read_kernel(state->extra_data, size, data) : 0;
}

/* tracefs_extra() is no hit of its own: it leaves data for the hit of the probe that runs it. */
long extra_set(struct cpu_state *state, const struct tracefs_call *call, const void *data, u64 size)
{
	struct scratch *s = size > TRACEFS_EXTRA_MAX ? NULL : scratch_claim();
	long error;

	if (!s)
		return size > TRACEFS_EXTRA_MAX ? -EINVAL : -EBUSY;
	error = data_copy(s, s->record, call, data, size);
	if (!error)
		error = extra_keep(state, call->id, s->record, size);
	VOLATILE(s->claimed) = false;
	return error;
}

/* Appends any extra data to a record for a BPF ring buffer, and returns the record's new size. */
u64 extra_join(u8 *record, u64 size, const struct cpu_state *state)
{
	u64 extra = state->extra.size, at = TRACEFS_PADDED(size);

	opaque(extra);
	if (!extra || extra > TRACEFS_EXTRA_MAX)
		return size;
	extra += sizeof(state->extra);
	bpf_probe_read_kernel(record + at, extra, &state->extra);
	*(u64 *)(record + at + extra) = 0;
	return at + extra;
}

/* Forgets what a "run" program left for this hit. */
void run_clear(struct cpu_state *state)
{
	state->dropped = false;
	extra_keep(state, 0, &(u64){ 0 }, 0);
}
