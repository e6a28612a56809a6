// SPDX-License-Identifier: GPL-2.0-only
/* Prints the file "table.txt". It goes over the lines twice, first only to measure the columns. */
#include "base/spool.h"
#include "record/pretty.h"
#include "state/rows.h"

#define BAR_WIDTH 40
#define GAP 2
/* A wider key pushes only its own line aside, and a stack that would start later goes below. */
#define COLUMN_WIDTH_MAX 48

struct sheet {
	const struct table_format *format;
	struct text *out; /* NULL while it measures */
	struct text cell;
	size_t widths[COLUMNS_MAX + LIMIT_FIELDS + 1];
	size_t next, start; /* the number of the line's next column, and where that starts */
	bool has_ranges; /* some bucket holds more than one value */
	size_t stack_count;
	const struct field *stack; /* the only stack, if it has a column */
};

/* Puts the sheet's cell in the line's next column, and empties it. */
static void cell_put(struct sheet *s, bool to_right)
{
	size_t width = pretty_column(&s->cell), *room = &s->widths[s->next++];

	if (!s->out) {
		*room = max(*room, min(width, COLUMN_WIDTH_MAX));
	} else if (s->cell.length) {
		text_puts(s->out, s->start ? "  " : "");
		pretty_pad(s->out, s->start + (to_right ? *room - min(width, *room) : 0));
		text_add(s->out, s->cell.data, s->cell.length);
	}
	s->start += *room + GAP;
	s->cell.length = 0;
}

static void heading_add(struct sheet *s, const char *name)
{
	for (; *name; name++)
		text_putc(&s->cell, (char)toupper((u8)*name));
}

static void line_end(struct sheet *s)
{
	if (s->out)
		text_putc(s->out, '\n');
	s->next = s->start = 0;
}

/* Puts a line's values, or with no row their headings. */
static void values_put(struct sheet *s, const struct row *row, size_t number)
{
	const struct table_format *format = s->format;
	line_columns line;

	row_line(format, row ?: &(struct row){}, number, line);
	for (const struct column *c = line; c->name; c++) {
		bool is_high = streq(c->name, "high"), is_low = streq(c->name, "low");

		if (is_high && !s->has_ranges)
			continue;
		/* A range of time reads best up to where the next begins, as from 1ms to 2ms. */
		if (!row)
			heading_add(s, is_low && !s->has_ranges ? "value" : c->name);
		else if (c->is_unknown)
			text_putc(&s->cell, '-');
		else if (format->is_duration && !c->is_count)
			pretty_duration(c->value + is_high, format->step && !row->overflow,
					&s->cell);
		else
			text_puts(&s->cell, wide_string(c->value));
		cell_put(s, true);
	}
}

/* Puts the keys that are not stacks, or with no row their headings. */
static void keys_put(struct sheet *s, const struct row *row)
{
	const struct layout *l = s->format->keys;
	size_t shown = 0;

	for (size_t i = 0; i < l->field_count; i++) {
		const struct field *f = &l->fields[i];
		bool is_quantity = field_is_number(f) && !f->names &&
				   (f->type->flags & TYPE_DECIMAL);

		if (pretty_rank(f))
			continue;
		if (!row)
			heading_add(s, f->name);
		else if (!row->overflow || !shown++)
			pretty_value(f, row->keys[i], &s->cell);
		cell_put(s, is_quantity);
	}
	if (row && row->overflow && !shown) {
		text_puts(&s->cell, "(other)");
		cell_put(s, false);
	}
}

static void stacks_print(struct sheet *s, const struct row *row)
{
	const struct layout *l = s->format->keys;

	if (!s->out || row->overflow)
		return;
	if (s->stack) {
		text_puts(s->out, "  ");
		pretty_pad(s->out, s->start);
		pretty_frames(row->keys[s->stack - l->fields], s->out);
	}
	for (int rank = 1; !s->stack && rank < PRETTY_RANKS; rank++)
		for (size_t i = 0; i < l->field_count; i++)
			if (pretty_rank(&l->fields[i]) == rank)
				pretty_stack(&l->fields[i], row->keys[i], s->out);
}

static void header_put(struct sheet *s)
{
	values_put(s, NULL, 0);
	if (s->format->aggregate != AGGREGATE_HIST)
		keys_put(s, NULL);
	if (s->stack) {
		heading_add(s, s->stack->name);
		cell_put(s, false);
	}
	line_end(s);
}

/* Each key has a histogram of its own, under a title. */
static void histogram_put(struct sheet *s, const struct row *row)
{
	static const char *const ends[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	const struct layout *l = s->format->keys;
	const struct buckets *buckets = &row->buckets;
	u64 most = 1;

	if (s->out) {
		for (size_t i = 0; !row->overflow && i < l->field_count; i++)
			if (!pretty_rank(&l->fields[i]))
				pretty_field(&l->fields[i], row->keys[i], PRETTY_MARGIN, s->out);
		text_puts(s->out, row->overflow ? "(other)" : "");
		stacks_print(s, row);
		text_puts(s->out, pretty_column(s->out) ? "\n" : "");
	}
	header_put(s);
	for (size_t i = 0; i < buckets->count; i++)
		most = max(most, buckets->items[i].count);
	for (size_t i = 0; i < buckets->count; i++) {
		/* A bar has eighths of a column, and any hit shows. */
		size_t eighths = ((wide)buckets->items[i].count * BAR_WIDTH * 8 + most - 1) / most;

		values_put(s, row, i);
		for (size_t full = 0; full < eighths / 8; full++)
			text_puts(&s->cell, "█");
		text_puts(&s->cell, ends[eighths % 8]);
		cell_put(s, false);
		line_end(s);
	}
}

static void rows_put(struct sheet *s, const struct rows *rows)
{
	bool is_histogram = s->format->aggregate == AGGREGATE_HIST;

	if (!is_histogram || !rows->count)
		header_put(s);
	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = rows_at(rows, i);

		if (i && (is_histogram || s->stack_count))
			line_end(s);
		if (is_histogram) {
			histogram_put(s, row);
		} else {
			values_put(s, row, 0);
			keys_put(s, row);
			stacks_print(s, row);
			line_end(s);
		}
		if (s->out)
			spool_settle(s->out);
	}
}

void rows_print_pretty(const struct rows *rows, struct text *out)
{
	struct sheet s = { rows->format, .has_ranges = rows->format->step != 1 };
	const struct layout *l = rows->format->keys;
	size_t start = 0;

	for (size_t i = 0; !s.has_ranges && i < rows->count; i++)
		s.has_ranges = rows_at(rows, i)->overflow;
	rows_put(&s, rows);

	/* A lone stack gets a column, if that leaves room for its frames. */
	for (size_t i = 0; i < l->field_count; i++)
		if (pretty_rank(&l->fields[i]) && !s.stack_count++)
			s.stack = &l->fields[i];
	for (size_t i = 0; s.widths[i]; i++)
		start += s.widths[i] + GAP;
	if (s.stack_count > 1 || start > COLUMN_WIDTH_MAX || s.format->aggregate == AGGREGATE_HIST)
		s.stack = NULL;

	for (int cause = 0; cause < LOSSES; cause++)
		if (rows->lost[cause])
			pretty_loss(cause, rows->lost[cause], NULL, -1, out);
	s.out = out;
	rows_put(&s, rows);
	out->failed |= s.cell.failed;
	text_free(&s.cell);
}
