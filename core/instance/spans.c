// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds which probes share a span, checks that they agree about it, and gives it its map. Every
 * attachment of a target that uses a span has a plan.
 */
#include "instance/internal.h"

int target_list_fill(target_list *definitions, const struct instance *in, struct diag *d)
{
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		for (struct target *t = probe->targets; t; t = t->next)
			if (vec_add(definitions, t))
				return diag_no_memory(d);
	return 0;
}

static const struct actions *actions_of(const struct target *target)
{
	return &target->def->clauses.actions;
}

static bool names(const struct span_use *use, const char *span)
{
	return use->name && span && streq(use->name, span);
}

/* Finds the fields that every begin of the taken span keeps. */
int spans_kept_find(const struct attacher *attacher, const struct actions *actions,
		    struct arena *arena, const struct layout **out, struct diag *d)
{
	static const struct layout nothing;
	const struct instance *in = container_of(attacher, struct instance, attacher);
	target_list own __cleanup(vec_free) = {};
	const target_list *definitions = in->definitions ?: &own;
	struct layout *common = NULL;
	struct suggestion near = suggestion_for(actions->taken.name);

	if (!in->definitions && target_list_fill(&own, in, d))
		return diag_code(d);
	vec_for_each(target, definitions) {
		if (!names(&actions_of(*target)->begun, actions->taken.name))
			continue;
		for_each_attachment(a, &(*target)->resolution) {
			common = common ?: layout_copy(&a->plan->kept.layout, arena);
			if (!common)
				return diag_no_memory(d);
			layout_narrow(common, &a->plan->kept.layout);
		}
	}
	*out = common ?: &nothing;
	if (common || actions_renew_span(actions))
		return 0;
	diag_set(d, SPAN_UNKNOWN, actions->taken.column,
		 "no probe begins a span \"%s\"; define one before this, or in the same write",
		 actions->taken.name);
	vec_for_each(target, definitions)
		if (actions_of(*target)->begun.name)
			suggestion_offer(&near, actions_of(*target)->begun.name);
	return suggestion_add(&near, d);
}

static const char *kind_of(const struct field *key)
{
	if (key->shape == SHAPE_CHARS)
		return "a string";
	if (key->shape == SHAPE_COPY)
		return key->parts ? "a struct" : "floating-point";
	return key->count ? "an array" : "a number";
}

static int keys_agree(const struct span_use *use, const struct layout *own,
		      const struct layout *other, const char *other_probe, struct diag *d)
{
	if (own->field_count != other->field_count)
		return diag_fail(d, EINVAL, use->keys[0]->start,
				 "the probe %s gives the span %s %zu key%s, and this has %zu",
				 other_probe, use->name, other->field_count,
				 other->field_count == 1 ? "" : "s", own->field_count);
	for (size_t i = 0; i < own->field_count; i++) {
		const struct field *a = &own->fields[i], *b = &other->fields[i];

		if (!streq(kind_of(a), kind_of(b)))
			return diag_fail(d, EINVAL, use->keys[i]->start,
					 "this key is %s, and in the probe %s it is %s", kind_of(a),
					 other_probe, kind_of(b));
		if (!field_is_number(a) && field_fixed_size(a) != field_fixed_size(b))
			return diag_fail(d, EINVAL, use->keys[i]->start,
					 "this key has %zu bytes, and in the probe %s it has %zu",
					 field_fixed_size(a), other_probe, field_fixed_size(b));
	}
	return 0;
}

static int use_agrees(const struct span_use *use, const struct packing *keys,
		      const struct plan *other, struct diag *d)
{
	const char *probe = other->layout.probe;

	if (names(&other->actions->begun, use->name) &&
	    keys_agree(use, &keys->layout, &other->begun_keys.layout, probe, d))
		return diag_code(d);
	if (names(&other->actions->taken, use->name))
		return keys_agree(use, &keys->layout, &other->taken_keys.layout, probe, d);
	return 0;
}

/* Returns the first field that the taker reads and that is not kept alike, or NULL. */
static const struct field *field_missing(const struct plan *taker, const struct layout *kept)
{
	for (size_t i = 0; i < taker->kept_used.field_count; i++)
		if (!layout_has_alike(kept, &taker->kept_used.fields[i]))
			return &taker->kept_used.fields[i];
	return NULL;
}

