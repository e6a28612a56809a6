// SPDX-License-Identifier: GPL-2.0-only
/* Keeps an instance's rings, inlets and events in step with the CPUs that are online. */
#include "instance/internal.h"

/* If a CPU gets no ring, its hits count as lost, and the next refresh tries again. */
static void buffers_provide(struct instance *in, int cpu)
{
	struct diag ignored;

	if (in->transport.ops)
		rings_provide(in, cpu, 1, &(bool){ true }, &ignored);
	inlets_cpu_provide(in, cpu);
}

static void cpu_set(struct instance *in, int cpu, bool online)
{
	struct target *target;
	struct probe *probe;

	if (online) {
		buffers_provide(in, cpu);
	} else {
		if (in->transport.ops && !in->transport.ops->outlives_cpu)
			ring_close(in, cpu);
		inlets_close(in, NULL, cpu);
	}
	mount_lock(&in->host->lock);
	in->online[cpu] = online;
	in->cpus[cpu].seen = true;
	mount_unlock(&in->host->lock);
	DL_FOREACH(in->probes, probe)
		LL_FOREACH(probe->targets, target)
			target_cpu_changed(target, &in->attacher, cpu);
	if (online)
		mappings_renew(in);

	mount_lock(&in->host->lock);
	drain_now(&in->drain);
	store_note(&in->store, cpu, ID_CPU, NULL, online, now_ns(), NULL);
	drain_now(&in->drain);
	mount_unlock(&in->host->lock);
}

void cpus_refresh(struct instance *in)
{
	int count = in->store.cpu_count;
	bool *online = calloc(count, sizeof(*online));

	assert_control(in);
	if (!online || cpus_online(online, count)) {
		free(online);
		return;
	}
	for (int cpu = 0; cpu < count; cpu++) {
		u64 generation = online[cpu] ? cpu_generation(cpu) : 0;

		/* A CPU with another generation has been offline, even if it is back. */
		if (in->online[cpu] && generation != in->cpus[cpu].generation)
			cpu_set(in, cpu, false);
		in->cpus[cpu].generation = generation;
		if (generation && !in->online[cpu])
			cpu_set(in, cpu, true);
		else if (generation)
			buffers_provide(in, cpu);
	}
	free(online);
}
