/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACEFS_BPF_INTERNAL_H
#define TRACEFS_BPF_INTERNAL_H

#include <asm/local.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/proc_fs.h>
#include <linux/version.h>
#include <tracefs/abi.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#error "kprobe programs call kfuncs from Linux 6.12 on; transport=ringbuf serves here"
#endif

#ifndef CONFIG_DEBUG_INFO_BTF_MODULES
#error "kfuncs need CONFIG_DEBUG_INFO_BTF_MODULES; transport=ringbuf serves here"
#endif

#define TRACEFS_BPF_CONTEXTS 4 /* task, softirq, hardirq, NMI */

struct tracefs_bpf_context {
	struct {
		struct tracefs_extra head;
		u8 data[TRACEFS_EXTRA_MAX];
	} extra;
	u64 joined[TRACEFS_RAW_MAX / sizeof(u64)];
};

/*
 * What each CPU needs to write a record. It exists while a perf event of our
 * PMU does. Use it only with preemption off, which is the RCU read side.
 */
struct tracefs_bpf_cpu {
	u8 busy[TRACEFS_BPF_CONTEXTS]; /* the recursion guard of each context */
	/* Written by this CPU alone, with interrupts off. */
	struct tracefs_bpf_ring *rings[TRACEFS_CHANNELS];
	struct tracefs_bpf_context contexts[TRACEFS_BPF_CONTEXTS];
};

extern struct tracefs_bpf_cpu __percpu *tracefs_bpf_cpus;

/* NULL if there is no user. */
static __always_inline struct tracefs_bpf_cpu *tracefs_bpf_this_cpu(void)
{
	/* The dependency pairs with the release in pmu_event_init(). */
	struct tracefs_bpf_cpu __percpu *cpus = READ_ONCE(tracefs_bpf_cpus);

	return cpus ? this_cpu_ptr(cpus) : NULL;
}

/*
 * One CPU's ring: the AUX area of a perf event.
 *
 * Ownership: perf's buffer owns the ring and frees it at the last munmap.
 * Contexts: only the ring's CPU touches it. Writers have preemption off and
 * may interrupt each other and the rest, which runs with interrupts off.
 * Positions count bytes from the start and never wrap.
 */
struct tracefs_bpf_ring {
	u64 key;
	u8 *base; /* the pages, mapped twice in a row */
	unsigned long mask;
	unsigned int trailer; /* bytes after each record; 0 unless it overwrites */
	local_t writers; /* between reserve and commit */
	local_t head; /* reserved so far */
	long limit; /* head may not pass this */
	long wake_at; /* a writer that passes this has the ring published */

	local_t lost;
	long published;
	bool started_once;
	bool open; /* between perf_aux_output_begin() and _end() */
	struct perf_event *event;
	struct perf_output_handle handle;
	struct irq_work publish;
};

void *tracefs_bpf_ring_new(struct perf_event *event, void **pages, int nr_pages, bool overwrite);
void tracefs_bpf_ring_free(void *ring);

/* perf calls these on the event's CPU with interrupts off. They accept an event with no ring. */
void tracefs_bpf_ring_start(struct perf_event *event, int flags);
void tracefs_bpf_ring_stop(struct perf_event *event, int flags);
void tracefs_bpf_ring_flush(struct perf_event *event);

/*
 * Call it after a reservation is filled in. The work is queued only once we
 * are out of its way, since it may interrupt us at once.
 */
static __always_inline void tracefs_bpf_ring_commit(struct tracefs_bpf_ring *ring)
{
	barrier();
	local_dec(&ring->writers);
	barrier();
	if (unlikely(local_read(&ring->head) > READ_ONCE(ring->wake_at))) {
		WRITE_ONCE(ring->wake_at, LONG_MAX);
		irq_work_queue(&ring->publish);
	}
}

/* Returns room for size bytes, a multiple of 8; or counts a loss. */
static __always_inline void *tracefs_bpf_ring_reserve(struct tracefs_bpf_ring *ring, long size)
{
	long head;

	local_inc(&ring->writers);
	barrier();
	head = local_read(&ring->head);
	do {
		if (unlikely(head + size > READ_ONCE(ring->limit))) {
			local_inc(&ring->lost);
			tracefs_bpf_ring_commit(ring);
			return NULL;
		}
	} while (!local_try_cmpxchg(&ring->head, &head, head + size));
	return ring->base + (head & ring->mask);
}

/*
 * Writes a struct tracefs_record and its fields to this CPU's ring of that
 * key, and fires ftrace:bpf. Returns 0, -ENOSPC if the ring is full, -ENODEV
 * if there is none, -EBUSY if called from within itself, or -EINVAL.
 */
int tracefs_bpf_output(u64 key, u32 flags, void *record, u32 record__sz);

/* Sets the extra data of this hit, or with no data clears it. */
int tracefs_bpf_extra(u32 id, void *data, u32 data__sz);

/* Returns a word of the user memory that this CPU has loaded, or 0. It brings in no page. */
u64 tracefs_bpf_user_word(u64 address);

int tracefs_bpf_kfuncs_register(void);

extern const struct proc_ops tracefs_bpf_loads_ops;

#endif