static int plans_agree(const struct plan *plan, const struct plan *other, struct diag *d)
{
	const struct actions *a = plan->actions, *b = other->actions;
	const struct field *missing =
		names(&b->taken, a->begun.name) ? field_missing(other, &plan->kept.layout) : NULL;

	if (use_agrees(&a->taken, &plan->taken_keys, other, d) ||
	    use_agrees(&a->begun, &plan->begun_keys, other, d))
		return diag_code(d);
	if (missing)
		return diag_fail(
			d, EINVAL, a->begun.column,
			"the probe %s reads %s.%s, so this must list the same fields as the span's other begins",
			other->layout.probe, a->begun.name, missing->name);
	if (!names(&b->begun, a->begun.name))
		return 0;
	if (a->room && b->room && a->room != b->room)
		return diag_fail(d, EINVAL, a->room_column,
				 "the probe %s gives the span room for %llu", other->layout.probe,
				 b->room);
	if (!streq(a->summed ?: "", b->summed ?: ""))
		return diag_fail(d, EINVAL, a->summed_column ?: a->begun.column,
				 "the probe %s has this span sum %s", other->layout.probe,
				 b->summed ?: "nothing");
	return 0;
}

/* Returns the user's use of the span in which the other keeps its system calls, or NULL. */
static const struct span_use *use_of_calls(const struct target *user, const struct target *other)
{
	const struct actions *a = actions_of(user);

	if (!other->resolution.call_bytes)
		return NULL;
	if (names(&a->begun, other->def->name))
		return &a->begun;
	return names(&a->taken, other->def->name) ? &a->taken : NULL;
}

static int target_agrees(const struct target *target, const struct target *other, struct diag *d)
{
	const struct span_use *use = use_of_calls(target, other);

	if (use)
		return diag_fail(
			d, EEXIST, use->column,
			"the probe %s keeps its system calls in the span of its name; pick another",
			use->name);
	if (use_of_calls(other, target))
		return diag_fail(d, EEXIST, target->def->name_column,
				 "this probe keeps its system calls in the span of its name, "
				 "which the probe %s uses; pick another",
				 other->def->name);
	if (!actions_use_spans(actions_of(target)) || !actions_use_spans(actions_of(other)))
		return 0;
	for_each_attachment(a, &target->resolution)
		for (size_t i = 0; i < other->resolution.attachment_count; i++)
			if (plans_agree(a->plan, other->resolution.attachments[i]->plan, d))
				return diag_code(d);
	return 0;
}

int spans_agree(const target_list *others, const struct target *target, struct diag *d)
{
	int ret = target_agrees(target, target, d);

	vec_for_each(other, others)
		ret = ret ?: target_agrees(target, *other, d);
	return ret;
}

int span_admit(const struct span *span, const struct target *target, struct diag *d)
{
	for_each_attachment(a, &target->resolution) {
		for (size_t id = 0; id < span->beginning_count; id++) {
			const struct layout *kept = span->beginnings[id].fields;
			const struct field *missing = field_missing(a->plan, kept);

			if (missing)
				return diag_fail(
					d, EINVAL, a->plan->actions->taken.column,
					"the span may still have entries of the probe %s, which kept no such %s; "
					"remove all of its probes first",
					kept->probe, missing->name);
		}
	}
	return 0;
}

static int span_join(struct instance *in, const char *name, struct span **out, struct diag *d)
{
	struct span *span;

	if (!name)
		return 0;
	DL_FOREACH(in->spans, span)
		if (streq(span->name, name))
			break;
	if (!span && span_new(name, in->store.cpu_count, &span, d))
		return diag_code(d);
	if (!span->users++) {
		hold_mount();
		span->serial = in->tracer->next_serial++;
		DL_APPEND(in->spans, span);
	}
	*out = span;
	return 0;
}

int spans_join(struct instance *in, struct probe *probe, const struct target *target,
	       struct diag *d)
{
	const struct actions *a = actions_of(target);

	assert_control(in);
	if (target->resolution.call_bytes) {
		if (span_join(in, probe->name, &probe->calls, d))
			return diag_code(d);
		probe->calls->is_of_calls = true;
	}
	return span_join(in, a->begun.name, &probe->begun, d) ?:
		       span_join(in, a->taken.name, &probe->taken, d);
}

