// SPDX-License-Identifier: GPL-2.0-only
/* A probe has a name and one or more definitions, which are its targets. */
#include "instance/internal.h"

struct probe *probe_named(const struct instance *in, const char *name)
{
	struct probe *probe;

	assert(mount_lock_is_held() || worker_is_current(in->control));
	DL_FOREACH(in->probes, probe)
		if (streq(probe->name, name))
			break;
	return probe;
}

bool probe_has_table(const struct probe *probe)
{
	assert_mount_locked();
	return probe->table;
}

bool probe_has_trees(const struct probe *probe)
{
	return probe->has_trees;
}

const char *probe_map_name(const struct probe *probe, size_t i)
{
	const struct resolution *r = probe->targets ? &probe->targets->resolution : NULL;

	assert_mount_locked();
	return r && i < r->map_count ? r->maps[i].name : NULL;
}

static void probe_release(struct feed *feed)
{
	struct probe *probe = container_of(feed, struct probe, feed);

	table_put(probe->table);
	shared_close(&probe->shared);
	arena_free(&probe->arena);
	for (int i = 0; i < BOOKMARKS; i++)
		bookmark_free(&probe->bookmarks[i]);
	free(probe);
}

static int maps_open(struct instance *in, struct probe *probe, const struct target *target,
		     struct diag *d)
{
	size_t size = sizeof(struct probe_state) + in->store.cpu_count * sizeof(struct counters);
	int ret = shared_open(&probe->shared, "tracefs_probe", size, d);
	struct table_format format;

	if (ret || !target->def->clauses.actions.aggregate)
		return ret;
	format = target_table_format(target);
	return table_new(&in->host->dicts, &format, &probe->table, d);
}

int probe_check(struct instance *in, struct target *target, struct diag *d)
{
	const char *name = target->def->name;
	struct probe trial = { .name = probe_named(in, name) ? NULL : name, .is_trial = true };
	int ret = maps_open(in, &trial, target, d) ?: spans_try(in, &trial, target, d);

	if (!ret) {
		ret = probe_target_arm(in, &trial, target, d);
		target_disarm(target, &in->attacher);
	}
	span_put(trial.begun);
	span_put(trial.taken);
	span_put(trial.calls);
	table_put(trial.table);
	shared_close(&trial.shared);
	return ret;
}

static int layout_register(struct instance *in, struct probe *probe, struct layout *layout,
			   struct diag *d)
{
	hold_mount();
	if (store_layout_add(&in->store, &probe->feed, layout))
		return diag_fail(d, ENOSPC, 0,
				 "more record layouts than the limit of %d; "
				 "remove probes, and \"clear\" their records",
				 ID_FIRST_NOTE - 1);
	if (layout->id != probe->feed.id)
		store_release(&in->store.layouts[probe->feed.id]->is_only_site, false);
	return 0;
}

/* The store gets copies, which last as long as the records do. */
static int layouts_register(struct instance *in, struct probe *probe, struct target *target,
			    struct diag *d)
{
	const struct attachment *first = target->resolution.attachments[0];
	struct layout *layout, *copy;

	for (size_t i = 0; (layout = target_layout(target, i)); i++) {
		if (layout->id)
			continue;
		copy = layout_copy(layout, &probe->arena);
		if (!copy)
			return diag_no_memory(d);
		copy->is_unnamed = target->def->is_unnamed;
		copy->is_only_site = !probe->feed.id && first->plan && first->site_count == 1;
		if (layout_register(in, probe, copy, d))
			return diag_code(d);
		layout->id = copy->id;
	}
	return 0;
}

static int interval_layouts_register(struct instance *in, struct probe *probe, struct diag *d)
{
	int count = interval_layouts_make(probe);

	for (int i = 0; i < count; i++)
		if (layout_register(in, probe, &probe->interval_layouts[i], d))
			return diag_code(d);
	return count < 0 ? diag_no_memory(d) : 0;
}

static int target_provide(struct instance *in, struct probe *probe, struct target *target,
			  struct diag *d)
{
	const struct plan *first = target->resolution.first_plan;

