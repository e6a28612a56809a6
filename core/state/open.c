// SPDX-License-Identifier: GPL-2.0-only
#include "base/spool.h"
#include "record/pretty.h"
#include "state/open.h"

/* The entry's key and age are put together in the text of the sink "lead". */
static void entry_print(const struct open_spans *open, const struct open_span *one, bool is_pretty,
			struct printer *p, struct sink *lead, struct text *out)
{
	const struct layout *keys = open->beginnings[one->record->id].keys;
	u64 age = open->time_ns - min(one->record->time_ns, open->time_ns);
	bool json = sink_is_json(lead);
	int cpu = (int)one->record->lost;

	lead->out->length = 0;
	if (keys->field_count && !is_pretty)
		text_puts(lead->out, json ? "\"key\":" : " key=");
	/* Several keys show as an array. */
	if (keys->field_count > 1)
		text_putc(lead->out, json ? '[' : '{');
	for (size_t i = 0; i < keys->field_count; i++) {
		text_puts(lead->out, i ? "," : "");
		field_print(lead, &keys->fields[i], one->key, keys->size);
	}
	if (keys->field_count > 1)
		text_putc(lead->out, json ? ']' : '}');
	if (is_pretty) {
		pretty_line_print(p, one->record, cpu, text_string(lead->out), age, out);
		return;
	}
	text_puts(lead->out, json && keys->field_count ? "," : "");
	text_printf(lead->out, json ? "\"age\":%llu" : " age=%llu", age);
	printer_print_with_lead(p, text_string(lead->out), one->record, cpu, out);
}

int open_spans_print(struct open_spans *open, enum style style, bool is_pretty,
		     const struct ksyms *ksyms, struct usyms *usyms, struct text *out)
{
	struct arena arena __cleanup(arena_free) = {};
	struct layout **layouts = arena_alloc(&arena, open->beginning_count * sizeof(void *));
	struct printer *p = layouts ? printer_new(style, layouts) : NULL;
	struct text words __cleanup(text_free) = {};
	struct sink lead = { .out = &words, .style = style, .usyms = usyms };
	const struct open_span *one;
	int ret = 0;

	if (!p)
		return -ENOMEM;
	for (size_t i = 0; i < open->beginning_count; i++)
		layouts[i] = open->beginnings[i].fields;
	printer_prepare(p, ksyms, usyms);
	text_puts(out, is_pretty ? PRETTY_OPEN_HEADER : "");
	while (!out->failed && (one = open_spans_next(open, &ret))) {
		for (int i = 0; i < LOADS_MAX && !printer_ready(p, one->record); i++)
			usyms_load(usyms);
		entry_print(open, one, is_pretty, p, &lead, out);
		spool_settle(out);
	}
	out->failed |= words.failed;
	printer_free(p);
	text_free(&lead.scratch);
	return ret;
}

/* Returns the field to add up, or NULL if the table counts or this beginning lacks it. */
static const struct field *summed_find(const struct open_spans *open, size_t id)
{
	const struct field *f =
		open->summed ? layout_field(open->beginnings[id].fields, open->summed) : NULL;

	return f && field_is_number(f) ? f : NULL;
}

static int entries_visit(void *source, cell_visitor *visit, void *context)
{
	/* A key has its whole size, and an entry's copy only the part that is used. */
	u64 key[LIMIT_KEY_BYTES / sizeof(u64)] = {};
	struct open_spans *open = source;
	const u8 *data = (const u8 *)key;
	const struct open_span *one;
	int ret = 0;

	while (!ret && (one = open_spans_next(open, &ret))) {
		const struct tracefs_record *record = one->record;
		const struct field *f = summed_find(open, record->id);
		struct cell cell = { .count = 1, .first_ns = record->time_ns };

		memcpy(key, record + 1, record->size - sizeof(*record));
		if (f && !(f->status && data[f->status]))
			cell.sum = field_integer(f, data + f->offset);
		if (open->format.is_signed && (s64)cell.sum < 0)
			cell.wraps = -1;
		ret = visit(context, data, &cell, 0);
	}
	return ret;
}

int open_spans_rows(struct open_spans *open, struct rows *rows)
{
	struct layout *keys = layout_copy(open->beginnings[0].fields, &rows->arena);
	const struct field *summed = summed_find(open, 0);
	size_t kept = 0;

	if (!keys)
		return -ENOMEM;
	for (size_t i = 1; i < open->beginning_count; i++)
		layout_narrow(keys, open->beginnings[i].fields);
	for (size_t i = 0; i < keys->field_count; i++)
		if (!open->summed || !streq(keys->fields[i].name, open->summed))
			keys->fields[kept++] = keys->fields[i];
	keys->field_count = kept;
	keys->probe = open->span->name;
	/* The fields that are left out still have their room in an entry. */
	keys->size += open->field_bytes - layout_kept_size(keys);
	open->format = (struct table_format){ open->summed ? AGGREGATE_SUM : AGGREGATE_COUNT,
					      summed && summed->is_signed,
					      summed && summed->is_duration, .keys = keys };
	rows->format = &open->format;
	return rows_collect(rows, entries_visit, open);
}

/* Makes the key that the entry's end would make. */
static void key_make(const struct unfinished *u, const struct tracefs_record *entry, u8 *key)
{
	const u8 *kept = record_data(entry);
	const struct layout *keys = u->table->format.keys;
	size_t end = keys->size, room = layout_kept_size(keys);

	memset(key, 0, room);
	for (size_t i = 0; i < keys->field_count; i++) {
		const struct field *from = &u->kept->fields[i], *to = &keys->fields[i];
		struct bytes value = field_bytes(from, kept, entry->size - sizeof(*entry));
		struct locator locator = { end, min(value.size, room - end) };

		if (to->status && from->status)
			key[to->status] = kept[from->status];
		if (to->process)
			memcpy(key + to->process, kept + from->process, sizeof(u64));
		if (!shape_is_located(to->shape)) {
			memcpy(key + to->offset, value.data, field_fixed_size(to));
			continue;
		}
		memcpy(key + to->offset, &locator, sizeof(locator));
		memcpy(key + end, value.data, locator.length);
		end += locator.length;
	}
}

/* The table is read first, so that an entry that ends meanwhile is not counted twice. */
int unfinished_visit(void *unfinished, cell_visitor *visit, void *context)
{
	struct unfinished *u = unfinished;
	u64 key[LIMIT_KEY_BYTES / sizeof(u64)], counts[SPAN_COUNTERS];
	struct open_spans open __cleanup(open_spans_free) = {};
	const struct open_span *one;
	int ret = table_visit(u->table, visit, context) ?: span_read(u->span, u->kernel, &open);

	if (ret == -EPERM || ret == -EOPNOTSUPP) {
		span_count(u->span, counts);
		u->unread = counts[SPAN_OPEN];
		return 0;
	}
	while (!ret && (one = open_spans_next(&open, &ret))) {
		u64 since = one->record->time_ns, until = min(u->until_ns, open.time_ns);
		struct cell cell = { .count = 1, .sum = until - since, .first_ns = since };

		if (since < u->from_ns || since > until)
			continue;
		key_make(u, one->record, (u8 *)key);
		ret = visit(context, (const u8 *)key, &cell, 0);
	}
	return ret;
}
