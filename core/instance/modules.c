// SPDX-License-Identifier: GPL-2.0-only
/* Resolves an instance's probes again when modules have come or gone. */
#include "instance/internal.h"
#include "source/renewal.h"

/* A plan that stands in until the module's types are known has clauses of its own. */
static bool is_untyped(const struct target *t)
{
	return t->resolution.first_plan->actions != &t->def->clauses.actions;
}

/* Gives an untyped target its first real plan, and its probe a table that has those keys. */
static void types_adopt(struct instance *in, struct probe *probe, struct renewal *n)
{
	struct resolution *old = &n->target->resolution;
	struct table *table = NULL, *empty = probe->table;
	struct table_format format;
	const struct target *t;

	if (!is_untyped(n->target) || n->failure.code || is_untyped(&n->fresh))
		return;
	LL_FOREACH(probe->targets, t)
		empty = is_untyped(t) ? empty : NULL;
	format = target_table_format(&n->fresh);
	if (empty)
		table_new(&in->host->dicts, &format, &table, &(struct diag){});
	arena_join(&n->target->arena, &n->fresh.arena);
	mount_lock(&in->host->lock);
	old->first_plan = n->fresh.resolution.first_plan;
	old->names_cgroups = n->fresh.resolution.names_cgroups;
	probe->table = table ?: probe->table;
	mount_unlock(&in->host->lock);
	table_put(table ? empty : NULL);
}

/* A probe's table and spans were made for the types that it had at first. */
static int fresh_check(struct instance *in, const struct probe *probe, const struct renewal *n,
		       struct attachment *a, struct diag *d)
{
	const struct target alone = { .def = n->target->def,
				      .resolution = { .attachments = &a, .attachment_count = 1 } };
	struct target_list others = {};
	int ret;

	if (probe->table && (!layout_same(probe->table->format.keys, &a->plan->layout) ||
			     probe->table->format.is_signed != a->plan->aggregated.field.is_signed))
		return diag_fail(d, EINVAL, 0,
				 "its keys or its value have other types than those of the table; "
				 "give them types, or define the probe again");
	if (!probe->begun && !probe->taken)
		return 0;
	ret = target_list_fill(&others, in) ? diag_no_memory(d) : spans_agree(&others, &alone, d);
	vec_free(&others);
	return ret ?: probe->taken ? span_admit(probe->taken, &alone, d) : 0;
}

/* Returns whether the target's attachments have changed. */
static bool target_renew(struct instance *in, struct probe *probe, struct target *t)
{
	struct renewal n;
	bool changes;
	struct diag d;

	if (!renewal_begin(&n, t, &in->attacher))
		return false;
	types_adopt(in, probe, &n);
	for_each_attachment(a, &n.fresh.resolution)
		if (!a->is_retired && fresh_check(in, probe, &n, a, &d))
			renewal_refuse(&n, a, &d);
	mount_lock(&in->host->lock);
	changes = probe->rearming = renewal_match(&n);
	mount_unlock(&in->host->lock);
	if (changes) {
		renewal_apply(&n);
		probe_complete(in, probe, t);
	}
	renewal_end(&n);
	if (!changes)
		return false;
	mount_lock(&in->host->lock);
	probe->rearming = false;
	probe->armed = in->tracer->next_serial++;
	mount_unlock(&in->host->lock);
	return true;
}

void modules_follow(struct instance *in)
{
	u64 version = host_modules_refresh(in->host);
	struct target *target;
	struct probe *probe;
	bool any = false;

	assert_control(in);
	if (version == in->modules_version)
		return;
	in->modules_version = version;
	DL_FOREACH(in->probes, probe)
		LL_FOREACH(probe->targets, target)
			any |= target_renew(in, probe, target);
	if (any)
		probes_order(in);
}
