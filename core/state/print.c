// SPDX-License-Identifier: GPL-2.0-only
/* Prints the files "table", "table.json" and "folded". */
#include "base/number.h"
#include "base/spool.h"
#include "record/record.h"
#include "state/rows.h"

#define BAR_WIDTH 40

char *wide_spell(wide value, char out[WIDE_TEXT])
{
	const u64 unit = 10000000000000000000ULL;
	unsigned __int128 size = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
	char *digits = out + (value < 0);

	*out = '-';
	if (size >> 64)
		snprintf(digits, WIDE_TEXT - 1, "%llu%019llu", (u64)(size / unit),
			 (u64)(size % unit));
	else
		*number_put(digits, (u64)size) = '\0';
	return out;
}

void rows_losses_print(const struct rows *rows, struct text *out)
{
	for (int i = 0; i < LOSSES; i++)
		if (rows->lost[i])
			text_printf(out, " # @lost count=%llu where=%s", rows->lost[i],
				    loss_names[i]);
}

wide row_weight(const struct rows *rows, const struct row *row)
{
	if (rows->format->aggregate != AGGREGATE_SUM)
		return row->count;
	return row->sum < 0 ? 0 : row->sum;
}

size_t row_line_count(const struct table_format *format, const struct row *row)
{
	return format->aggregate == AGGREGATE_HIST ? row->buckets.count : 1;
}

void row_line(const struct table_format *format, const struct row *row, size_t line,
	      line_columns out)
{
	struct bucket bucket = line < row->buckets.count ? row->buckets.items[line] :
							   (struct bucket){};
	struct column highest = { "max", .value = value_widen(format, row->highest) }, *c = out;

	if (format->aggregate == AGGREGATE_HIST) {
		*c++ = (struct column){ "low", .value = bucket.low };
		*c++ = (struct column){ "high", .value = bucket.high };
		*c++ = (struct column){ "count", bucket.count, .is_count = true };
	} else if (format->aggregate == AGGREGATE_SUM) {
		*c++ = (struct column){ "sum", .value = row->sum };
	} else {
		*c++ = (struct column){ "count", row->count, .is_count = true };
	}
	if (format->aggregate == AGGREGATE_STATS) {
		*c++ = (struct column){ "min", .value = value_widen(format, row->lowest) };
		*c++ = (struct column){ "mean", .value = row->sum / (row->count ?: 1) };
		*c++ = highest;
		*c++ = (struct column){ "total", .value = row->sum };
	} else if (format->aggregate == AGGREGATE_PERCENTILES) {
		/* The row "(other)" has no buckets, so its percentiles are unknown. */
		for (const struct percentile *p = percentiles; p->name; p++)
			*c++ = (struct column){ p->name,
						buckets_percentile(&row->buckets, row->count, p),
						.is_unknown = row->overflow };
		*c++ = highest;
	}
	*c = (struct column){};
}

static void row_print(const struct table_format *format, const struct row *row, struct text *out)
{
	static const char full[] = "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@";
	line_columns line;
	u64 most = 1;

	for (size_t i = 0; i < row->buckets.count; i++)
		most = max(most, row->buckets.items[i].count);
	for (size_t i = 0; i < row_line_count(format, row); i++) {
		row_line(format, row, i, line);
		/* The columns are aligned to the right for people, which does not bother awk. */
		for (const struct column *c = line; c->name; c++)
			text_printf(out, c == line ? "%12s" : " %12s",
				    c->is_unknown ? "-" : wide_string(c->value));
		for (size_t key = 0; key < format->keys->field_count; key++) {
			text_putc(out, ' ');
			text_puts(out, row->keys[key]);
		}
		if (format->aggregate == AGGREGATE_HIST) {
			wide scaled = (wide)row->buckets.items[i].count * BAR_WIDTH;

			text_printf(out, " |%.*s", (int)(ALIGN(scaled, most) / most), full);
		}
		text_putc(out, '\n');
	}
}

void rows_print_table(const struct rows *rows, struct text *out)
{
	line_columns line;

	row_line(rows->format, &(struct row){}, 0, line);
	for (struct column *c = line; c->name; c++)
		text_printf(out, c == line ? "#%11s" : " %12s", c->name);
	for (size_t i = 0; i < rows->format->keys->field_count; i++)
		text_printf(out, " %s", rows->format->keys->fields[i].name);
	text_puts(out, rows->format->aggregate == AGGREGATE_HIST ? " bar" : "");
	/* Scripts take every line after the first for a row, so losses get no line of their own. */
	rows_losses_print(rows, out);
	text_putc(out, '\n');
	for (size_t i = 0; i < rows->count; i++) {
		row_print(rows->format, rows_at(rows, i), out);
		spool_settle(out);
	}
}

static void object_print(const struct rows *rows, const struct row *row, size_t number,
			 struct text *out)
{
	const struct layout *l = rows->format->keys;
	const char *json = row->json;
	bool has_lost = false;
	line_columns line;

	row_line(rows->format, row, number, line);
	for (const struct column *c = line; c->name; c++) {
		bool is_exact = c->is_unknown || max(c->value, -c->value) <= (wide)JSON_EXACT_MAX;

		text_printf(out, is_exact ? "%c\"%s\":" : "%c\"%s\":\"", c == line ? '{' : ',',
			    c->name);
		text_puts(out, c->is_unknown ? "null" : wide_string(c->value));
		if (!is_exact)
			text_putc(out, '"');
	}

	text_puts(out, ",\"keys\":{");
	for (size_t i = 0; i < l->field_count; i++, json += strlen(json) + 1) {
		text_printf(out, "%s\"%s\":", i ? "," : "", l->fields[i].name);
		if ((u8)*json < JSON_FORMS)
			json_form_print((enum json_form)json[0], row->keys[i], out);
		else
			text_puts(out, json);
	}
	text_puts(out, row->overflow ? "},\"other\":true" : "}");

	for (int i = 0; i < LOSSES; i++) {
		if (rows->lost[i])
			text_printf(out, "%s\"%s\":%llu", has_lost ? "," : ",\"lost\":{",
				    loss_names[i], rows->lost[i]);
		has_lost |= !!rows->lost[i];
	}
	text_puts(out, has_lost ? "}}\n" : "}\n");
}

void rows_print_json(const struct rows *rows, struct text *out)
{
	for (size_t number = 0; number < rows->count; number++) {
		const struct row *row = rows_at(rows, number);

		for (size_t i = 0; i < row_line_count(rows->format, row); i++)
			object_print(rows, row, i, out);
		spool_settle(out);
	}
}

void rows_print_folded(const struct rows *rows, struct text *out)
{
	const struct layout *l = rows->format->keys;

	for (size_t number = 0; number < rows->count; number++) {
		const struct row *row = rows_at(rows, number);
		size_t start = out->length;

		for (size_t i = 0; i < l->field_count; i++) {
			bool is_empty_stack = shape_is_stack(l->fields[i].shape) &&
					      streq(row->keys[i], "\"\"");

			if (is_empty_stack || (row->overflow && i))
				continue;
			text_puts(out, out->length > start ? ";" : "");
			text_puts(out, row->keys[i]);
		}
		text_puts(out, out->length > start ? "" : l->probe);
		text_putc(out, ' ');
		text_puts(out, wide_string(row_weight(rows, row)));
		text_putc(out, '\n');
		spool_settle(out);
	}
}
