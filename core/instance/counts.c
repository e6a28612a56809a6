// SPDX-License-Identifier: GPL-2.0-only
/* Counts what became of each probe's hits. */
#include "instance/internal.h"

void probe_counts_add(const struct instance *in, const struct probe *probe, int cpu,
		      u64 out[COUNTERS])
{
	const struct share *share = &probe->feed.shares[store_index(&in->store, cpu)];

	assert_mount_locked();
	out[COUNT_RECORDED] += share->sent;
	out[COUNT_LOST] += share->sent_lost;
	if (cpu != NO_CPU) {
		for (int i = 0; i < COUNTERS; i++)
			out[i] += load_acquire(&probe->feed.state->cpus[cpu].of[i]) -
				  share->counts_cleared[i];
		return;
	}
	for (cpu = 0; cpu < in->store.cpu_count; cpu++)
		probe_counts_add(in, probe, cpu, out);
	out[COUNT_MISSED] += probe->kernel_missed - probe->missed_cleared;
}

void probe_counts_clear(const struct instance *in, struct probe *probe)
{
	struct probe_state *state = probe->shared.memory;

	for (int cpu = 0; cpu < in->store.cpu_count; cpu++) {
		struct share *share = &probe->feed.shares[cpu];

		memcpy(share->counts_cleared, state->cpus[cpu].of, sizeof(share->counts_cleared));
		memcpy(share->cleared.by, state->cpus[cpu].lost_by, sizeof(share->cleared.by));
		share->cleared.all = share->counts_cleared[COUNT_LOST];
		share->noted = share->cleared;
	}
	for (int i = 0; i <= in->store.cpu_count; i++)
		probe->feed.shares[i].sent = probe->feed.shares[i].sent_lost = 0;
	state->every = state->limit = 0;
	probe->missed_cleared = probe->kernel_missed;
	probe->missed_noted = 0;
}

static u64 probe_lost_by(const struct instance *in, const struct probe *probe, enum loss cause)
{
	u64 counts[COUNTERS] = {}, sum = 0;

	if (cause == LOSS_MISSED) {
		probe_counts_add(in, probe, NO_CPU, counts);
		return counts[COUNT_MISSED];
	}
	for (int cpu = 0; cpu < in->store.cpu_count; cpu++)
		sum += load_acquire(&probe->feed.state->cpus[cpu].lost_by[cause]) -
		       probe->feed.shares[cpu].cleared.by[cause];
	return sum;
}

void subject_losses_add(const struct subject *subject, u64 out[LOSSES])
{
	const struct span *span = subject->span;
	const struct instance *in = subject->instance;

	assert_mount_locked();
	if (subject->probe && subject->probe->targets)
		span = subject->probe->taken;
	for (const struct probe *probe = in->probes; probe; probe = probe->next) {
		bool is_own = probe == subject->probe;
		/* A table of a span's ends lacks the hits whose begins were lost. */
		bool begins = span && (probe->begun == span || probe->calls == span);
		bool ends = subject->span && probe->taken == span;

		for (int cause = LOSS_SPAN; cause <= LOSS_MISSED; cause++)
			if (is_own || (begins && cause != LOSS_TABLE) ||
			    (ends && cause >= LOSS_NESTING))
				out[cause] += probe_lost_by(in, probe, cause);
	}
}

u64 subject_record_bytes(const struct subject *s)
{
	const struct store *store = &s->instance->store;
	u64 bytes = 0;

	for (int i = 0; i <= store->cpu_count; i++)
		if (s->cpu == NO_CPU || s->cpu == i)
			bytes += store->histories[i].end - store->histories[i].start;
	return bytes;
}

u64 subject_row_count(const struct subject *s)
{
	u64 counts[SPAN_COUNTERS], sum = 0;

	for (struct probe *probe = s->instance->probes; probe; probe = probe->next)
		if (probe->table && !s->span && (!s->probe || s->probe == probe))
			sum += load_acquire(&table_state(probe->table)->keys.keys[0]);
	for (struct span *span = s->instance->spans; span; span = span->next) {
		span_count(span, counts);
		if (!s->probe && (!s->span || s->span == span))
			sum += counts[SPAN_OPEN];
	}
	return sum;
}

void instance_count_missed(struct instance *in)
{
	bool is_last = load_acquire(&in->maps.state->stopped);
	struct text misses __cleanup(text_free) = {};

	event_misses_read(&in->events, &misses);
	hold_mount();
	/* What an object has sent through its own buffers is counted only when it is taken. */
	drain_now(&in->drain);
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		u64 counts[COUNTERS] = {}, sum = 0;

		if (probe->rearming)
			continue;
		for (struct target *t = probe->targets; t; t = t->next)
			sum += target_missed(t, text_string(&misses));
		probe->kernel_missed = max(probe->kernel_missed, sum);
		probe_counts_add(in, probe, NO_CPU, counts);
		if (counts[COUNT_MISSED] <= probe->missed_noted)
			continue;
		store_note(&in->store, NO_CPU, ID_MISSED, &probe->feed,
			   counts[COUNT_MISSED] - probe->missed_noted, now_ns(), NULL);
		probe->missed_noted = counts[COUNT_MISSED];
		drain_now(&in->drain);
	}
	if (is_last)
		in->drain.awaits_misses = false;
}
