// SPDX-License-Identifier: GPL-2.0-only
/* Prints the files "table", "table.json" and "folded". */
#include "base/spool.h"
#include "record/record.h"
#include "state/rows.h"

#define BAR_WIDTH 40

void wide_print(wide value, struct text *out)
{
	const u64 unit = 10000000000000000000ULL;
	unsigned __int128 magnitude = value < 0 ? -(unsigned __int128)value :
						  (unsigned __int128)value;

	text_puts(out, value < 0 ? "-" : "");
	if (magnitude >> 64)
		text_printf(out, "%llu%019llu", (u64)(magnitude / unit), (u64)(magnitude % unit));
	else
		sink_number(&(struct sink){ .out = out }, (u64)magnitude, false);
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

/* The row "(other)" has no buckets, so its percentiles are unknown. */
static struct column percentile_of(const struct table_format *format, const struct row *row,
				   const char *name, unsigned int thousandths)
{
	return (struct column){ name,
				value_widen(format, buckets_percentile(&row->buckets, row->count,
								       thousandths)),
				format->is_signed, .is_unknown = row->overflow };
}

void row_line(const struct table_format *format, const struct row *row, size_t line,
	      line_columns out)
{
	struct bucket bucket = line < row->buckets.count ? row->buckets.items[line] :
							   (struct bucket){};
	wide mean = row->sum / (row->count ?: 1);
	bool sign = format->is_signed;
	struct column *c = out;

	if (format->aggregate == AGGREGATE_HIST) {
		*c++ = (struct column){ "low", bucket.low, .is_signed = sign };
		*c++ = (struct column){ "high", bucket.high, .is_signed = sign };
		*c++ = (struct column){ "count", .value = bucket.count };
	} else if (format->aggregate == AGGREGATE_SUM) {
		*c++ = (struct column){ "sum", row->sum, .is_signed = sign };
	} else {
		*c++ = (struct column){ "count", .value = row->count };
	}
	if (format->aggregate == AGGREGATE_STATS) {
		*c++ = (struct column){ "min", value_widen(format, row->lowest),
					.is_signed = sign };
		*c++ = (struct column){ "mean", mean, .is_signed = sign };
		*c++ = (struct column){ "max", value_widen(format, row->highest),
					.is_signed = sign };
		*c++ = (struct column){ "total", row->sum, .is_signed = sign };
	} else if (format->aggregate == AGGREGATE_PERCENTILES) {
		*c++ = percentile_of(format, row, "p50", 500);
		*c++ = percentile_of(format, row, "p90", 900);
		*c++ = percentile_of(format, row, "p99", 990);
		*c++ = percentile_of(format, row, "p999", 999);
		*c++ = (struct column){ "max", value_widen(format, row->highest),
					.is_signed = sign };
	}
	*c = (struct column){};
}

/* The columns are aligned to the right for people, which does not bother awk. */
static void cells_print(const line_columns line, struct text *out)
{
	struct text number = {};

	for (const struct column *c = line; c->name; c++) {
		number.length = 0;
		wide_print(c->value, &number);
		text_printf(out, c == line ? "%12s" : " %12s",
			    c->is_unknown ? "-" : text_string(&number));
	}
	out->failed |= number.failed;
	text_free(&number);
}

static void row_print(const struct rows *rows, const struct row *row, struct text *out)
{
	static const char full[] = "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@";
	const struct buckets *buckets = &row->buckets;
	u64 most = 1;
	line_columns line;

	for (size_t i = 0; i < buckets->count; i++)
		most = max(most, buckets->items[i].count);
	for (size_t i = 0; i < row_line_count(rows->format, row); i++) {
		row_line(rows->format, row, i, line);
		cells_print(line, out);
		for (size_t key = 0; key < rows->format->keys->field_count; key++) {
			text_putc(out, ' ');
			text_puts(out, row->keys[key]);
		}
		if (rows->format->aggregate == AGGREGATE_HIST) {
			wide scaled = (wide)buckets->items[i].count * BAR_WIDTH;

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
		row_print(rows, rows_at(rows, i), out);
		spool_settle(out);
	}
}

static void keys_print_json(const struct layout *l, const struct row *row, struct text *out)
{
	const char *json = row->json;

	text_puts(out, ",\"keys\":{");
	for (size_t i = 0; i < l->field_count; i++, json += strlen(json) + 1) {
		text_printf(out, "%s\"%s\":", i ? "," : "", l->fields[i].name);
		if ((u8)*json < JSON_FORMS)
			json_form_print((enum json_form)json[0], row->keys[i], out);
		else
			text_puts(out, json);
	}
	text_putc(out, '}');
}

static void losses_print_json(const struct rows *rows, struct text *out)
{
	bool any = false;

	for (int i = 0; i < LOSSES; i++) {
		if (!rows->lost[i])
			continue;
		text_printf(out, "%s\"%s\":%llu", any ? "," : ",\"lost\":{", loss_names[i],
			    rows->lost[i]);
		any = true;
	}
	text_puts(out, any ? "}" : "");
}

static void object_print(const struct rows *rows, const struct row *row, const line_columns line,
			 struct text *out)
{
	for (const struct column *c = line; c->name; c++) {
		bool is_exact = c->value <= (wide)JSON_EXACT_MAX &&
				c->value >= -(wide)JSON_EXACT_MAX;

		text_printf(out, "%c\"%s\":", c == line ? '{' : ',', c->name);
		if (c->is_unknown) {
			text_puts(out, "null");
			continue;
		}
		text_puts(out, is_exact ? "" : "\"");
		wide_print(c->value, out);
		text_puts(out, is_exact ? "" : "\"");
	}
	keys_print_json(rows->format->keys, row, out);
	text_puts(out, row->overflow ? ",\"other\":true" : "");
	losses_print_json(rows, out);
	text_puts(out, "}\n");
}

void rows_print_json(const struct rows *rows, struct text *out)
{
	line_columns line;

	for (size_t number = 0; number < rows->count; number++) {
		const struct row *row = rows_at(rows, number);

		for (size_t i = 0; i < row_line_count(rows->format, row); i++) {
			row_line(rows->format, row, i, line);
			object_print(rows, row, line, out);
		}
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
		text_printf(out, "%s ", out->length > start ? "" : l->probe);
		wide_print(row_weight(rows, row), out);
		text_putc(out, '\n');
		spool_settle(out);
	}
}
