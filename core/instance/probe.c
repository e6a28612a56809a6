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

static void parts_free(struct part *parts)
{
	struct part *part, *next;

	LL_FOREACH_SAFE(parts, part, next)
		part_free(part);
}

static void probe_release(struct feed *feed)
{
	struct probe *probe = container_of(feed, struct probe, feed);

	table_close(&probe->table);
	shared_close(&probe->shared);
	parts_free(probe->parts);
	parts_free(probe->discarded);
	for (int i = 0; i < BOOKMARKS; i++)
		bookmark_free(&probe->bookmarks[i]);
	free(probe->cleared);
	free(probe);
}

int probe_maps_open(struct tracer *t, struct probe *probe, const struct part *part, struct diag *d)
{
	int ret = shared_open(
		&probe->shared, "tracefs_probe",
		sizeof(struct probe_state) + t->maps.cpu_count * sizeof(struct counters), d);

	if (!ret && part->def->actions.aggregate)
		ret = table_open(&probe->table, part->resolution.plans[0], d);
	return ret;
}

/* A probe that the store knows, with its maps and no part. */
static int probe_new(struct tracer *t, const struct part *part, struct probe **out, struct diag *d)
{
	const struct actions *a = &part->def->actions;
	struct probe *probe = calloc(1, sizeof(*probe));
	int ret;

	if (!probe)
		return diag_no_memory(d);
	probe->name = part->def->name;
	probe->pending = true;
	probe->cleared = calloc(t->maps.cpu_count, sizeof(*probe->cleared));
	ret = probe->cleared ? probe_maps_open(t, probe, part, d) : diag_no_memory(d);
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
	for (int cpu = 0; cpu < t->maps.cpu_count; cpu++) {
		probe_counts_add(t, probe, cpu, t->cpus[cpu].retired);
		store_note_lost(&t->store, cpu, &probe->feed,
				t->settings.overwrite ? 0 :
							state_of(probe)->cpus[cpu].of[COUNT_LOST],
				t->store.horizon_ns);
	}
	probe->feed.state = NULL;
	probe->feed.in_rings = t->settings.overwrite && !probe->pending && !probe->table.plan;
	shared_close(&probe->shared);
	store_collect(&t->store);
	baton_give(&t->baton);
	mappings_update(t, false, false, &ignored);
}

int probe_extend(struct tracer *t, struct probe *probe, struct part *part, struct diag *d)
{
	int ret = part_arm(t, probe, part, d);

	if (ret) {
		part_disarm(t, part);
		LL_PREPEND(probe->discarded, part);
		return ret;
	}
	baton_take(&t->baton);
	LL_APPEND(probe->parts, part);
	baton_give(&t->baton);
	return 0;
}

int probe_add(struct tracer *t, struct part *part, struct probe **out, struct diag *d)
{
	struct probe *probe = NULL;
	int ret = probe_new(t, part, &probe, d);

	if (ret) {
		part_free(part);
		return ret;
	}
	ret = probe_extend(t, probe, part, d);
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
	struct part *last = probe->parts, *part;
	bool hosted = false;
	struct diag ignored;

	while (last->next)
		last = last->next;
	for (size_t i = 0; i < last->unit_count; i++)
		hosted |= last->units[i].hosted;
	/* The kernel takes a site out of an event only while that is not armed. */
	baton_take(&t->baton);
	LL_DELETE(probe->parts, last);
	probe->rearming = hosted;
	baton_give(&t->baton);
	part_disarm(t, last);
	LL_PREPEND(probe->discarded, last);
	if (!hosted)
		return;
	LL_FOREACH(probe->parts, part)
		for (size_t i = 0; i < part->unit_count; i++)
			unit_detach(&part->units[i], &t->attacher);
	LL_FOREACH(probe->parts, part)
		part_rearm(t, probe, part, &ignored);
	baton_take(&t->baton);
	probe->rearming = false;
	baton_give(&t->baton);
}

