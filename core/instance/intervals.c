// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts the rows of each finished interval in the streams. A timer asks for those that are due;
 * "stop" and a probe's removal end an interval early.
 */
#include "instance/internal.h"

/* An ending is a probe whose interval is ending. It holds both the probe and its table. */
struct ending {
	struct probe *probe;
	struct table *table;
};

typedef vec(struct ending) endings;

static void ending_add(endings *all, struct probe *probe)
{
	struct ending *ending = vec_push(all);

	if (!ending)
		return;
	*ending = (struct ending){ probe, table_get(probe->table) };
	probe->feed.refs++;
	table_phase_switch(probe->table);
}

static void record_take(void *store, const struct tracefs_record *record)
{
	store_accept_own(store, NO_CPU, record);
}

/* Waits for running programs, turns each interval's rows into records, and frees the list. */
static void endings_finish(struct instance *in, endings *all)
{
	if (all->count)
		programs_wait();
	vec_for_each(e, all) {
		struct cells cells = { &e->table->format, table_collect, .source = e->table };
		struct ksyms *ksyms;
		struct rows rows;
		int ret;

		mount_lock(&in->host->lock);
		ksyms = instance_symbols_get(in);
		mount_unlock(&in->host->lock);
		ret = rows_collect(cells, ksyms, in->host->usyms, &rows);

		mount_lock(&in->host->lock);
		if (!ret)
			interval_records_make(&rows, &e->probe->interval_layouts, now_ns(),
					      record_take, &in->store);
		else
			store_note(&in->store, NO_CPU, ID_MARK, &e->probe->feed, 0, now_ns(),
				   "an interval's rows are late or missing, for want of memory");
		drain_now(&in->drain);
		e->probe->feed.refs--;
		mount_unlock(&in->host->lock);
		rows_free(&rows);
		ksyms_put(ksyms);
		table_put(e->table);
	}
	vec_free(all);
}

void intervals_schedule(struct instance *in)
{
	bool runs = !load_acquire(&in->maps.state->stopped);
	u64 now = now_ns(), next = FOREVER;
	struct probe *probe;

	assert_mount_locked();
	DL_FOREACH(in->probes, probe) {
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
	endings due = {};
	struct probe *probe;
	bool stopped;
	u64 now;

	hold_mutex(&in->interval_lock);
	mount_lock(&in->host->lock);
	stopped = load_acquire(&in->maps.state->stopped);
	now = now_ns();
	DL_FOREACH(in->probes, probe) {
		if (!probe->due_ns || (probe->due_ns > now && !stopped))
			continue;
		ending_add(&due, probe);
		/* A late end keeps to the schedule, and skips the ends that it has missed. */
		probe->due_ns = stopped ? 0 :
					  now + probe->interval_ns -
						  (now - probe->due_ns) % probe->interval_ns;
	}
	mount_unlock(&in->host->lock);
	endings_finish(in, &due);

	hold_mount(&in->host->lock);
	if (stopped && in->stage != INSTANCE_REMOVED)
		in->drain.awaits_rows = false;
	intervals_schedule(in);
}

void interval_end_last(struct instance *in, struct probe *probe)
{
	endings one = {};

	hold_mutex(&in->interval_lock);
	mount_lock(&in->host->lock);
	if (probe->due_ns)
		ending_add(&one, probe);
	mount_unlock(&in->host->lock);
	endings_finish(in, &one);
}