	if (target_needs_kernel_symbols(target) && host_symbols_load(in->host, d))
		return diag_code(d);
	/* Recipes show $container, and must also work in a container or with cgroups of version 1. */
	if (target->resolution.names_cgroups && cgroups_follow(in->host, d)) {
		if (d->code != ENOENT || target->resolution.compares_cgroup_names)
			return diag_code(d);
		store_release(&probe->lacks_cgroup_names, true);
	}
	/* User addresses come from $ustack or a type, which are the same at every site. */
	if (first && (first->layout.has_user_addresses || first->kept.layout.has_user_addresses))
		probe->needs_user_symbols = true;
	if (mappings_update(in, probe->needs_user_symbols, d) || stacks_prepare(in, target, d) ||
	    layouts_register(in, probe, target, d) || spans_prepare(in, probe, target, d))
		return diag_code(d);
	return 0;
}

/* Leaves the target disarmed if it fails. */
static int probe_arm(struct instance *in, struct probe *probe, struct target *target,
		     struct diag *d)
{
	if (!target_provide(in, probe, target, d) && !probe_target_arm(in, probe, target, d) &&
	    !inlets_open(in, probe, target, d))
		return 0;
	target_disarm(target, &in->attacher);
	return diag_code(d);
}

void probe_complete(struct instance *in, struct probe *probe, struct target *target)
{
	struct diag d;

	if (target->resolution.attachments[0]->is_retired ||
	    (!target_provide(in, probe, target, &d) && !probe_target_arm(in, probe, target, &d)))
		return;
	for_each_attachment(a, &target->resolution) {
		if (a->is_attached || a->refusal)
			continue;
		attachment_detach(a, &in->attacher);
		a->refusal = arena_strndup(&target->arena, d.text, strcspn(d.text, "\n")) ?: "";
	}
}

/* Hands a probe whose programs are detached to the store, which decides when it is freed. */
static void probe_retire(struct instance *in, struct probe *probe)
{
	bool overwrite = in->host->settings.overwrite;
	struct table *table = probe->table;

	if (probe->interval_ns)
		interval_end_last(in, probe);
	spans_leave(in, probe);
	mount_lock();
	drain_now(&in->drain);
	for (int cpu = 0; cpu < in->store.cpu_count; cpu++) {
		u64 lost = probe_state(probe)->cpus[cpu].of[COUNT_LOST];

		probe_counts_add(in, probe, cpu, in->cpus[cpu].retired);
		if (!overwrite)
			store_note_lost(&in->store, cpu, &probe->feed, lost, in->store.horizon_ns);
	}
	probe->feed.state = NULL;
	probe->feed.in_rings = overwrite && !probe->pending && !table;
	probe->table = NULL;
	shared_close(&probe->shared);
	store_collect(&in->store);
	mount_unlock();
	table_put(table);
	mappings_update(in, false, &(struct diag){});
}

int probe_extend(struct instance *in, struct probe *probe, struct target *target, struct diag *d)
{
	assert_control(in);
	if (probe_arm(in, probe, target, d))
		return diag_code(d);
	hold_mount();
	LL_APPEND(probe->targets, target);
	probe->armed = in->tracer->next_serial++;
	return 0;
}

int probe_add(struct instance *in, struct target *target, struct probe **out, struct diag *d)
{
	const struct actions *a = &target->def->clauses.actions;
	struct probe *probe = calloc(1, sizeof(*probe));
	int ret;

	if (!probe)
		return diag_no_memory(d);
	probe->name = arena_strdup(&probe->arena, target->def->name);
	probe->pending = true;
	probe->has_trees = target->def->source->traits & SOURCE_FOLLOWS_CALLS;
	probe->interval_ns = a->interval_ns;
	ret = probe->name ? maps_open(in, probe, target, d) : diag_no_memory(d);
	probe->feed = (struct feed){ .state = probe_state(probe),
				     .makes_records = actions_make_records(a),
				     .limit = actions_make_records(a) ? a->limit : 0,
				     .release = probe_release };
	if (!ret) {
		hold_mount();
		probe_switch(probe);
		ret = store_feed_add(&in->store, &probe->feed) ? diag_no_memory(d) : 0;
	}
	if (ret) {
		probe_release(&probe->feed);
		return ret;
	}

	/* The store knows the probe now, and decides when it is freed. */
	if ((probe->interval_ns && interval_layouts_register(in, probe, d)) ||
	    spans_join(in, probe, target, d) || probe_extend(in, probe, target, d)) {
		probe_retire(in, probe);
		return diag_code(d);
	}
	hold_mount();
	probe->serial = in->tracer->next_serial++;
	DL_APPEND(in->probes, probe);
	in->had_trees |= probe->has_trees;
	*out = probe;
	return 0;
}

