/* SPDX-License-Identifier: GPL-2.0-only */
/* These helpers read memory and the current task, and guard the kernel's locks. */
#pragma once

#include "runtime/machine.h"
#include "bpf/routines.h"

/* These are parts of the kernel's preempt_count. */
#define SERVING_SOFTIRQ 0x100
#define DEPTH_BITS 4
#define DEPTH_MASK ((1 << DEPTH_BITS) - 1)

/* A callback of bpf_loop() returns one of these. */
#define GO_ON 0
#define STOP 1

#define TASK_MEMBER(type, of, member) (*(type *)((void *)(of) + LINKED(host, task.member)))
#define CODE_MASK (ARCH_SIGNS_RETURNS ? LINKED(host, code_mask) : ~0ULL)
#define VOLATILE(value) (*(volatile typeof(value) *)&(value))

INLINE bool is_user(u64 space, u64 address)
{
	return space == SPACE_USER || (space == SPACE_BY_ADDRESS && (s64)address >= 0);
}

/* A read that fails returns an error, and zeroes its destination. */
INLINE long memory_read(u64 space, void *to, u64 size, u64 address)
{
	if (is_user(space, address))
		return bpf_probe_read_user(to, size, (void *)address);
	return bpf_probe_read_kernel(to, size, (void *)address);
}

/* Returns 0 if the word cannot be read. */
INLINE u64 kernel_word(u64 address)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* Reads the word at a member of a struct of the kernel. */
#define KERNEL_MEMBER(address, type, member) \
	kernel_word((u64)(address) + KERNEL_OFFSET(type, member))

INLINE u64 *pid_word(struct pid_set *set, u64 pid)
{
	opaque(pid);
	return &set->words[pid / 64 % PID_WORDS];
}

INLINE bool pid_is_in(struct pid_set *set, u64 pid)
{
	return *pid_word(set, pid) >> pid % 64 & 1;
}

/* Two CPUs' clocks can disagree by a few nanoseconds, so the result is clamped at 0. */
INLINE u64 time_since(u64 since)
{
	s64 passed = bpf_ktime_get_ns() - since, is_negative = passed >> 63;

	opaque(is_negative);
	return passed & ~is_negative;
}

/* Returns 0 where the kernel's BTF does not say where the count is. */
INLINE u64 preempt_count_read(void)
{
	const struct host_state *state;
	u32 count;
	u64 cpu;

	if (LINKED(host, task.preempt_count))
		return TASK_MEMBER(u32, bpf_get_current_task_btf(), preempt_count);
	cpu = cpu_number();
	if (cpu >= LINKED(host, cpu_count))
		return 0;
	state = LINKED_MEMORY(host, state.fd);
	bpf_probe_read_kernel(&count, sizeof(count), (void *)state->preempt_counts[cpu]);
	return count;
}

/* With PREEMPT_RT a softirq can be preempted, so the task has that part of the count. */
INLINE u64 preempt_count(void)
{
	u64 count = preempt_count_read();

	if (LINKED(host, task.softirq_count))
		count |= TASK_MEMBER(u32, bpf_get_current_task_btf(), softirq_count) &
			 SERVING_SOFTIRQ;
	return count;
}

/* A kprobe's breakpoint counts as an NMI, and each NMI counts as an interrupt as well. */
INLINE bool is_in_hardirq(u64 count)
{
	u64 depths = count >> LINKED(host, hardirq_shift);

	return (depths & DEPTH_MASK) > (depths >> DEPTH_BITS & DEPTH_MASK);
}

INLINE u64 context_now(void)
{
	u64 count = preempt_count();

	if (is_in_hardirq(count))
		return IN_INTERRUPT;
	return count & SERVING_SOFTIRQ ? IN_SOFTIRQ : IN_TASK;
}

/*
 * The guard goes around every helper that takes one of the kernel's locks: a write to a BPF ring
 * buffer, and an update or a deletion in a hash map.
 *
 * A probe can hit while such a lock is held, on a function that the helper calls or in an NMI. If
 * its program took a lock too, it could wait for its own CPU, or for another CPU that waits for
 * this one. So a program sets a flag for its CPU, task and context for the length of the call, and
 * a program that finds the flag set takes no lock. The kernel holds these locks with interrupts
 * off, so neither an interrupt nor another task can be inside one, and they have flags of their
 * own. All mounts share the flags, since one mount's program can hit inside another's.
 *
 * guard_take() returns the flag for guard_give(), or NULL if the program must take no lock.
 */
INLINE volatile u8 *guard_take(void)
{
	u64 at = context_now() * GUARD_TASKS, cpu;
	volatile u8 *guard;

	/* clang would make an OR of the sum, whose bounds the verifier of 6.1 does not know. */
	opaque(at);
	at += bpf_get_current_pid_tgid() % GUARD_TASKS;
	cpu = cpu_number();
	if (cpu >= LINKED(host, cpu_count))
		return NULL;
	guard = LINKED_MEMORY(host, guards_fd) + cpu * GUARD_BYTES + at;
	if (*guard)
		return NULL;
	*guard = true;
	return guard;
}

INLINE void guard_give(volatile u8 *guard)
{
	*guard = false;
}

/* Before Linux 6.4, the upper half of an error from a map's helper can be anything. */
INLINE long map_update(void *map, const void *key, const void *value, u64 flags)
{
	return (int)bpf_map_update_elem(map, key, value, flags);
}

/* Returns bytes to the mount's budget (base/budget.h). */
INLINE void memory_give(u64 bytes)
{
	struct host_state *state = LINKED_MEMORY(host, state.fd);

	if (bytes)
		__sync_fetch_and_add(&state->memory, -bytes);
}

/* Takes bytes from the mount's budget, if they fit. */
INLINE bool memory_take(u64 bytes)
{
	struct host_state *state = LINKED_MEMORY(host, state.fd);

	if (!bytes || fetch_add(&state->memory, bytes) + bytes <= LINKED(host, memory_ceiling))
		return true;
	memory_give(bytes);
	return false;
}
