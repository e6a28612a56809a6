// SPDX-License-Identifier: GPL-2.0-only
/* What a probe's programs are armed with, and arming them again when that or their order changes. */
#include <stdio.h>
#include <utlist.h>

#include "instance/internal.h"
#include "kernel/system.h"

void probe_switch(struct probe *probe)
{
	assert_mount_locked();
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

void probe_rearm(struct instance *in, struct probe *probe, bool reload)
{
	struct arming arming = arming_of(in, probe);
	struct target *target;
	struct diag ignored;

	mount_lock(&in->host->lock);
	probe->rearming = true;
	mount_unlock(&in->host->lock);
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
		for (struct target *t = target; t; t = t->former)
			if (t->resolution.file.fd >= 0 || !*t->waits_for)
				target_arm(t, probe->targets, &arming, &ignored);
	mount_lock(&in->host->lock);
	probe->rearming = false;
	probe->armed = in->tracer->next_serial++;
	mount_unlock(&in->host->lock);
}

void probes_follow_scope(struct instance *in)
{
	struct target *target;
	struct probe *probe;
	bool any = false;

	DL_FOREACH(in->probes, probe) {
		bool has_followed = true;

		LL_FOREACH(probe->targets, target)
			has_followed &= target_scope_changed(target, &in->attacher);
		if (!has_followed)
			probe_rearm(in, probe, true);
		any |= !has_followed;
	}
	if (any)
		probes_order(in);
}

/* Its hooks slow every task, so they are there only while it can record. */
static const char *rest_reason(const struct probe *probe)
{
	assert_mount_locked();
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
		mount_lock(&in->host->lock);
		changes = is_unsettled(probe);
		probe->rearming = changes;
		snprintf(t->waits_for, sizeof(t->waits_for), "%s", rest_reason(probe));
		mount_unlock(&in->host->lock);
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
