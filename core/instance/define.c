// SPDX-License-Identifier: GPL-2.0-only
/* The commands that add probes, or only check them. */
#include "instance/batch.h"

static bool clauses_alike(const struct definition *a, const struct definition *b,
			  void (*print)(const struct clauses *clauses, struct text *out))
{
	struct text left __cleanup(text_free) = {}, right __cleanup(text_free) = {};

	print(&a->clauses, &left);
	print(&b->clauses, &right);
	return streq(text_string(&left), text_string(&right));
}

/* Fields are alike if they read the same or, as the kernel allows, have equal names and types. */
static bool fields_alike(const struct target *a, const struct target *b)
{
	const struct layout *x = target_layout(a, 0), *y = target_layout(b, 0);

	if (a->def->clauses.actions.aggregate && !layout_same(x, y))
		return false;
	return clauses_alike(a->def, b->def, fields_print) || layouts_alike(x, y);
}

/* Returns whether two definitions differ in nothing but their targets. */
static bool can_join(const struct target *old, const struct target *target)
{
	struct text left __cleanup(text_free) = {}, right __cleanup(text_free) = {};
	const struct definition *a = old->def, *b = target->def;

	if (a->source != b->source || (a->source->traits & SOURCE_ONE_TARGET))
		return false;
	a->source->print(a, &left);
	b->source->print(b, &right);
	return a->is_return == b->is_return && streq(a->group ?: "", b->group ?: "") &&
	       !streq(text_string(&left), text_string(&right)) &&
	       clauses_alike(a, b, filter_and_actions_print) && fields_alike(old, target);
}

/* Refuses a name that is taken, unless the target can join that probe. Returns 1 for a repeat. */
static int probe_name_check(struct batch *b, struct target *target)
{
	const struct definition *def = target->def;
	size_t probe_count = 0;

	vec_for_each(old, &b->definitions)
		if (streq((*old)->text, target->text))
			return 1;
	vec_for_each(old, &b->definitions) {
		const struct site *shared;

		probe_count += !(*old)->joins;
		if (!streq((*old)->def->name, def->name))
			continue;
		target->joins = true;
		if (!can_join(*old, target))
			return diag_fail(b->d, EEXIST, def->name_column,
					 "the name \"%s\" is taken, by \"%.200s\"; "
					 "remove that with -:%s, or pick another name",
					 def->name, (*old)->text, def->name);
		if (target_repeats(target, *old))
			return 1;
		shared = target_site_shared(*old, target);
		if (shared)
			return target_fail(def, b->d, EEXIST, "%s is already on %s", def->name,
					   shared->name);
	}
	if (!target->joins && probe_count >= LIMIT_PROBES)
		return diag_fail(b->d, E2BIG, 0, "more probes than the limit of %d", LIMIT_PROBES);
	return 0;
}

/* Makes c->target from the line. Returns 1 if that definition is there already. */
static int target_read(struct batch *b, struct scan *s, struct command *c)
{
	struct instance *in = b->instance;

	if (scan_check_characters(s))
		return diag_code(b->d);
	/* An idle instance has neither rings nor the maps of a scope, and programs need both. */
	if (!b->ready_to_define) {
		host_prepare_probes(in->host);
		if (rings_open(in, b->d) || scope_maps_open(&in->scope.maps, b->d))
			return diag_code(b->d);
		b->ready_to_define = true;
	}
	if (target_new_under(in, b->scope.kind ? &b->scope : instance_narrowest_scope(in), s->line,
			     s->at - s->line, batch_cpu(b), &c->target, b->d) ||
	    spans_agree(&b->definitions, c->target, b->d))
		return diag_code(b->d);
	if (c->target->def->clauses.actions.owned && owners_open(in, b->d))
		return diag_code(b->d);
	return probe_name_check(b, c->target);
}

/* The verb "check" runs nothing, and has the kernel try the definition at once. */
int define_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret;

	if (!scan_more(s))
		return scan_fail(s, "the definition to check is missing");
	ret = target_read(b, s, c);
	if (!ret && c->verb->run)
		return vec_add(&b->definitions, c->target) ? diag_no_memory(b->d) : 0;
	ret = ret ?: probe_check(b->instance, c->target, b->d);
	target_free(c->target);
	c->target = NULL;
	return min(ret, 0);
}

int define_run(struct batch *b, struct command *c)
{
	const struct session *session = b->request->session;
	struct target *target = c->target;
	struct probe *probe;

	if (!target)
		return 0;
	c->word = arena_strdup(&b->arena, target->text);
	if (!c->word)
		return diag_no_memory(b->d);
	probe = probe_named(b->instance, target->def->name);
	c->target = NULL;
	c->added_probe = !probe;
	if (probe ? probe_extend(b->instance, probe, target, b->d) :
		    probe_add(b->instance, target, &probe, b->d)) {
		target_free(target);
		return diag_code(b->d);
	}
	c->added_to = probe->serial;
	if (c->added_probe && session->holds_probes)
		probe->holder = session->id;
	return 0;
}

void define_undo(struct batch *b, struct command *c)
{
	struct target *target;
	struct probe *probe;

	DL_SEARCH_SCALAR(b->instance->probes, probe, serial, c->added_to);
	if (!probe)
		return;
	/* The target is found by its text, since a later line of the write may have freed it. */
	LL_FOREACH(probe->targets, target)
		if (streq(target->text, c->word))
			break;
	if (c->added_probe || (target && target == probe->targets && !target->next))
		probe_remove(b->instance, probe);
	else if (target && !probe->pending)
		probe_retract(b->instance, probe, target);
}
