// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "base/escape.h"
#include "instance/probe.h"
#include "kernel/system.h"

struct probe *probe_find(const struct tracer *t, const char *name)
{
	struct probe *probe;

	DL_FOREACH(t->probes, probe)
		if (streq(probe->name, name))
			break;
	return probe;
}

static struct probe_state *state_of(const struct probe *probe)
{
	return probe->shared.memory;
}

void probe_switch(struct probe *probe)
{
	store_release(&state_of(probe)->off, probe->pending || probe->disabled);
}

static void targets_free(struct target *targets)
{
	struct target *target, *next;

	LL_FOREACH_SAFE(targets, target, next)
		target_free(target);
}

static void probe_release(struct feed *feed)
{
	struct probe *probe = container_of(feed, struct probe, feed);

	table_put(probe->table);
	shared_close(&probe->shared);
	targets_free(probe->targets);
	arena_free(&probe->arena);
	for (int i = 0; i < BOOKMARKS; i++)
		bookmark_free(&probe->bookmarks[i]);
	free(probe->cleared);
	free(probe);
}

static int maps_open(struct tracer *t, struct probe *probe, const struct target *target,
		     struct diag *d)
{
	size_t size = sizeof(struct probe_state) + t->host.cpu_count * sizeof(struct counters);
	int ret = shared_open(&probe->shared, "tracefs_probe", size, d);
	struct table_format format;

	if (ret || !target->def->clauses.actions.aggregate)
		return ret;
	format = target_table_format(target);
	return table_new(&format, &probe->table, d);
}

static struct arming arming_of(struct tracer *t, const struct probe *probe)
{
	struct arming arming = { &t->attacher,
				 { &t->maps, probe->shared.fd, -1, -1 },
				 .name = probe->name };

	if (probe->table) {
		arming.maps.table_fd = probe->table->fd;
		arming.maps.overflow_fd = probe->table->overflow_fd;
	}
	return arming;
}

int probe_check(struct tracer *t, struct target *target, struct diag *d)
{
	const char *name = target->def->name;
	struct probe trial = { .name = probe_find(t, name) ? NULL : name };
	int ret = maps_open(t, &trial, target, d);
	struct arming arming = arming_of(t, &trial);

	if (!ret)
		ret = target_check(target, &arming, d);
	table_put(trial.table);
	shared_close(&trial.shared);
	return ret;
}

/* The store gets copies, which last as long as the records do. */
static int layouts_register(struct tracer *t, struct probe *probe, struct target *target,
			    struct diag *d)
{
	struct layout *layout;

	for (size_t i = 0; (layout = target_layout(target, i)); i++) {
		struct layout *copy = layout_copy(layout, &probe->arena);
		int ret;

		if (!copy)
			return diag_no_memory(d);
		baton_take(&t->baton);
		ret = store_layout_add(&t->store, &probe->feed, copy);
		baton_give(&t->baton);
		if (ret)
			return diag_fail(d, ENOSPC, 0,
					 "more record layouts than the limit of %d; "
					 "remove probes, and \"clear\" their records",
					 ID_FIRST_NOTE - 1);
		layout->id = copy->id;
	}
	return 0;
}

static int probe_arm(struct tracer *t, struct probe *probe, struct target *target, struct diag *d)
{
	struct arming arming = arming_of(t, probe);
	int ret = target_needs_kernel_symbols(target) ? symbols_publish(t, d) : 0;

	if (ret)
		return ret;
	probe->needs_user_symbols |= target_needs_user_symbols(target);
	ret = mappings_update(t, probe->needs_user_symbols, false, d);
	if (ret)
		return ret;
	ret = layouts_register(t, probe, target, d);
	if (ret)
		return ret;
	return target_arm(target, probe->targets, &arming, d);
}

/* A probe that the store knows, with its maps and no target. */
static int probe_new(struct tracer *t, const struct target *target, struct probe **out,
		     struct diag *d)
{
	const struct actions *a = &target->def->clauses.actions;
	struct probe *probe = calloc(1, sizeof(*probe));
	int ret;

	if (!probe)
		return diag_no_memory(d);
	probe->name = arena_strdup(&probe->arena, target->def->name);
	probe->pending = true;
	probe->cleared = calloc(t->host.cpu_count, sizeof(*probe->cleared));
	ret = probe->cleared && probe->name ? maps_open(t, probe, target, d) : diag_no_memory(d);
	probe->feed = (struct feed){ .state = state_of(probe),
				     .limit = a->aggregate ? 0 : a->limit,
				     .release = probe_release };
	if (!ret) {
		probe_switch(probe);
		baton_take(&t->baton);
		ret = store_feed_add(&t->store, &probe->feed) ? diag_no_memory(d) : 0;
		baton_give(&t->baton);
	}
	if (ret)
		probe_release(&probe->feed);
	else
		*out = probe;
	return ret;
}

/* Its programs are detached. From here on the store decides when it goes. */
static void probe_retire(struct tracer *t, struct probe *probe)
{
	struct diag ignored;

	baton_take(&t->baton);
	drain_now(&t->drain);
	for (int cpu = 0; cpu < t->host.cpu_count; cpu++) {
		probe_counts_add(t, probe, cpu, t->cpus[cpu].retired);
		store_note_lost(&t->store, cpu, &probe->feed,
				t->settings.overwrite ? 0 :
							state_of(probe)->cpus[cpu].of[COUNT_LOST],
				t->store.horizon_ns);
	}
	probe->feed.state = NULL;
	probe->feed.in_rings = t->settings.overwrite && !probe->pending && !probe->table;
	shared_close(&probe->shared);
	store_collect(&t->store);
	baton_give(&t->baton);
	mappings_update(t, false, false, &ignored);
}

