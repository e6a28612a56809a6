/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each CPU needs to write a record. It exists while a perf event of our
 * PMU does. Use it only with preemption off, which is the RCU read side.
 */
#ifndef TRACEFS_BPF_BUFFERS_H
#define TRACEFS_BPF_BUFFERS_H

#include <linux/percpu.h>
#include <linux/preempt.h>
#include <tracefs/abi.h>

#define TRACEFS_BPF_CONTEXTS 4 /* task, softirq, hardirq, NMI */

struct tracefs_bpf_context {
	struct {
		struct tracefs_extra head;
		u8 data[TRACEFS_EXTRA_MAX];
	} extra;
	u64 joined[TRACEFS_RAW_MAX / sizeof(u64)];
};

struct tracefs_bpf_cpu {
	u8 busy[TRACEFS_BPF_CONTEXTS]; /* the recursion guard of each context */
	/* Written by this CPU alone, with interrupts off. */
	struct tracefs_bpf_ring *rings[TRACEFS_CHANNELS];
	struct tracefs_bpf_context contexts[TRACEFS_BPF_CONTEXTS];
};

extern struct tracefs_bpf_cpu __percpu *tracefs_bpf_cpus;

/* Both may sleep. A user has the key's channel to itself and its peers. */
int tracefs_bpf_buffers_get(u64 key);
void tracefs_bpf_buffers_put(u64 key);

/* NULL if there is no user. */
static __always_inline struct tracefs_bpf_cpu *tracefs_bpf_this_cpu(void)
{
	/* The dependency pairs with the release in tracefs_bpf_buffers_get(). */
	struct tracefs_bpf_cpu __percpu *cpus = READ_ONCE(tracefs_bpf_cpus);

	return cpus ? this_cpu_ptr(cpus) : NULL;
}

/* Whatever interrupts this leaves the guard as it was, so no atomics. */
static __always_inline bool tracefs_bpf_guard_enter(struct tracefs_bpf_cpu *cpu,
						    unsigned int level)
{
	if (unlikely(READ_ONCE(cpu->busy[level])))
		return false;
	WRITE_ONCE(cpu->busy[level], 1);
	barrier();
	return true;
}

static __always_inline void tracefs_bpf_guard_leave(struct tracefs_bpf_cpu *cpu,
						    unsigned int level)
{
	barrier();
	WRITE_ONCE(cpu->busy[level], 0);
	barrier();
}

#endif