void probe_remove(struct tracer *t, struct probe *probe)
{
	struct part *part;

	store_release(&state_of(probe)->off, true);
	baton_take(&t->baton);
	DL_DELETE(t->probes, probe);
	baton_give(&t->baton);
	LL_FOREACH(probe->parts, part)
		part_disarm(t, part);
	/* Detaching waits for running programs, except from a trampoline. */
	if (probe->parts->def->kind == 'f' || probe->parts->def->kind == 'b')
		programs_wait();
	probe_retire(t, probe);
}

void probe_cpu_changed(struct tracer *t, struct probe *probe, int cpu)
{
	struct part *part;

	LL_FOREACH(probe->parts, part)
		for (size_t i = 0; i < part->unit_count; i++)
			unit_cpu_changed(&part->units[i], &t->attacher, cpu);
}

void probe_counts_add(const struct tracer *t, const struct probe *probe, int cpu, u64 out[COUNTERS])
{
	if (cpu != NO_CPU) {
		for (int i = 0; i < COUNTERS; i++)
			out[i] += load_acquire(&state_of(probe)->cpus[cpu].of[i]) -
				  probe->cleared[cpu][i];
		return;
	}
	for (cpu = 0; cpu < t->maps.cpu_count; cpu++)
		probe_counts_add(t, probe, cpu, out);
	out[COUNT_MISSED] += probe->kernel_missed - probe->missed_cleared;
}

void probe_counts_clear(const struct tracer *t, struct probe *probe)
{
	struct probe_state *state = state_of(probe);

	for (int cpu = 0; cpu < t->maps.cpu_count; cpu++) {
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
	struct part *part;

	if (probe->rearming)
		return;
	LL_FOREACH(probe->parts, part) {
		for (size_t i = 0; i < part->unit_count; i++)
			sum += unit_missed(&part->units[i], kprobe_misses);
		sum += part->def->kind == 'b' ? object_missed(part->object) : 0;
	}
	probe->kernel_missed = max(probe->kernel_missed, sum);
	probe_counts_add(t, probe, NO_CPU, counts);
	if (counts[COUNT_MISSED] <= probe->missed_noted || probe->table.plan)
		return;
	store_note(&t->store, NO_CPU, ID_MISSED, &probe->feed,
		   counts[COUNT_MISSED] - probe->missed_noted, now_ns(), NULL);
	probe->missed_noted = counts[COUNT_MISSED];
	drain_now(&t->drain);
}

static void unit_refusal_print(const struct plan *plan, const char *refusal, struct text *out)
{
	for (size_t i = 0; i < plan->site_count; i++) {
		text_puts(out, "skipped ");
		site_print(&plan->sites[i], plan->hook, out);
		text_putc(out, ' ');
		escape_message(out, refusal, strlen(refusal));
		text_putc(out, '\n');
	}
}

void probe_sites_print(const struct probe *probe, struct text *out)
{
	for (const struct part *part = probe->parts; part && !probe->rearming; part = part->next) {
		for (size_t i = 0; i < part->unit_count; i++) {
			if (part->refusals[i])
				unit_refusal_print(part->units[i].plan, part->refusals[i], out);
			else
				unit_sites_print(&part->units[i], out);
		}
		if (part->def->kind == 'b')
			object_sites_print(part->object, out);
		for (size_t i = 0; i < part->resolution.remark_count; i++)
			text_printf(out, "%s\n", part->resolution.remarks[i]);
	}
}

void probe_format_print(const struct probe *probe, struct text *out)
{
	const struct layout *layout;
	struct part *part;

	LL_FOREACH(probe->parts, part) {
		for (size_t i = 0; (layout = part_layout(part, i)); i++) {
			/* Sites that were added to another's event use its layout. */
			if (i < part->unit_count && part->units[i].hosted)
				continue;
			text_puts(out, out->length ? "\n" : "");
			layout_print(layout, out);
		}
	}
}
