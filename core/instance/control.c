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
	intervals_end(in);
	mount_lock(&in->host->lock);
	timer_set(&in->stop_timer, 0);
	drain_now(&in->drain);
	/* Another writer may have said "start" meanwhile. */
	in->store.ended = load_acquire(&in->maps.state->stopped) && !in->drain.awaits_rows;
	mount_unlock(&in->host->lock);
}

void instance_start(struct instance *in)
{
	mount_lock(&in->host->lock);
	if (in->stage != INSTANCE_REMOVED) {
		timer_set(&in->stop_timer, 0);
		in->store.ended = in->drain.stop_seen = false;
		store_release(&in->maps.state->stopped, false);
		intervals_schedule(in);
		drain_now(&in->drain);
	}
	mount_unlock(&in->host->lock);
}

/* What one "clear" is about. */
struct clearing {
	struct instance *in;
	probe_choice *chooses; /* NULL for everything */
	const void *context;
};

static bool is_cleared(const struct clearing *c, const struct probe *probe)
{
	return !c->chooses || c->chooses(probe, c->context);
}

/* Returns whether any of them has a map that is to be emptied. */
static bool maps_pause(const struct clearing *c, bool paused)
{
	struct probe *probe;
	bool any = false;

	DL_FOREACH(c->in->probes, probe) {
		bool has_span = !c->chooses && (probe->taken || probe->begun);

		probe->clearing = paused && is_cleared(c, probe) && (probe->table || has_span);
		any |= probe->clearing;
		probe_switch(probe);
	}
	return any;
}

static int maps_clear(const struct clearing *c)
{
	struct probe *probe;
	struct span *span;
	int ret = 0;

	DL_FOREACH(c->in->probes, probe)
		if (!ret && probe->table && is_cleared(c, probe))
			ret = table_clear(probe->table);
	DL_FOREACH(c->in->spans, span)
		if (!ret && !c->chooses && !span->is_of_calls)
			ret = span_clear(span);
	return ret;
}

static void all_forget(struct instance *in)
{
	struct probe *probe;

	drain_forget(&in->drain);
	DL_FOREACH(in->probes, probe)
		probe_counts_clear(in, probe);
	for (int cpu = 0; cpu < in->store.cpu_count; cpu++)
		memset(in->cpus[cpu].retired, 0, sizeof(in->cpus[cpu].retired));
	store_clear(&in->store);
}

static int chosen_forget(const struct clearing *c)
{
	struct probe *probe;
	int ret = 0;

	drain_now(&c->in->drain);
	DL_FOREACH(c->in->probes, probe) {
		if (ret || !is_cleared(c, probe))
			continue;
		probe_counts_clear(c->in, probe);
		ret = store_clear_feed(&c->in->store, &probe->feed);
	}
	return ret;
}

/* Hits during the pause are not counted, as if they had come before. */
int instance_clear(struct instance *in, probe_choice *chooses, const void *context)
{
	const struct clearing c = { in, chooses, context };
	bool has_maps;
	int ret;

	pthread_mutex_lock(&in->interval_lock);
	mount_lock(&in->host->lock);
	has_maps = maps_pause(&c, true);
	mount_unlock(&in->host->lock);
	if (has_maps)
		programs_wait();
	instance_count_missed(in);
	ret = maps_clear(&c);

	mount_lock(&in->host->lock);
	if (!chooses)
		all_forget(in);
	else if (!ret)
		ret = chosen_forget(&c);
	maps_pause(&c, false);
	mount_unlock(&in->host->lock);
	pthread_mutex_unlock(&in->interval_lock);
	trees_settle(in);
	return ret;
}

void instance_scope_changed(struct instance *in)
{
	mount_lock(&in->host->lock);
	in->scope_is_own = true;
	store_release(&in->maps.state->scope, in->scope.kind);
	mount_unlock(&in->host->lock);
	probes_follow_scope(in);
	mappings_renew(in);
}

static void cpu_set(struct instance *in, int cpu, bool online)
{
	struct target *target;
	struct probe *probe;

	if (online) {
		ring_provide(in, cpu);
		inlets_cpu_provide(in, cpu);
	} else {
		ring_withdraw(in, cpu);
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
		u64 incarnation = online[cpu] ? cpu_incarnation(cpu) : 0;

		if (in->online[cpu] && incarnation != in->cpus[cpu].incarnation)
			cpu_set(in, cpu, false);
		in->cpus[cpu].incarnation = incarnation;
		if (incarnation && !in->online[cpu]) {
			cpu_set(in, cpu, true);
		} else if (incarnation) {
			ring_provide(in, cpu);
			inlets_cpu_provide(in, cpu);
		}
	}
	free(online);
}
