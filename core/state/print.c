// SPDX-License-Identifier: GPL-2.0-only
/* Prints the files "table", "table.json" and "folded". */
#include "state/rows.h"

#define BAR_WIDTH 40

static void number_print(u64 value, bool is_signed, enum style style, struct text *out)
{
	sink_number(&(struct sink){ .out = out, .style = style }, value, is_signed);
}

void rows_value_print(const struct rows *rows, u64 value, struct text *out)
{
	number_print(value, rows->format->is_signed, STYLE_TEXT, out);
}

u64 row_weight(const struct rows *rows, const struct row *row)
{
	if (rows->format->aggregate != AGGREGATE_SUM)
		return row->count;
	return rows->format->is_signed && (s64)row->sum < 0 ? 0 : row->sum;
}

size_t row_line_count(const struct table_format *format, const struct row *row)
{
	return format->aggregate == AGGREGATE_HIST ? row->buckets.count : 1;
}

/* The row "(other)" has no buckets, so its percentiles are unknown. */
static struct column percentile_of(const struct table_format *format, const struct row *row,
				   const char *name, unsigned int thousandths)
{
	return (struct column){ name, buckets_percentile(&row->buckets, row->count, thousandths),
				format->is_signed, .is_unknown = row->overflow };
}

void row_line(const struct table_format *format, const struct row *row, size_t line,
	      line_columns out)
{
	struct bucket bucket = line < row->buckets.count ? row->buckets.items[line] :
							   (struct bucket){};
	u64 mean = (u64)(value_widen(format, row->sum) / (row->count ?: 1));
	bool sign = format->is_signed;
	struct column *c = out;

	if (format->aggregate == AGGREGATE_HIST) {
		*c++ = (struct column){ "low", (u64)bucket.low, .is_signed = sign };
		*c++ = (struct column){ "high", (u64)bucket.high, .is_signed = sign };
		*c++ = (struct column){ "count", .value = bucket.count };
	} else if (format->aggregate == AGGREGATE_SUM) {
		*c++ = (struct column){ "sum", row->sum, .is_signed = sign };
	} else {
		*c++ = (struct column){ "count", .value = row->count };
	}
	if (format->aggregate == AGGREGATE_STATS) {
		*c++ = (struct column){ "min", row->lowest, .is_signed = sign };
		*c++ = (struct column){ "mean", mean, .is_signed = sign };
		*c++ = (struct column){ "max", row->highest, .is_signed = sign };
		*c++ = (struct column){ "total", row->sum, .is_signed = sign };
	} else if (format->aggregate == AGGREGATE_PERCENTILES) {
		*c++ = percentile_of(format, row, "p50", 500);
		*c++ = percentile_of(format, row, "p90", 900);
		*c++ = percentile_of(format, row, "p99", 990);
		*c++ = percentile_of(format, row, "p999", 999);
		*c++ = (struct column){ "max", row->highest, .is_signed = sign };
	}
	*c = (struct column){};
}

/* The columns are aligned to the right for people, which does not bother awk. */
static void cells_print(const line_columns line, struct text *out)
{
	struct text number = {};

	for (const struct column *c = line; c->name; c++) {
		number.length = 0;
		number_print(c->value, c->is_signed, STYLE_TEXT, &number);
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
	text_puts(out, rows->format->aggregate == AGGREGATE_HIST ? " bar\n" : "\n");
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++)
		row_print(rows, row, out);
}

static void object_print(const struct row *row, const line_columns line, struct text *out)
{
	for (const struct column *c = line; c->name; c++) {
		text_printf(out, "%c\"%s\":", c == line ? '{' : ',', c->name);
		if (c->is_unknown)
			text_puts(out, "null");
		else
			number_print(c->value, c->is_signed, STYLE_JSON, out);
	}
	text_printf(out, ",\"keys\":{%s}%s}\n", row->json, row->overflow ? ",\"other\":true" : "");
}

void rows_print_json(const struct rows *rows, struct text *out)
{
	line_columns line;

	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		for (size_t i = 0; i < row_line_count(rows->format, row); i++) {
			row_line(rows->format, row, i, line);
			object_print(row, line, out);
		}
	}
}

void rows_print_folded(const struct rows *rows, struct text *out)
{
	const struct layout *l = rows->format->keys;

	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		size_t start = out->length;

		for (size_t i = 0; i < l->field_count; i++) {
			bool is_empty_stack = shape_is_stack(l->fields[i].shape) &&
					      streq(row->keys[i], "\"\"");

			if (is_empty_stack || (row->overflow && i))
				continue;
			text_puts(out, out->length > start ? ";" : "");
			text_puts(out, row->keys[i]);
		}
		text_printf(out, "%s %llu\n", out->length > start ? "" : l->probe,
			    row_weight(rows, row));
	}
}
