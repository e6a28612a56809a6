// SPDX-License-Identifier: GPL-2.0-only
/* What became of each probe's hits. */
#include <utlist.h>

#include "instance/internal.h"

static void sent_add(const struct share *share, u64 out[COUNTERS])
{
	out[COUNT_RECORDED] += share->sent;
	out[COUNT_LOST] += share->sent_lost;
}

void probe_counts_add(const struct instance *in, const struct probe *probe, int cpu,
		      u64 out[COUNTERS])
{
	assert_mount_locked();
	sent_add(&probe->feed.shares[store_index(&in->store, cpu)], out);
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

static void probe_count_missed(struct instance *in, struct probe *probe, const char *kprobe_misses)
{
	u64 counts[COUNTERS] = {}, sum = 0;
	struct target *target;

	if (probe->rearming)
		return;
	LL_FOREACH(probe->targets, target)
		sum += target_missed(target, kprobe_misses);
	probe->kernel_missed = max(probe->kernel_missed, sum);
	probe_counts_add(in, probe, NO_CPU, counts);
	if (counts[COUNT_MISSED] <= probe->missed_noted || probe->table)
		return;
	store_note(&in->store, NO_CPU, ID_MISSED, &probe->feed,
		   counts[COUNT_MISSED] - probe->missed_noted, now_ns(), NULL);
	probe->missed_noted = counts[COUNT_MISSED];
	drain_now(&in->drain);
}

void instance_count_missed(struct instance *in)
{
	struct text misses = {};
	struct probe *probe;

	event_misses_read(&in->events, &misses);
	mount_lock(&in->host->lock);
	/* What an object has sent through its own buffers is counted only when it is taken. */
	drain_now(&in->drain);
	DL_FOREACH(in->probes, probe)
		probe_count_missed(in, probe, text_string(&misses));
	mount_unlock(&in->host->lock);
	text_free(&misses);
}
