/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One CPU's ring: the AUX area of a perf event.
 *
 * Ownership: perf's buffer owns the ring and frees it at the last munmap.
 * Contexts: only the ring's CPU touches it. Writers have preemption off and
 * may interrupt each other and the rest, which runs with interrupts off.
 * Positions count bytes from the start and never wrap.
 */
#ifndef TRACEFS_BPF_RING_H
#define TRACEFS_BPF_RING_H

#include <asm/local.h>
#include <linux/irq_work.h>
#include <linux/perf_event.h>

struct tracefs_bpf_ring {
	u64 key;
	u8 *base; /* the pages, mapped twice in a row */
	unsigned long mask;
	unsigned int
		trailer; /* bytes after each record; 0 unless it overwrites */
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

void *tracefs_bpf_ring_new(struct perf_event *event, void **pages, int nr_pages,
			   bool overwrite);
void tracefs_bpf_ring_free(void *ring);

/* On the event's CPU with interrupts off; they accept an event with no ring. */
void tracefs_bpf_ring_start(struct perf_event *event);
void tracefs_bpf_ring_stop(struct perf_event *event);
void tracefs_bpf_ring_flush(struct perf_event *event);

/*
 * Call it after a reservation is filled in. The work is queued only once we
 * are out of its way, since it may interrupt us at once.
 */
static __always_inline void
tracefs_bpf_ring_commit(struct tracefs_bpf_ring *ring)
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
static __always_inline void *
tracefs_bpf_ring_reserve(struct tracefs_bpf_ring *ring, long size)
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

#endif
