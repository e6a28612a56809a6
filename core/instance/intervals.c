// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts the rows of each finished interval in the streams. A timer asks for those that are due;
 * "stop" and a probe's removal end an interval early.
 *
 * A record has a line's columns and then its keys, as the kernel had them, so that its names are
 * found as any record's are. That of "(other)" has other=1 for keys.
 */
#include "instance/internal.h"

/* These bits number a probe's interval_layouts. */
enum {
	OF_OTHER = 1, /* it is for the row "(other)" */
	OF_WIDE_SUM = 2, /* it has the sum as a string, since that needs more than 64 bits */
};

static bool shows_sum(const struct table_format *format)
{
	return format->aggregate == AGGREGATE_SUM || format->aggregate == AGGREGATE_STATS;
}

static struct field *column_add(struct layout *l, const char *name, bool is_signed)
{
	struct field *f = &l->fields[l->field_count++];

	*f = field_of_type(type_decimal(8, is_signed), 0);
	f->name = name;
	f->offset = l->size;
	l->size += sizeof(u64);
	return f;
}

static int layout_make(const struct table_format *format, const struct layout *keys, bool is_other,
		       bool is_wide, struct arena *arena, struct layout *l)
{
	line_columns line;

	*l = (struct layout){ .probe = keys->probe, .site = "" };
	l->size = is_other ? 0 : layout_kept_size(keys);
	l->fields = arena_alloc(arena, (COLUMNS_MAX + 1 + keys->field_count) * sizeof(*l->fields));
	if (!l->fields)
		return -ENOMEM;
	row_line(format, &(struct row){ .overflow = is_other }, 0, line);
	for (const struct column *c = line; c->name; c++)
		if (!c->is_unknown)
			column_add(l, c->name, format->is_signed && !c->is_count)->is_duration =
				format->is_duration && !c->is_count;
	/* The sum is the last column. */
	if (is_wide) {
		struct field *sum = &l->fields[l->field_count - 1];

		*sum = (struct field){ sum->name, &type_chars,	      .shape = SHAPE_CHARS,
				       .size = 1, .count = WIDE_TEXT, .offset = sum->offset };
		l->size = sum->offset + WIDE_TEXT;
	}
	if (is_other) {
		column_add(l, "other", false);
		return 0;
	}

	for (size_t i = 0; i < keys->field_count; i++) {
		struct field key = keys->fields[i];

		while (key.name && layout_field(l, key.name))
			key.name = arena_printf(arena, "key_%s", key.name);
		if (!key.name)
			return -ENOMEM;
		l->fields[l->field_count++] = key;
	}
	l->has_user_addresses = keys->has_user_addresses;
	l->may_wait = keys->may_wait;
	l->names_since = true;
	l->since = l->size;
	l->size += sizeof(u64);
	return 0;
}

int interval_layouts_make(struct probe *probe)
{
	const struct table_format *format = &probe->table->format;
	const struct layout *keys = layout_copy(format->keys, &probe->arena);
	int count = shows_sum(format) ? 4 : 2;

	for (int i = 0; i < count; i++)
		if (!keys || layout_make(format, keys, i & OF_OTHER, i & OF_WIDE_SUM, &probe->arena,
					 &probe->interval_layouts[i]))
			return -ENOMEM;
	return count;
}

/* Stores a record for each line that has hits. */
static void records_make(struct store *store, const struct probe *probe, const struct rows *rows)
{
	const struct table_format *format = rows->format;
	u64 words[TRACEFS_RECORD_MAX / sizeof(u64)], time_ns = now_ns();
	struct tracefs_record *record = (void *)words;
	line_columns line;

	for (size_t number = 0; number < rows->count; number++) {
		const struct row *row = rows_at(rows, number);
		bool is_wide = shows_sum(format) && row->sum != value_widen(format, (u64)row->sum);
		const struct layout *l =
			&probe->interval_layouts[row->overflow * OF_OTHER | is_wide * OF_WIDE_SUM];
		size_t key_size = row->overflow ? 0 : layout_kept_size(format->keys);

		*record = (struct tracefs_record){ sizeof(*record) + l->size, l->id,
						   .time_ns = time_ns };
		if (key_size)
			memcpy(record + 1, row->key, key_size);
		/* The last word is "other", or the time of the first hit. */
		words[record->size / sizeof(u64) - 1] = row->overflow ? 1 :
									min(row->first_ns, time_ns);
		for (size_t i = 0; i < row_line_count(format, row); i++) {
			u64 *word = (u64 *)(record + 1) + key_size / sizeof(u64);

			row_line(format, row, i, line);
			for (const struct column *c = line; c->name; c++)
				if (!c->is_unknown)
					*word++ = (u64)c->value;
			if (is_wide)
				stpcpy(memset(word - 1, 0, WIDE_TEXT), wide_string(row->sum));
			if (format->aggregate != AGGREGATE_HIST || row->buckets.items[i].count)
				store_accept_own(store, NO_CPU, record);
		}
	}
}

/* Turns the rows of the last phase into records. The programs must have left that phase. */
static void interval_report(struct instance *in, struct probe *probe)
{
	struct rows rows __cleanup(rows_free) = { &probe->table->format, .usyms = in->host->usyms };
	struct ksyms *ksyms;
	int ret;

	mount_lock();
	rows.ksyms = ksyms = instance_symbols_get(in);
	mount_unlock();
	ret = rows_collect(&rows, table_collect, probe->table);

	mount_lock();
	if (!ret)
		records_make(&in->store, probe, &rows);
	else
		store_note(&in->store, NO_CPU, ID_MARK, &probe->feed, 0, now_ns(),
			   "an interval's rows are late or missing, for want of memory");
	drain_now(&in->drain);
	mount_unlock();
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
	mount_lock();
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
	mount_unlock();
	if (due.count)
		programs_wait();
	vec_for_each(each, &due)
		interval_report(in, *each);

	hold_mount();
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
