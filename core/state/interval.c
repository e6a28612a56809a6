// SPDX-License-Identifier: GPL-2.0-only
/* A record holds the key as the kernel had it, so its names are found as any record's are. */
#include "state/interval.h"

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

int interval_layouts_make(const struct table_format *format, struct arena *arena,
			  struct interval_layouts *out)
{
	struct layout *all[] = { &out->row, &out->other, &out->wide_row, &out->wide_other };
	const struct layout *keys = layout_copy(format->keys, arena);
	int ret = keys ? 0 : -ENOMEM;

	for (int i = 0; !ret && i < (interval_shows_sum(format) ? 4 : 2); i++)
		ret = layout_make(format, keys, i % 2, i / 2, arena, all[i]);
	return ret;
}

void interval_records_make(const struct rows *rows, const struct interval_layouts *layouts,
			   u64 time_ns, void (*take)(void *context, const struct tracefs_record *),
			   void *context)
{
	const struct table_format *format = rows->format;
	u64 words[TRACEFS_RECORD_MAX / sizeof(u64)];
	struct tracefs_record *record = (void *)words;
	line_columns line;

	for (size_t number = 0; number < rows->count; number++) {
		const struct row *row = rows_at(rows, number);
		const struct layout *l = row->overflow ? &layouts->other : &layouts->row;
		size_t key_size = row->overflow ? 0 : layout_kept_size(format->keys);
		bool is_wide = interval_shows_sum(format) &&
			       row->sum != value_widen(format, (u64)row->sum);

		if (is_wide)
			l = row->overflow ? &layouts->wide_other : &layouts->wide_row;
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
				take(context, record);
		}
	}
}
