// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts the rows of each finished interval in the streams. A timer asks for those that are due;
 * "stop" and a probe's removal end an interval early.
 */
#include "instance/internal.h"

static void record_take(void *store, const struct tracefs_record *record)
{
	store_accept_own(store, NO_CPU, record);
}

/* Turns the rows of the last phase into records. The programs must have left that phase. */
static void interval_report(struct instance *in, struct probe *probe)
{
	struct rows rows __cleanup(rows_free) = { &probe->table->format, .usyms = in->host->usyms };
	struct ksyms *ksyms;
	int ret;

	mount_lock(&in->host->lock);
	rows.ksyms = ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
	ret = rows_collect(&rows, table_collect, probe->table);

	mount_lock(&in->host->lock);
	if (!ret)
		interval_records_make(&rows, &probe->interval_layouts, now_ns(), record_take,
				      &in->store);
	else
		store_note(&in->store, NO_CPU, ID_MARK, &probe->feed, 0, now_ns(),
			   "an interval's rows are late or missing, for want of memory");
	drain_now(&in->drain);
	mount_unlock(&in->host->lock);
	ksyms_put(ksyms);
}

void intervals_schedule(struct instance *in)
{
	bool runs = !load_acquire(&in->maps.state->stopped);
	u64 now = now_ns(), next = FOREVER;

	assert_mount_locked();
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		if (!probe->interval_ns || probe->pending || !runs)
			continue;
		if (!probe->due_ns)
			probe->due_ns = now + probe->interval_ns;
		next = min(next, probe->due_ns);
		in->drain.awaits_rows = true;
	}
	timer_set(&in->interval_timer, next == FOREVER ? 0 : max(next, now + 1) - now);
}

void intervals_end(struct instance *in)
{
	vec(struct probe *) due __cleanup(vec_free) = {};
	bool stopped;
	u64 now;

	hold_mutex(&in->interval_lock);
	mount_lock(&in->host->lock);
	stopped = load_acquire(&in->maps.state->stopped);
	now = now_ns();
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		if (!probe->due_ns || (probe->due_ns > now && !stopped))
			continue;
		if (!vec_add(&due, probe))
			table_phase_switch(probe->table);
		/* A late end keeps to the schedule, and skips the ends that it has missed. */
		probe->due_ns = stopped ? 0 :
					  now + probe->interval_ns -
						  (now - probe->due_ns) % probe->interval_ns;
	}
	mount_unlock(&in->host->lock);
	if (due.count)
		programs_wait();
	vec_for_each(each, &due)
		interval_report(in, *each);

	hold_mount(&in->host->lock);
	if (stopped && in->stage != INSTANCE_REMOVED)
		in->drain.awaits_rows = false;
	intervals_schedule(in);
	drain_now(&in->drain);
}

/* The wait for the lock also keeps the probe and its table for an end that is under way. */
void interval_end_last(struct instance *in, struct probe *probe)
{
	hold_mutex(&in->interval_lock);
	if (!probe->due_ns)
		return;
	table_phase_switch(probe->table);
	programs_wait();
	interval_report(in, probe);
}
