// SPDX-License-Identifier: GPL-2.0-only
/* Gives the spans of a probe the maps that its programs need. */
#include "instance/internal.h"

/* Returns the size of the largest entry that any of the target's plans begins. */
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

/* Switches the probes that use the span off, or on again. Returns whether any had been running. */
static bool span_users_pause(struct instance *in, const struct span *span, bool paused)
{
	struct probe *probe;
	bool any = false;

	mount_lock(&in->host->lock);
	DL_FOREACH(in->probes, probe) {
		if (probe->begun != span && probe->taken != span)
			continue;
		probe->clearing = paused;
		probe_switch(probe);
		any |= !probe->pending;
	}
	mount_unlock(&in->host->lock);
	return any;
}

/* A span needs a new map if a begin keeps more than the earlier ones, or asks for other room. */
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
