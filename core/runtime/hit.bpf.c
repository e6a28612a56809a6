// SPDX-License-Identifier: GPL-2.0-only
/* These steps of the hit protocol (compile/hit.h) are the same for every probe. */
#include "runtime/task.h"

/* The action "for" looks through so many of a cgroup's ancestors. */
#define CGROUP_DEPTH 32

/* Returns a scratch of this CPU that no interrupted program is using, or NULL. */
struct scratch *scratch_claim(void)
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

/* Tells whether the cgroup is the scope's, or lies beneath that. The rest are members' offsets. */
u64 cgroup_is_in_scope(u64 cgroup, const struct scope_state *scope, u64 parent, u64 node, u64 id)
{
	ROLLED
	for (int depth = 0; cgroup && depth < CGROUP_DEPTH; depth++) {
		if (kernel_word(kernel_word(cgroup + node) + id) == scope->cgroup_id)
			return true;
		cgroup = kernel_word(cgroup + parent);
	}
	return false;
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

/* Clears the padding in the data of a user's program, by a mask of as many bytes. */
void padding_clear(struct scratch *s, u64 *data, const void *mask, u64 size, u64 most)
{
	bpf_probe_read_kernel(s->text, size, mask);
	ROLLED
	for (u64 at = 0; at < size; at += sizeof(u64)) {
		/* The verifier of 6.1 can miss that the size was reached, and would walk on. */
		opaque(at);
		if (at >= most)
			break;
		*(u64 *)((u8 *)data + at) &= *(u64 *)(s->text + at);
	}
}
