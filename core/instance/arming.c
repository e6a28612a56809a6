// SPDX-License-Identifier: GPL-2.0-only
/* What a probe's programs are armed with, and arming them again when that or their order changes. */
#include <stdio.h>
#include <utlist.h>

#include "instance/internal.h"
#include "kernel/system.h"

void probe_switch(struct probe *probe)
{
	assert_baton();
	store_release(&probe_state(probe)->off,
		      probe->pending || probe->disabled || probe->clearing);
}

struct arming arming_of(struct instance *in, const struct probe *probe)
{
	return (struct arming){ &in->attacher,
				{ &in->maps, probe->shared.fd,
				  .table = probe->table ? &probe->table->maps : NULL,
				  .taken = probe->taken ? &probe->taken->maps : NULL,
				  .begun = probe->begun ? &probe->begun->maps : NULL,
				  .calls = probe->calls ? &probe->calls->maps : NULL },
				.name = probe->name };
}

/* What an entry takes that any of its plans begins. */
static size_t entry_size(const struct target *target)
{
	const struct plan *plan;
	size_t size = 0;

	for (size_t i = 0; (plan = target_plan(target, i)); i++)
		size = max(size, layout_kept_size(&plan->kept.layout));
	return sizeof(struct tracefs_record) + size;
}

static int trial_span_make(struct instance *in, const struct packing *keys, size_t value_size,
			   struct span **out, struct diag *d)
{
	if (!keys->layout.field_count)
		return 0;
	return span_new("", in->store.cpu_count, out, d) ?:
		       span_map_make(*out, in->host->kernel, keys->layout.size, value_size, 1, d);
}

void probe_rearm(struct instance *in, struct probe *probe, bool reload)
{
	struct arming arming = arming_of(in, probe);
	struct target *target;
	struct diag ignored;

	instance_lock(in);
	probe->rearming = true;
	instance_unlock(in);
	LL_FOREACH(probe->targets, target) {
		target_disarm(target, &in->attacher);
		if (reload)
			target_unload(target);
	}
	/* The calls in progress may return unseen. */
	if (probe->calls) {
		programs_wait();
		span_clear(probe->calls);
	}
	LL_FOREACH(probe->targets, target)
		if (!*target->waits_for)
			target_arm(target, probe->targets, &arming, &ignored);
	instance_lock(in);
	probe->rearming = false;
	probe->armed = in->tracer->next_serial++;
	instance_unlock(in);
}

/* Its hooks slow every task, so they are there only while it can record. */
static const char *rest_reason(const struct probe *probe)
{
	assert_baton();
	if (probe->disabled)
		return "while it is disabled";
	return feed_has_ended(&probe->feed) ? "for \"clear\", since it has reached its limit" : "";
}

static bool is_unsettled(const struct probe *probe)
{
	return probe->has_trees && !streq(rest_reason(probe), probe->targets->waits_for);
}

bool trees_are_unsettled(const struct instance *in)
{
	for (const struct probe *probe = in->had_trees ? in->probes : NULL; probe;
	     probe = probe->next)
		if (is_unsettled(probe))
			return true;
	return false;
}

void trees_settle(struct instance *in)
{
	struct probe *probe;

	DL_FOREACH(in->probes, probe) {
		struct target *t = probe->targets;
		bool changes;

		if (!probe->has_trees)
			continue;
		instance_lock(in);
		changes = is_unsettled(probe);
		probe->rearming = changes;
		snprintf(t->waits_for, sizeof(t->waits_for), "%s", rest_reason(probe));
		instance_unlock(in);
		if (changes)
			probe_rearm(in, probe, false);
	}
}

static bool probes_share_event(const struct probe *a, const struct probe *b)
{
	const struct target *one, *other;

	if (a->targets->def->source != b->targets->def->source ||
	    a->targets->def->is_return != b->targets->def->is_return)
		return false;
	LL_FOREACH(a->targets, one)
		LL_FOREACH(b->targets, other)
			if (target_site_shared(one, other))
				return true;
	return false;
}