void spans_leave(struct instance *in, struct probe *probe)
{
	struct span *spans[] = { probe->begun, probe->taken, probe->calls };

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		if (!spans[i] || --spans[i]->users)
			continue;
		mount_lock();
		DL_DELETE(in->spans, spans[i]);
		mount_unlock();
		span_close(spans[i]);
		span_put(spans[i]);
	}
	probe->begun = probe->taken = probe->calls = NULL;
}

/* Returns the size of the largest entry that any of the target's plans begins. */
static size_t entry_size(const struct target *target)
{
	size_t size = 0;

	for_each_attachment(a, &target->resolution)
		size = max(size, layout_kept_size(&a->plan->kept.layout));
	return sizeof(struct tracefs_record) + size;
}

/* Switches the probes that use the span off, or on again. Returns whether any had been running. */
static bool span_users_pause(struct instance *in, const struct span *span, bool paused)
{
	bool any = false;

	hold_mount();
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		if (probe->begun != span && probe->taken != span)
			continue;
		probe->clearing = paused;
		probe_switch(probe);
		any |= !probe->pending;
	}
	return any;
}

/* A span needs a new map if a begin keeps more than the earlier ones, or asks for other room. */
static int span_fit(struct instance *in, struct span *span, const struct target *target,
		    struct diag *d)
{
	size_t room = target->def->clauses.actions.room ?: span->room ?: DEFAULT_KEYS;
	size_t key_size = target->resolution.attachments[0]->plan->begun_keys.layout.size;
	int ret;

	if (span->maps.fd >= 0 && entry_size(target) <= span->maps.value_size && room == span->room)
		return 0;
	if (span_users_pause(in, span, true))
		programs_wait();
	ret = span_map_make(span, in->host->kernel, key_size, entry_size(target), room, d);
	for (struct probe *user = in->probes; user; user = user->next)
		if (!ret && (user->begun == span || user->taken == span))
			probe_rearm(in, user, true);
	span_users_pause(in, span, false);
	return ret;
}

int spans_prepare(struct instance *in, struct probe *probe, struct target *target, struct diag *d)
{
	/* The key of a system call is the task's address, which is not shown. */
	static const struct layout no_keys;
	size_t call_size = sizeof(struct tracefs_record) + target->resolution.call_bytes;

	if (probe->calls &&
	    span_map_make(probe->calls, in->host->kernel, sizeof(u64), call_size, DEFAULT_KEYS, d))
		return diag_code(d);
	if (probe->begun && span_fit(in, probe->begun, target, d))
		return diag_code(d);
	for_each_attachment(a, &target->resolution) {
		if (probe->calls &&
		    span_beginning_add(probe->calls, a->in_progress, &no_keys, NULL, d))
			return diag_code(d);
		if (probe->begun &&
		    span_beginning_add(probe->begun, &a->plan->kept.layout,
				       &a->plan->begun_keys.layout, a->plan->actions->summed, d))
			return diag_code(d);
	}
	return probe->taken ? span_admit(probe->taken, target, d) : 0;
}

/* Makes a span with room for one entry, unless there are no keys. */
static int trial_span_make(struct instance *in, const struct layout *keys, size_t value_size,
			   struct span **out, struct diag *d)
{
	if (!keys->field_count)
		return 0;
	return span_new("", in->store.cpu_count, out, d) ?:
		       span_map_make(*out, in->host->kernel, keys->size, value_size, 1, d);
}

int spans_try(struct instance *in, struct probe *trial, const struct target *target, struct diag *d)
{
	const struct plan *plan = target->resolution.attachments[0]->plan;
	size_t header = sizeof(struct tracefs_record), call_bytes = target->resolution.call_bytes;
	const struct layout task = { .field_count = !!call_bytes, .size = sizeof(u64) };

	if (!plan)
		return 0;
	if (trial_span_make(in, &task, header + call_bytes, &trial->calls, d) ||
	    trial_span_make(in, &plan->begun_keys.layout, entry_size(target), &trial->begun, d))
		return diag_code(d);
	return trial_span_make(in, &plan->taken_keys.layout, header, &trial->taken, d);
}
