// SPDX-License-Identifier: GPL-2.0-only
/*
 * The AUX transaction stays open, as a hardware tracer's does. Ending it and
 * beginning the next shows the reader the head, wakes it, and learns its tail.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "internal.h"

static struct tracefs_bpf_ring **ring_slot(u64 key)
{
	return &tracefs_bpf_this_cpu()->rings[key % TRACEFS_CHANNELS];
}

static struct tracefs_bpf_ring *ring_of(struct perf_event *event)
{
	struct tracefs_bpf_ring *ring = *ring_slot(event->attr.config);

	return ring && ring->event == event ? ring : NULL;
}

static void ring_opened(struct tracefs_bpf_ring *ring)
{
	long room = ring->handle.size & ~7UL;

	ring->open = true;
	/* Rounding down keeps it from filling wholly, which disables the event. */
	WRITE_ONCE(ring->limit, ring->trailer ? LONG_MAX : ring->published + room);
}

/* Returns false if it had to leave out the record of an interrupted writer. */
static bool ring_end(struct tracefs_bpf_ring *ring)
{
	bool whole = !local_read(&ring->writers);
	long head = whole ? local_read(&ring->head) : ring->published;

	/* The records before the head; pairs with the reader's acquire. */
	smp_wmb();
	if (ring->trailer)
		ring->handle.head = head;
	perf_aux_output_end(&ring->handle, ring->trailer ? 0 : head - ring->published);
	ring->published = head;
	ring->open = false;
	return whole;
}

/* Has the ring published again once batch more bytes are written. */
static void ring_publish(struct tracefs_bpf_ring *ring, unsigned long batch)
{
	bool whole = ring_end(ring);

	/* It fails after a wild tail, or while the area is being unmapped. */
	if (!perf_aux_output_begin(&ring->handle, ring->event)) {
		WRITE_ONCE(*ring_slot(ring->key), NULL);
		return;
	}
	ring_opened(ring);
	if (!whole)
		WRITE_ONCE(ring->wake_at, ring->published);
	else if (ring->trailer)
		WRITE_ONCE(ring->wake_at, LONG_MAX);
	else
		WRITE_ONCE(ring->wake_at, ring->published + batch);
}

static void ring_publish_work(struct irq_work *work)
{
	struct tracefs_bpf_ring *ring = container_of(work, struct tracefs_bpf_ring, publish);

	if (ring->open)
		ring_publish(ring, (ring->mask + 1) / 4);
}

void tracefs_bpf_ring_flush(struct perf_event *event)
{
	struct tracefs_bpf_ring *ring = ring_of(event);

	/* An NMI could have interrupted another flush. */
	if (!ring || in_nmi())
		return;
	ring_publish(ring, 0);
	local64_set(&event->count, local_read(&ring->head));
	atomic64_set(&event->lost_samples, local_read(&ring->lost));
}

/* A second transaction on a buffer that two events share would WARN. */
static bool buffer_in_use(struct perf_event *event)
{
	struct tracefs_bpf_ring **rings = tracefs_bpf_this_cpu()->rings;

	for (int i = 0; i < TRACEFS_CHANNELS; i++)
		if (rings[i] && rings[i]->handle.rb == READ_ONCE(event->rb))
			return true;
	return false;
}

void tracefs_bpf_ring_start(struct perf_event *event, int flags)
{
	struct tracefs_bpf_ring **slot = ring_slot(event->attr.config);
	struct perf_output_handle handle;
	struct tracefs_bpf_ring *ring;

	event->hw.state = 0;
	if (*slot || buffer_in_use(event))
		return;
	ring = perf_aux_output_begin(&handle, event);
	if (!ring)
		return;
	if (ring->event != event || ring->key != event->attr.config) {
		perf_aux_output_end(&handle, 0);
		return;
	}
	if (!ring->started_once) {
		/* The head outlives an earlier AUX area of the same buffer. */
		ring->published = handle.head;
		local_set(&ring->head, handle.head);
		ring->started_once = true;
	}
	ring->handle = handle;
	ring_opened(ring);
	WRITE_ONCE(ring->wake_at, ring->trailer ? LONG_MAX : ring->published);
	/* An NMI may write as soon as it finds the ring. */
	barrier();
	WRITE_ONCE(*slot, ring);
}

void tracefs_bpf_ring_stop(struct perf_event *event, int flags)
{
	struct tracefs_bpf_ring *ring = ring_of(event);

	if (ring) {
		WRITE_ONCE(*ring_slot(ring->key), NULL);
		barrier();
		ring_end(ring);
	}
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

void *tracefs_bpf_ring_new(struct perf_event *event, void **pages, int nr_pages, bool overwrite)
{
	struct page **twice __free(kvfree) = kvcalloc(nr_pages, 2 * sizeof(*twice), GFP_KERNEL);
	struct tracefs_bpf_ring *ring __free(kfree) =
		kzalloc_node(sizeof(*ring), GFP_KERNEL, cpu_to_node(event->cpu));

	if (!twice || !ring)
		return NULL;
	for (int i = 0; i < nr_pages; i++)
		twice[i] = twice[nr_pages + i] = virt_to_page(pages[i]);
	ring->base = vmap(twice, 2 * nr_pages, VM_MAP, PAGE_KERNEL);
	if (!ring->base)
		return NULL;
	ring->key = event->attr.config;
	ring->mask = ((unsigned long)nr_pages << PAGE_SHIFT) - 1;
	ring->trailer = overwrite ? sizeof(u64) : 0;
	ring->event = event;
	ring->publish = IRQ_WORK_INIT_HARD(ring_publish_work);
	return_ptr(ring);
}

void tracefs_bpf_ring_free(void *data)
{
	struct tracefs_bpf_ring *ring = data;

	/* perf has stopped the event, but the stop may have interrupted a writer. */
	synchronize_rcu();
	/* Only now: that writer could have queued the work again. */
	irq_work_sync(&ring->publish);
	vunmap(ring->base);
	kfree(ring);
}
