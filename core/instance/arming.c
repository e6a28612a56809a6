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

int probe_target_arm(struct instance *in, struct probe *probe, struct target *t, struct diag *d)
{
	struct arming arming = { &in->attacher,
				 { &in->maps, probe->shared.fd,
				   .table = probe->table ? &probe->table->maps : NULL,
				   .taken = probe->taken ? &probe->taken->maps : NULL,
				   .begun = probe->begun ? &probe->begun->maps : NULL,
				   .calls = probe->calls ? &probe->calls->maps : NULL },
				 .name = probe->name,
				 .is_trial = probe->is_trial };

	return probe->tree_hooks == HOOKS_ATTACHED ? target_arm(t, probe->targets, &arming, d) : 0;
}

void probe_armed_note(struct instance *in, struct probe *probe)
{
	hold_mount();
	probe->rearming = false;
	probe->armed = in->tracer->next_serial++;
}

void probe_rearm(struct instance *in, struct probe *probe, bool reload)
{
	mount_lock();
	probe->rearming = true;
	mount_unlock();
	for (struct target *head = probe->targets; head; head = head->next) {
		target_disarm(head, &in->attacher);
		for (struct target *t = head; t && reload; t = t->former)
			for_each_attachment(a, &t->resolution)
				attachment_unload(a);
	}
	/* The calls in progress may return unseen. */
	if (probe->calls) {
		programs_wait();
		span_clear(probe->calls);
	}
	for (struct target *head = probe->targets; head; head = head->next)
		for (struct target *t = head; t; t = t->former)
			if (!is_in_file(t) || holds_file(t))
				probe_target_arm(in, probe, t, &(struct diag){});
	probe_armed_note(in, probe);
}

/* Returns false if the probe must be loaded and armed anew for the present scope. */
static bool probe_follows_scope(const struct probe *probe, const struct attacher *attacher)
{
	const struct source *source = probe->targets->def->source;
	bool has_followed = true;

	for (struct target *head = probe->targets; head; head = head->next)
		for (struct target *t = head; t && source->scope_changed; t = t->former)
			for_each_attachment(a, &t->resolution)
				has_followed &= source->scope_changed(a, attacher);
	return has_followed;
}

void probes_follow_scope(struct instance *in)
{
	bool any = false;

	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		if (probe_follows_scope(probe, &in->attacher))
			continue;
		probe_rearm(in, probe, true);
		any = true;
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
	for (struct probe *probe = in->probes; in->had_trees && probe; probe = probe->next)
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

	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		struct target *t = probe->targets;

		if (!probe->has_trees)
			continue;
		mount_lock();
		probe->rearming = probe->tree_hooks != hooks_wanted(probe);
		probe->tree_hooks = hooks_wanted(probe);
		snprintf(t->waits_for, sizeof(t->waits_for), "%s", reasons[probe->tree_hooks]);
		mount_unlock();
		if (probe->rearming)
			probe_rearm(in, probe, false);
	}
}

static bool probes_share_event(const struct probe *a, const struct probe *b)
{
	if (a->targets->def->source != b->targets->def->source ||
	    a->targets->def->is_return != b->targets->def->is_return)
		return false;
	for (const struct target *one = a->targets; one; one = one->next)
		for (const struct target *other = b->targets; other; other = other->next)
			if (target_site_shared(one, other))
				return true;
	return false;
}

/* The kernel runs the programs of one event in the order of their attaching, or in the reverse. */
void probes_order(struct instance *in)
{
	for (struct probe *end = in->probes; end; end = end->next) {
		for (struct probe *begin = in->probes; end->taken && begin; begin = begin->next) {
			const struct hook *hook = &end->targets->resolution.attachments[0]->hook;
			struct probe *first = hook->runs_before_earlier ? begin : end;
			struct probe *last = hook->runs_before_earlier ? end : begin;

			if (begin->begun == end->taken && last->armed < first->armed &&
			    probes_share_event(end, begin))
				probe_rearm(in, last, false);
		}
	}
}
