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
				  probe->cleared[cpu][i];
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
		memcpy(probe->cleared[cpu], state->cpus[cpu].of, sizeof(probe->cleared[cpu]));
		probe->feed.shares[cpu].lost_noted = probe->cleared[cpu][COUNT_LOST];
	}
	for (int i = 0; i <= in->store.cpu_count; i++)
		probe->feed.shares[i].sent = probe->feed.shares[i].sent_lost = 0;
	state->every = state->limit = 0;
	probe->missed_cleared = probe->kernel_missed;
	probe->missed_noted = 0;
}

void instance_count_missed(struct instance *in)
{
	struct text misses = {};
	struct target *target;
	struct probe *probe;

	event_misses_read(&in->events, &misses);
	mount_lock(&in->host->lock);
	/* What an object has sent through its own buffers is counted only when it is taken. */
	drain_now(&in->drain);
	DL_FOREACH(in->probes, probe) {
		u64 counts[COUNTERS] = {}, sum = 0;

		if (probe->rearming)
			continue;
		LL_FOREACH(probe->targets, target)
			sum += target_missed(target, text_string(&misses));
		probe->kernel_missed = max(probe->kernel_missed, sum);
		probe_counts_add(in, probe, NO_CPU, counts);
		if (counts[COUNT_MISSED] <= probe->missed_noted || probe->table)
			continue;
		store_note(&in->store, NO_CPU, ID_MISSED, &probe->feed,
			   counts[COUNT_MISSED] - probe->missed_noted, now_ns(), NULL);
		probe->missed_noted = counts[COUNT_MISSED];
		drain_now(&in->drain);
	}
	mount_unlock(&in->host->lock);
	text_free(&misses);
}
