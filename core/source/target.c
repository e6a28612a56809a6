// SPDX-License-Identifier: GPL-2.0-only
/* One definition: from its line into the kernel, and out again. */
#include <stdio.h>
#include <utlist.h>

#include "base/limits.h"
#include "instance/probe.h"

static int cpu_apply(const struct tracer *t, struct actions *a, int cpu, struct diag *d)
{
	if (a->one_cpu && cpu != NO_CPU && a->cpu != (u64)cpu)
		return diag_fail(d, EINVAL, a->cpu_column, "this is the ctl of CPU %d", cpu);
	if (a->one_cpu && a->cpu >= (u64)t->maps.cpu_count)
		return diag_fail(d, EINVAL, a->cpu_column, "this machine's CPUs end at %d",
				 t->maps.cpu_count - 1);
	if (cpu != NO_CPU) {
		a->one_cpu = true;
		a->cpu = cpu;
	}
	return 0;
}

static int part_fill(struct tracer *t, struct part *part, size_t start, int cpu, struct diag *d)
{
	struct text text = {};
	int ret = definition_parse(part->line, start, &part->arena, &part->def, d) ?:
			  cpu_apply(t, &part->def->actions, cpu, d);

	if (ret)
		return ret;
	definition_print(part->def, &text);
	part->text = text.failed ? NULL : arena_strdup(&part->arena, text_string(&text));
	text_free(&text);
	if (!part->text)
		return diag_no_memory(d);
	if (part->def->kind != 'b')
		ret = definition_resolve(part->def, t->attacher.kernel, &part->arena,
					 &part->resolution, d);
	if (!ret && (part->def->kind == 'b' || part->def->actions.run_object))
		ret = object_open(part->def, &t->maps, &part->arena, &part->object, d);
	if (!ret && part->def->kind == 'b')
		ret = object_resolve(part->object, t->attacher.kernel, &part->resolution, d);
	return ret;
}

int part_new(struct tracer *t, const char *line, size_t start, int cpu, struct part **out,
	     struct diag *d)
{
	struct part *part = calloc(1, sizeof(*part));
	int ret;

	if (!part)
		return diag_no_memory(d);
	part->line = arena_strdup(&part->arena, line);
	ret = part->line ? part_fill(t, part, start, cpu, d) : diag_no_memory(d);
	if (ret)
		part_free(part);
	else
		*out = part;
	return ret;
}

void part_free(struct part *part)
{
	if (!part)
		return;
	object_close(part->object);
	arena_free(&part->arena);
	free(part);
}

/* A b probe's plans become part of its object instead. */
static size_t own_plan_count(const struct part *part)
{
	return part->def->kind == 'b' ? 0 : part->resolution.plan_count;
}

static int units_make(struct tracer *t, const struct probe *probe, struct part *part,
		      struct diag *d)
{
	struct plan_maps maps = { .mount = &t->maps,
				  .state_fd = probe->shared.fd,
				  .table_fd = probe->table.fd,
				  .overflow_fd = probe->table.overflow_fd };
	size_t count = own_plan_count(part);
	int ret = part->object ? object_load(part->object, &part->resolution, &maps, d) : 0;

	part->units = arena_alloc(&part->arena, count * sizeof(*part->units));
	part->refusals = arena_alloc(&part->arena, count * sizeof(char *));
	if (!part->units || !part->refusals)
		return diag_no_memory(d);
	while (!ret && part->unit_count < count) {
		struct unit *unit = &part->units[part->unit_count];

		ret = unit_init(unit, part->resolution.plans[part->unit_count++], &maps, d);
		unit->run_fd = part->object ? object_run_fd(part->object) : -1;
	}
	return ret;
}

static struct unit *host_find(const struct probe *probe, const struct part *guest,
			      const struct plan *plan)
{
	struct part *part;

	LL_FOREACH(probe->parts, part)
		for (size_t i = 0; part != guest && i < part->unit_count; i++)
			if (unit_can_host(&part->units[i], plan))
				return &part->units[i];
	return NULL;
}

static int unit_arm(struct tracer *t, const struct probe *probe, struct part *part,
		    struct unit *unit, size_t number, struct diag *d)
{
	const struct unit *host = host_find(probe, part, unit->plan);
	char name[LIMIT_NAME + 1];

	if (host)
		return unit_attach_to(unit, host, &t->attacher, d);
	snprintf(name, sizeof(name), number ? "%.55s__%u" : "%s", probe->name, (u16)number + 1);
	return unit_attach(unit, &t->attacher, name, d);
}

