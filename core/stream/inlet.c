// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <utlist.h>

#include "stream/inlet.h"

struct perf_sample {
	struct perf_event_header header;
	u32 pid, tid;
	u64 time_ns;
	u32 size;
	u8 data[];
};

struct perf_loss {
	struct perf_event_header header;
	u64 id, count;
};

/* Makes the inlet's head from a sample. Returns false if the sample is lost instead. */
static bool head_make(struct inlet *inlet, const void *data, size_t size, u64 time_ns)
{
	inlet->head = (struct tracefs_record){ .time_ns = time_ns };
	record_comm_forget(&inlet->head);
	inlet->is_busy = true;
	inlet->has_head = buffer_record_make(inlet->buffer, data, size, &inlet->head);
	inlet->lost_waiting += !inlet->has_head;
	return inlet->has_head;
}

/* Returns an error so that libbpf stops after it has consumed this one sample. */
static int ring_sample_take(void *context, void *data, size_t size)
{
	struct inlet *inlet = context;

	inlet->taken += size + BPF_RINGBUF_HDR_SZ;
	head_make(inlet, data, size, now_ns());
	return -EAGAIN;
}

/* perf tells of a loss twice: at once by a counter, and before the next record that fits. */
static void perf_loss_count(struct inlet *inlet, u64 total)
{
	if (total <= inlet->lost_counted)
		return;
	inlet->lost_waiting += total - inlet->lost_counted;
	inlet->lost_counted = total;
}

static enum bpf_perf_event_ret perf_event_take(void *context, int cpu,
					       struct perf_event_header *header)
{
	const struct perf_sample *sample = (const void *)header;
	struct inlet *inlet = context;

	inlet->taken += header->size;
	if (header->type == PERF_RECORD_LOST) {
		inlet->lost_told += ((const struct perf_loss *)header)->count;
		perf_loss_count(inlet, inlet->lost_told);
	}
	if (header->type != PERF_RECORD_SAMPLE ||
	    !head_make(inlet, sample->data, sample->size, sample->time_ns))
		return LIBBPF_PERF_EVENT_CONT;
	if (inlet->history_cpu != NO_CPU) {
		inlet->head.pid = sample->pid;
		inlet->head.tid = sample->tid;
	}
	return LIBBPF_PERF_EVENT_DONE;
}

int inlet_open(struct inlet *inlet, struct diag *d)
{
	LIBBPF_OPTS(perf_buffer_raw_opts, options, .cpu_cnt = 1, .cpus = &inlet->cpu,
		    .map_keys = &inlet->cpu);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_LOST,
		.wakeup_events = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	if (charge_add(&inlet->charge, sizeof(*inlet), "the probe", d))
		return diag_code(d);
	if (!inlet->buffer->is_perf) {
		inlet->fd = inlet->buffer->fd;
		inlet->size = inlet->buffer->ring_size;
		inlet->ring = ring_buffer__new(inlet->fd, ring_sample_take, inlet, NULL);
		return inlet->ring ? 0 :
				     diag_errno(d, errno, "cannot read %s", inlet->buffer->name);
	}
	if (charge_add(&inlet->charge, inlet->size + getpagesize(), "a perf buffer", d))
		return diag_code(d);
	inlet->perf = perf_buffer__new_raw(inlet->buffer->fd, inlet->size / getpagesize(), &attr,
					   perf_event_take, inlet, &options);
	if (!inlet->perf)
		return diag_errno(d, errno, "cannot make a perf buffer for %s on CPU %d",
				  inlet->buffer->name, inlet->cpu);
	inlet->fd = perf_buffer__buffer_fd(inlet->perf, 0);
	return 0;
}

void inlet_close(struct inlet *inlet)
{
	ring_buffer__free(inlet->ring);
	perf_buffer__free(inlet->perf);
	charge_release(&inlet->charge);
	free(inlet);
}

/* Reads ahead to a head. A pass takes one bufferful at most, so a flood cannot hold the loop. */
static bool head_find(struct inlet *inlet)
{
	while (!inlet->has_head && inlet->taken < inlet->size) {
		size_t before = inlet->taken;

		if (inlet->perf)
			perf_buffer__consume(inlet->perf);
		else
			ring_buffer__consume(inlet->ring);
		if (inlet->taken == before)
			break;
	}
	return inlet->has_head;
}

static void losses_note(struct inlet *inlet, struct store *s, u64 time_ns)
{
	u64 count = inlet->is_on ? inlet->lost_waiting : 0;

	inlet->lost_waiting = 0;
	inlet->feed->shares[store_index(s, inlet->history_cpu)].sent_lost += count;
	if (count)
		store_note(s, inlet->history_cpu, ID_LOST_RING, inlet->feed, count, time_ns, NULL);
}

void inlets_take(struct inlet *list, struct store *s, u64 until_ns)
{
	for (;;) {
		struct inlet *inlet, *first = NULL;

		LL_FOREACH(list, inlet)
			if (head_find(inlet) &&
			    (!first || inlet->head.time_ns < first->head.time_ns))
				first = inlet;
		if (!first || first->head.time_ns > until_ns)
			return;
		losses_note(first, s, first->head.time_ns);
		/* A user's program counts nothing, so its records are counted here. */
		if (first->is_on)
			store_accept_own(s, first->history_cpu, &first->head)->sent++;
		first->has_head = false;
	}
}

unsigned int inlets_settle(struct inlet *list, struct store *s, u64 until_ns, bool is_stopped)
{
	unsigned int needs = 0;
	struct inlet *inlet;

	inlets_take(list, s, until_ns);
	LL_FOREACH(list, inlet) {
		bool was_busy = inlet->is_busy, is_behind = inlet->taken >= inlet->size;
		u64 now = now_ns(), counts[2]; /* perf's value, and its losses */

		inlet->taken = 0;
		inlet->is_busy = is_behind || inlet->has_head;
		/*
		 * Reading perf's counter interrupts its CPU, so only a buffer that may have been
		 * full is asked. If a record is waiting, the losses may have come after it, so they
		 * are counted later.
		 */
		if (inlet->perf && was_busy && !inlet->is_busy &&
		    read(inlet->fd, counts, sizeof(counts)) == sizeof(counts) && !head_find(inlet))
			perf_loss_count(inlet, counts[1]);
		if (!inlet->has_head)
			losses_note(inlet, s, min(until_ns, now));
		inlet->is_on = !is_stopped && !load_acquire(&inlet->feed->state->off);
		needs |= (inlet->ring ? INLET_POLLED : 0) | (was_busy ? INLET_BUSY : 0) |
			 (is_behind ? INLET_BEHIND : 0);
	}
	return needs;
}