void probe_retract(struct instance *in, struct probe *probe, struct target *target)
{
	/* The kernel takes a site out of an event only while that is not armed. */
	bool rearms = target->next && target->def->source->join;

	for_each_attachment(a, &target->resolution)
		rearms |= a->hosted;
	mount_lock();
	LL_DELETE(probe->targets, target);
	probe->targets->joins = false;
	probe->rearming = rearms;
	mount_unlock();
	if (target_disarm(target, &in->attacher))
		programs_wait();
	target_free(target);
	if (rearms)
		probe_rearm(in, probe, false);
}

void probe_remove(struct instance *in, struct probe *probe)
{
	struct target *targets = probe->targets, *target, *next;
	bool may_run = false;

	assert_control(in);
	store_release(&probe_state(probe)->off, true);
	mount_lock();
	DL_DELETE(in->probes, probe);
	probe->targets = NULL;
	mount_unlock();
	LL_FOREACH(targets, target)
		may_run |= target_disarm(target, &in->attacher);
	if (may_run)
		programs_wait();
	inlets_close(in, probe, NO_CPU);
	LL_FOREACH_SAFE(targets, target, next)
		target_free(target);
	probe_retire(in, probe);
}

struct target *successor_arm(struct instance *in, struct probe *probe, const struct target *t,
			     const char *path, struct diag *d)
{
	bool has_offsets = !t->def->target || t->def->offset || t->def->semaphore;
	const struct lease *lease;
	struct target *fresh;

	assert_control(in);
	if (target_new(&in->attacher, t->line, t->start, definition_cpu(t->def), path,
		       path ? probe->name : NULL, &fresh, d))
		return NULL;
	lease = &fresh->resolution.file.lease;
	for (const struct target *old = t; old; old = path ? old->former : NULL)
		layouts_inherit(&fresh->resolution, &old->resolution);
	if (lease->state == LEASE_HAS_WRITER)
		diag_set(d, EAGAIN, 0, "it is open for writing");
	else if (has_offsets && !same_contents(&lease->st, &t->resolution.file.lease.st))
		diag_set(d, ESTALE, 0,
			 "an offset means nothing in another file; define the probe again");
	else if (probe->table && !layout_same(target_layout(t, 0), target_layout(fresh, 0)))
		diag_set(d, EINVAL, 0, "its keys would have other types");
	else if (!probe_arm(in, probe, fresh, d))
		return fresh;
	target_free(fresh);
	return NULL;
}

bool refusal_is_passing(const struct diag *d)
{
	return d->code == EAGAIN || d->code == ENOMEM || d->code == EMFILE || d->code == ETIMEDOUT;
}

/* A file that has lost its probe has to be noticed when the scope maps it again. */
static void sightings_outdate(struct instance *in, const struct target *t)
{
	assert_mount_locked();
	if (holds_file(t))
		vec_for_each(s, &in->files.known)
			s->device = ~0ULL;
}

void former_drop(struct instance *in, struct target **link)
{
	struct target *former = *link;

	mount_lock();
	*link = former->former;
	former->former = NULL;
	sightings_outdate(in, former);
	mount_unlock();
	target_disarm(former, &in->attacher);
	target_free(former);
}

void target_wait_note(struct instance *in, struct target *t, const char *what, const char *why)
{
	hold_mount();
	snprintf(t->waits_for, sizeof(t->waits_for), "%s%s%.180s", what, *why ? ": " : "", why);
}

/* Closing the files lets a waiting writer go on. */
void target_wait(struct instance *in, struct target *t, const char *reason)
{
	if (reason)
		target_wait_note(in, t, reason, "");
	for_each_attachment(a, &t->resolution)
		attachment_detach(a, &in->attacher);
	hold_mount();
	sightings_outdate(in, t);
	resolution_files_close(&t->resolution);
}