/* The kernel runs the programs of one event in the order of their attaching, or in the reverse. */
static void pair_order(struct instance *in, struct probe *end, struct probe *begin)
{
	bool reversed = end->targets->resolution.attachments[0]->hook.runs_before_earlier;
	struct probe *first = reversed ? begin : end, *last = reversed ? end : begin;

	if (last->armed < first->armed && probes_share_event(end, begin))
		probe_rearm(in, last, false);
}

void probes_order(struct instance *in)
{
	struct probe *end, *begin;

	DL_FOREACH(in->probes, end)
		for (begin = end->taken ? in->probes : NULL; begin; begin = begin->next)
			if (begin->begun == end->taken)
				pair_order(in, end, begin);
}

/* Returns whether it has any. */
static bool span_users_pause(struct instance *in, const struct span *span, bool paused)
{
	struct probe *probe;
	bool any = false;

	instance_lock(in);
	DL_FOREACH(in->probes, probe) {
		if (probe->begun != span && probe->taken != span)
			continue;
		probe->clearing = paused;
		probe_switch(probe);
		any |= !probe->pending;
	}
	instance_unlock(in);
	return any;
}

/* A begin that keeps more than those before it, or asks for other room, needs a new map. */
static int span_fit(struct instance *in, struct span *span, const struct target *target,
		    struct diag *d)
{
	size_t room = target->def->clauses.actions.room ?: span->room ?: DEFAULT_KEYS;
	size_t key_size = target_plan(target, 0)->begun_keys.layout.size;
	struct probe *user;
	int ret;

	if (!span_needs_map(span, entry_size(target), room))
		return 0;
	if (span_users_pause(in, span, true))
		programs_wait();
	ret = span_map_make(span, in->host->kernel, key_size, entry_size(target), room, d);
	DL_FOREACH(in->probes, user)
		if (!ret && (user->begun == span || user->taken == span))
			probe_rearm(in, user, true);
	span_users_pause(in, span, false);
	return ret;
}

static int calls_prepare(struct instance *in, struct span *calls, const struct resolution *r,
			 size_t room, struct diag *d)
{
	/* The key is the task's address, which is not shown. */
	static const struct layout no_keys;

	if (span_map_make(calls, in->host->kernel, sizeof(u64),
			  sizeof(struct tracefs_record) + r->call_bytes, room, d))
		return diag_code(d);
	for (size_t i = 0; i < r->attachment_count; i++)
		if (span_beginning_add(calls, r->attachments[i]->in_progress, &no_keys, NULL, d))
			return diag_code(d);
	return 0;
}

int spans_prepare(struct instance *in, struct probe *probe, struct target *target, struct diag *d)
{
	struct plan *plan;

	if (probe->calls && calls_prepare(in, probe->calls, &target->resolution, DEFAULT_KEYS, d))
		return diag_code(d);
	if (probe->begun && span_fit(in, probe->begun, target, d))
		return diag_code(d);
	for (size_t i = 0; probe->begun && (plan = target_plan(target, i)); i++)
		if (span_beginning_add(probe->begun, &plan->kept.layout, &plan->begun_keys.layout,
				       plan->actions->summed, d))
			return diag_code(d);
	return probe->taken ? span_admit(probe->taken, target, d) : 0;
}

int spans_try(struct instance *in, struct probe *trial, const struct target *target, struct diag *d)
{
	const struct plan *plan = target_plan(target, 0);

	if (!plan)
		return 0;
	if (target->resolution.call_bytes &&
	    (span_new("", in->store.cpu_count, &trial->calls, d) ||
	     calls_prepare(in, trial->calls, &target->resolution, 1, d)))
		return diag_code(d);
	if (trial_span_make(in, &plan->begun_keys, entry_size(target), &trial->begun, d))
		return diag_code(d);
	return trial_span_make(in, &plan->taken_keys, sizeof(struct tracefs_record), &trial->taken,
			       d);
}
