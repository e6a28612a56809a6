// SPDX-License-Identifier: GPL-2.0-only
/* Arms a probe's programs again when its maps, its scope or their order must change. */
#include "instance/internal.h"

void probe_switch(struct probe *probe)
{
	assert_mount_locked();
	if (load_acquire(&probe_state(probe)->off))
		probe->switched_on_ns = now_ns();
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
		for (struct target *t = target; t && probe->tree_hooks == HOOKS_ATTACHED;
		     t = t->former)
			if (!is_in_file(t) || holds_file(t))
				target_arm(t, probe->targets, &arming, &ignored);
	hold_mount(&in->host->lock);
	probe->rearming = false;
	probe->armed = in->tracer->next_serial++;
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

static enum tree_hooks hooks_wanted(const struct probe *probe)
{
	assert_mount_locked();
	if (probe->disabled)
		return HOOKS_OUT_DISABLED;
	return feed_has_ended(&probe->feed) ? HOOKS_OUT_AT_LIMIT : HOOKS_ATTACHED;
}

bool trees_are_unsettled(const struct instance *in)
{
	const struct probe *probe;

	DL_FOREACH(in->had_trees ? in->probes : NULL, probe)
		if (probe->has_trees && probe->tree_hooks != hooks_wanted(probe))
			return true;
	return false;
}

void trees_settle(struct instance *in)
{
	static const char *const reasons[] = {
		[HOOKS_ATTACHED] = "",
		[HOOKS_OUT_DISABLED] = "while it is disabled",
		[HOOKS_OUT_AT_LIMIT] = "for \"clear\", since it has reached its limit",
	};
	struct probe *probe;

	DL_FOREACH(in->probes, probe) {
		struct target *t = probe->targets;

		if (!probe->has_trees)
			continue;
		mount_lock(&in->host->lock);
		probe->rearming = probe->tree_hooks != hooks_wanted(probe);
		probe->tree_hooks = hooks_wanted(probe);
		snprintf(t->waits_for, sizeof(t->waits_for), "%s", reasons[probe->tree_hooks]);
		mount_unlock(&in->host->lock);
		if (probe->rearming)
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
void probes_order(struct instance *in)
{
	struct probe *end, *begin;

	DL_FOREACH(in->probes, end) {
		for (begin = end->taken ? in->probes : NULL; begin; begin = begin->next) {
			const struct hook *hook = &end->targets->resolution.attachments[0]->hook;
			struct probe *first = hook->runs_before_earlier ? begin : end;
			struct probe *last = hook->runs_before_earlier ? end : begin;

			if (begin->begun == end->taken && last->armed < first->armed &&
			    probes_share_event(end, begin))
				probe_rearm(in, last, false);
		}
	}
}