int probe_extend(struct tracer *t, struct probe *probe, struct target *target, struct diag *d)
{
	int ret = probe_arm(t, probe, target, d);

	if (ret) {
		target_disarm(target, &t->attacher);
		target_free(target);
		return ret;
	}
	baton_take(&t->baton);
	LL_APPEND(probe->targets, target);
	baton_give(&t->baton);
	return 0;
}

int probe_add(struct tracer *t, struct target *target, struct probe **out, struct diag *d)
{
	struct probe *probe = NULL;
	int ret = probe_new(t, target, &probe, d);

	if (ret) {
		target_free(target);
		return ret;
	}
	ret = probe_extend(t, probe, target, d);
	if (ret) {
		probe_retire(t, probe);
		return ret;
	}
	baton_take(&t->baton);
	probe->serial = ++t->next_probe_serial;
	DL_APPEND(t->probes, probe);
	baton_give(&t->baton);
	*out = probe;
	return 0;
}

void probe_retract(struct tracer *t, struct probe *probe)
{
	struct target *last = probe->targets, *target;
	struct arming arming = arming_of(t, probe);
	bool hosted;
	struct diag ignored;

	while (last->next)
		last = last->next;
	hosted = target_is_hosted(last);
	/* The kernel takes a site out of an event only while that is not armed. */
	baton_take(&t->baton);
	LL_DELETE(probe->targets, last);
	probe->rearming = hosted;
	baton_give(&t->baton);
	target_disarm(last, &t->attacher);
	target_free(last);
	if (!hosted)
		return;
	LL_FOREACH(probe->targets, target)
		target_disarm(target, &t->attacher);
	LL_FOREACH(probe->targets, target)
		target_arm(target, probe->targets, &arming, &ignored);
	baton_take(&t->baton);
	probe->rearming = false;
	baton_give(&t->baton);
}

void probe_remove(struct tracer *t, struct probe *probe)
{
	struct target *target;
	bool may_run = false;

	store_release(&state_of(probe)->off, true);
	baton_take(&t->baton);
	DL_DELETE(t->probes, probe);
	baton_give(&t->baton);
	LL_FOREACH(probe->targets, target)
		may_run |= target_disarm(target, &t->attacher);
	if (may_run)
		programs_wait();
	targets_free(probe->targets);
	probe->targets = NULL;
	probe_retire(t, probe);
}

void probe_cpu_changed(struct tracer *t, struct probe *probe, int cpu)
{
	struct target *target;

	LL_FOREACH(probe->targets, target)
		target_cpu_changed(target, &t->attacher, cpu);
}

void probe_counts_add(const struct tracer *t, const struct probe *probe, int cpu, u64 out[COUNTERS])
{
	if (cpu != NO_CPU) {
		for (int i = 0; i < COUNTERS; i++)
			out[i] += load_acquire(&state_of(probe)->cpus[cpu].of[i]) -
				  probe->cleared[cpu][i];
		return;
	}
	for (cpu = 0; cpu < t->host.cpu_count; cpu++)
		probe_counts_add(t, probe, cpu, out);
	out[COUNT_MISSED] += probe->kernel_missed - probe->missed_cleared;
}

void probe_counts_clear(const struct tracer *t, struct probe *probe)
{
	struct probe_state *state = state_of(probe);

	for (int cpu = 0; cpu < t->host.cpu_count; cpu++) {
		memcpy(probe->cleared[cpu], state->cpus[cpu].of, sizeof(probe->cleared[cpu]));
		probe->feed.shares[cpu].lost_noted = probe->cleared[cpu][COUNT_LOST];
	}
	state->every = state->limit = 0;
	probe->missed_cleared = probe->kernel_missed;
	probe->missed_noted = 0;
}

void probe_count_missed(struct tracer *t, struct probe *probe, const char *kprobe_misses)
{
	u64 counts[COUNTERS] = {}, sum = 0;
	struct target *target;

	if (probe->rearming)
		return;
	LL_FOREACH(probe->targets, target)
		sum += target_missed(target, kprobe_misses);
	probe->kernel_missed = max(probe->kernel_missed, sum);
	probe_counts_add(t, probe, NO_CPU, counts);
	if (counts[COUNT_MISSED] <= probe->missed_noted || probe->table)
		return;
	store_note(&t->store, NO_CPU, ID_MISSED, &probe->feed,
		   counts[COUNT_MISSED] - probe->missed_noted, now_ns(), NULL);
	probe->missed_noted = counts[COUNT_MISSED];
	drain_now(&t->drain);
}

void probe_sites_print(const struct probe *probe, struct text *out)
{
	for (const struct target *t = probe->targets; t && !probe->rearming; t = t->next)
		target_sites_print(t, out);
}

void probe_format_print(const struct probe *probe, struct text *out)
{
	for (const struct target *t = probe->targets; t && !probe->rearming; t = t->next)
		target_format_print(t, out);
}
