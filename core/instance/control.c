// SPDX-License-Identifier: GPL-2.0-only
/* Changes to a whole instance: stop, start, clear, its scope and its CPUs. */
#include <utlist.h>

#include "instance/internal.h"
#include "kernel/system.h"

void instance_stop(struct instance *in)
{
	store_release(&in->maps.state->stopped, true);
	programs_wait();
	instance_count_missed(in);
	instance_lock(in);
	timer_set(&in->stop_timer, 0);
	drain_now(&in->drain);
	in->store.ended = true;
	instance_unlock(in);
}

void instance_start(struct instance *in)
{
	instance_lock(in);
	timer_set(&in->stop_timer, 0);
	in->store.ended = in->drain.stop_seen = false;
	store_release(&in->maps.state->stopped, false);
	instance_unlock(in);
}

void instance_clear(struct instance *in)
{
	struct probe *probe;

	instance_count_missed(in);
	DL_FOREACH(in->probes, probe)
		if (probe->table)
			table_clear(probe->table);
	instance_lock(in);
	drain_forget(&in->drain);
	DL_FOREACH(in->probes, probe)
		probe_counts_clear(in, probe);
	for (int cpu = 0; cpu < in->store.cpu_count; cpu++)
		memset(in->cpus[cpu].retired, 0, sizeof(in->cpus[cpu].retired));
	store_clear(&in->store);
	instance_unlock(in);
}

void instance_scope_changed(struct instance *in)
{
	instance_lock(in);
	in->scope_is_own = true;
	store_release(&in->maps.state->scope, in->scope.kind);
	instance_unlock(in);
	mappings_renew(in);
}

static void cpu_set(struct instance *in, int cpu, bool online)
{
	struct target *target;
	struct probe *probe;

	if (online)
		ring_provide(in, cpu);
	else
		ring_withdraw(in, cpu);
	instance_lock(in);
	in->online[cpu] = online;
	in->cpus[cpu].seen = true;
	instance_unlock(in);
	DL_FOREACH(in->probes, probe)
		LL_FOREACH(probe->targets, target)
			target_cpu_changed(target, &in->attacher, cpu);
	if (online)
		mappings_renew(in);

	instance_lock(in);
	drain_now(&in->drain);
	store_note(&in->store, cpu, ID_CPU, NULL, online, now_ns(), NULL);
	drain_now(&in->drain);
	instance_unlock(in);
}

void cpus_refresh(struct instance *in)
{
	int count = in->store.cpu_count;
	bool *online = calloc(count, 2 * sizeof(*online)), *went_offline = online + count;

	assert_control(in);
	if (!online)
		return;
	instance_lock(in);
	hotplug_read(in->host);
	for (int cpu = 0; cpu < count; cpu++) {
		went_offline[cpu] = in->cpus[cpu].offlinings != in->host->offlinings[cpu];
		in->cpus[cpu].offlinings = in->host->offlinings[cpu];
	}
	instance_unlock(in);
	if (cpus_online(online, count))
		memcpy(online, in->online, count * sizeof(*online));
	for (int cpu = 0; cpu < count; cpu++) {
		if (in->online[cpu] && (went_offline[cpu] || !online[cpu]))
			cpu_set(in, cpu, false);
		if (online[cpu] && !in->online[cpu])
			cpu_set(in, cpu, true);
		else if (online[cpu])
			ring_provide(in, cpu);
	}
	free(online);
}
