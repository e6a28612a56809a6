// SPDX-License-Identifier: GPL-2.0-only
/* "table", "table.json" and "folded". */
#include "state/rows.h"

#define BAR_WIDTH 40

int bucket_in_order(int n)
{
	return n < BUCKET_NEGATIVE ? BUCKETS - 1 - n : n - BUCKET_NEGATIVE;
}

void bucket_bounds(int bucket, u64 *low, u64 *high)
{
	int bits = bucket > BUCKET_NEGATIVE ? bucket - BUCKET_NEGATIVE : bucket;
	u64 least = bits > 0 ? 1ULL << (bits - 1) : 0, most = bits ? least - 1 + least : 0;

	*low = bucket > BUCKET_NEGATIVE ? -min(most, 1ULL << 63) : least;
	*high = bucket > BUCKET_NEGATIVE ? -least : most;
}

static enum aggregate aggregate_of(const struct rows *rows)
{
	return rows->format->aggregate;
}

static void value_print(const struct rows *rows, u64 value, enum style style, struct text *out)
{
	sink_number(&(struct sink){ .out = out, .style = style }, value, rows->format->is_signed);
}

void rows_value_print(const struct rows *rows, u64 value, struct text *out)
{
	value_print(rows, value, STYLE_TEXT, out);
}

u64 row_weight(const struct rows *rows, const struct row *row)
{
	if (aggregate_of(rows) != AGGREGATE_SUM)
		return row->count;
	return rows->format->is_signed && (s64)row->sum < 0 ? 0 : row->sum;
}

struct column {
	const char *name;
	u64 value;
};

/* A row's values, ended by a NULL name. */
static void columns_of(const struct rows *rows, const struct row *row, struct column out[6])
{
	u64 count = row->count ?: 1;
	u64 mean = rows->format->is_signed ? (u64)((s64)row->sum / (s64)count) : row->sum / count;

	memset(out, 0, 6 * sizeof(*out));
	out[0] = aggregate_of(rows) == AGGREGATE_SUM ? (struct column){ "sum", row->sum } :
						       (struct column){ "count", row->count };
	if (aggregate_of(rows) != AGGREGATE_STATS)
		return;
	out[1] = (struct column){ "min", row->lowest };
	out[2] = (struct column){ "mean", mean };
	out[3] = (struct column){ "max", row->highest };
	out[4] = (struct column){ "total", row->sum };
}

/* Right-aligned, for eyes; awk does not mind. */
static void cell_print(const struct rows *rows, u64 value, bool first, struct text *out)
{
	struct text number = {};

	rows_value_print(rows, value, &number);
	text_printf(out, first ? "%12s" : " %12s", text_string(&number));
	out->failed |= number.failed;
	text_free(&number);
}

static void keys_print(const struct rows *rows, const struct row *row, struct text *out)
{
	for (size_t i = 0; i < rows->format->keys->field_count; i++) {
		text_putc(out, ' ');
		text_puts(out, row->keys[i]);
	}
}

/* From the first bucket that has a count to the last. */
static void bucket_span(const struct row *row, int *first, int *last)
{
	for (*first = 0; *first < BUCKETS - 1 && !row->buckets[bucket_in_order(*first)];)
		++*first;
	for (*last = BUCKETS - 1; *last > *first && !row->buckets[bucket_in_order(*last)];)
		--*last;
}

static void histogram_print(const struct rows *rows, const struct row *row, struct text *out)
{
	static const char full[] = "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@";
	u64 most = 1, low, high;
	int first, last;

	for (int bucket = 0; bucket < BUCKETS; bucket++)
		most = max(most, row->buckets[bucket]);
	bucket_span(row, &first, &last);
	for (int n = first; n <= last; n++) {
		u64 count = row->buckets[bucket_in_order(n)];

		bucket_bounds(bucket_in_order(n), &low, &high);
		cell_print(rows, low, true, out);
		cell_print(rows, high, false, out);
		cell_print(rows, count, false, out);
		keys_print(rows, row, out);
		text_printf(out, " |%.*s\n",
			    (int)(ALIGN((unsigned __int128)count * BAR_WIDTH, most) / most), full);
	}
}

static void header_print(const struct rows *rows, struct text *out)
{
	struct column columns[6] = { { "low", 0 }, { "high", 0 }, { "count", 0 } };

	if (aggregate_of(rows) != AGGREGATE_HIST)
		columns_of(rows, &(struct row){}, columns);
	for (struct column *c = columns; c->name; c++)
		text_printf(out, c == columns ? "#%11s" : " %12s", c->name);
	for (size_t i = 0; i < rows->format->keys->field_count; i++)
		text_printf(out, " %s", rows->format->keys->fields[i].name);
	text_puts(out, aggregate_of(rows) == AGGREGATE_HIST ? " bar\n" : "\n");
}

void rows_print_table(const struct rows *rows, struct text *out)
{
	header_print(rows, out);
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		struct column columns[6];

		if (aggregate_of(rows) == AGGREGATE_HIST) {
			histogram_print(rows, row, out);
			continue;
		}
		columns_of(rows, row, columns);
		for (struct column *c = columns; c->name; c++)
			cell_print(rows, c->value, c == columns, out);
		keys_print(rows, row, out);
		text_putc(out, '\n');
	}
}

static void object_print(const struct rows *rows, const struct row *row,
			 const struct column *columns, struct text *out)
{
	for (const struct column *c = columns; c->name; c++) {
		text_printf(out, "%c\"%s\":", c == columns ? '{' : ',', c->name);
		value_print(rows, c->value, STYLE_JSON, out);
	}
	text_printf(out, ",\"keys\":{%s}%s}\n", row->json, row->overflow ? ",\"other\":true" : "");
}

void rows_print_json(const struct rows *rows, struct text *out)
{
	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		struct column columns[6] = { { "low", 0 }, { "high", 0 }, { "count", 0 } };
		int first, last;

		if (aggregate_of(rows) != AGGREGATE_HIST) {
			columns_of(rows, row, columns);
			object_print(rows, row, columns, out);
			continue;
		}
		for (bucket_span(row, &first, &last); first <= last; first++) {
			bucket_bounds(bucket_in_order(first), &columns[0].value, &columns[1].value);
			columns[2].value = row->buckets[bucket_in_order(first)];
			object_print(rows, row, columns, out);
		}
	}
}

void rows_print_folded(const struct rows *rows, struct text *out)
{
	const struct layout *l = rows->format->keys;

	for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
		size_t start = out->length;

		for (size_t i = 0; i < l->field_count; i++) {
			if ((shape_is_stack(l->fields[i].shape) && streq(row->keys[i], "\"\"")) ||
			    (row->overflow && i))
				continue;
			text_puts(out, out->length > start ? ";" : "");
			text_puts(out, row->keys[i]);
		}
		text_printf(out, "%s %llu\n", out->length > start ? "" : l->probe,
			    row_weight(rows, row));
	}
}