/* As with the sites of a glob, it is enough that some of the units work. */
static int units_run(struct tracer *t, const struct probe *probe, struct part *part, bool attach,
		     struct diag *d)
{
	size_t working = 0, number = 0;
	struct diag first = {};

	for (const struct part *p = probe->parts; p && p != part; p = p->next)
		number += p->unit_count;
	for (size_t i = 0; i < part->unit_count; i++) {
		struct unit *unit = &part->units[i];
		int ret = load_acquire(t->attacher.cancelled) ?
				  diag_fail(d, EINTR, 0, "interrupted") :
			  attach ? unit_arm(t, probe, part, unit, number + i, d) :
				   unit_check(unit, &t->attacher, d);

		if (ret == -EINTR || ret == -ENOMEM || ret == -EMFILE || (ret == -EBUSY && !i))
			return ret;
		if (ret && !first.code)
			first = *d;
		if (ret)
			part->refusals[i] =
				arena_strndup(&part->arena, d->text, strcspn(d->text, "\n")) ?: "";
		if (ret || !attach)
			unit_detach(unit, &t->attacher);
		working += !ret;
	}
	if (working || !part->unit_count)
		return 0;
	*d = first;
	return diag_code(d);
}

/* Whether a record's site is sure to be the one that its layout names. */
static bool has_one_site(const struct part *part, const struct plan *plan)
{
	const struct site *site = &plan->sites[0];

	/* Sites join another's event, and a module can return at a new address. */
	return plan->site_count == 1 && !part->joins && !site->scope && !site->offset;
}

static bool needs_symbols(const struct part *part, const struct plan *plan)
{
	for (size_t i = 0; i < plan->layout.field_count; i++) {
		const struct field *f = &plan->layout.fields[i];

		if (f->shape == SHAPE_KSTACK || (f->type->flags & TYPE_KERNEL_SYMBOL))
			return true;
	}
	return plan->hook == HOOK_KPROBE && (plan->layout.has_caller || !has_one_site(part, plan));
}

static int layouts_register(struct tracer *t, struct probe *probe, struct part *part,
			    struct diag *d)
{
	struct layout *layout;
	int ret = 0;

	baton_take(&t->baton);
	for (size_t i = 0; !ret && (layout = part_layout(part, i)); i++)
		ret = layout->id ? 0 : store_layout_add(&t->store, &probe->feed, layout);
	baton_give(&t->baton);
	return ret ? diag_fail(
			     d, ENOSPC, 0,
			     "more record layouts than the limit of %d; remove probes, and \"clear\" their records",
			     ID_FIRST_NOTE - 1) :
		     0;
}

struct layout *part_layout(const struct part *part, size_t i)
{
	if (i < own_plan_count(part))
		return &part->resolution.plans[i]->layout;
	return part->object ? object_layout(part->object, i - own_plan_count(part)) : NULL;
}

int part_arm(struct tracer *t, struct probe *probe, struct part *part, struct diag *d)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < part->resolution.plan_count; i++) {
		const struct plan *plan = part->resolution.plans[i];

		probe->has_ustack |= plan->layout.has_user_addresses;
		ret = needs_symbols(part, plan) ? symbols_publish(t, d) : 0;
	}
	ret = ret						      ?:
		      mappings_update(t, probe->has_ustack, false, d) ?:
		      layouts_register(t, probe, part, d)	      ?:
		      units_make(t, probe, part, d)		      ?:
		      units_run(t, probe, part, true, d);
	return ret			      ?:
		       part->def->kind == 'b' ? object_attach(part->object, t->attacher.kernel, d) :
						0;
}

void part_disarm(struct tracer *t, struct part *part)
{
	for (size_t i = 0; i < part->unit_count; i++) {
		unit_detach(&part->units[i], &t->attacher);
		unit_free(&part->units[i]);
	}
	part->unit_count = 0;
	if (part->object)
		object_unload(part->object);
}

int part_rearm(struct tracer *t, struct probe *probe, struct part *part, struct diag *d)
{
	return units_run(t, probe, part, true, d);
}

int part_check(struct tracer *t, struct part *part, struct diag *d)
{
	struct probe trial = { .name = part->def->name };
	int ret = probe_maps_open(t, &trial, part, d)	 ?:
			  units_make(t, &trial, part, d) ?:
							   units_run(t, &trial, part, false, d);

	part_disarm(t, part);
	table_close(&trial.table);
	shared_close(&trial.shared);
	return ret;
}
