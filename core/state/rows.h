/* SPDX-License-Identifier: GPL-2.0-only */
/* These are a table's rows as shown. Threads: any, but the loop may not call rows_collect(). */
#pragma once

#include "record/loss.h"
#include "record/sink.h"
#include "state/table.h"

/* This type holds any signed or unsigned 64-bit value, and any sum of them. */
typedef __int128 wide __attribute__((aligned(8)));

/* A bucket is a range of values. With percentiles, it spans only those that it has got. */
struct bucket {
	wide low, high;
	u64 count;
};

struct buckets {
	struct bucket *items;
	size_t count;
};

static inline wide value_widen(const struct table_format *format, u64 value)
{
	return format->is_signed ? (wide)(s64)value : (wide)value;
}

/* Returns the sum of a cell that a cell_visitor has got. */
static inline wide cell_sum(const struct cell *cell)
{
	return (wide)((unsigned __int128)cell->wraps << 64 | cell->sum);
}

/* Keys that print alike, such as stacks that differ only in offsets, make one row. */
struct row {
	/* A packed row has only as many of these members as its table needs. */
	u64 count;
	wide sum;
	u64 lowest, highest; /* in two's complement if the operand is signed */
	struct buckets buckets; /* for hist and percentiles */
	const u8 *key; /* with intervals: one of the row's keys, as the kernel has it */
	u64 first_ns; /* the time of that key's first hit */

	const char **keys; /* one escaped word for each of the layout's fields */
	const char *json; /* for each key an enum json_form or else its JSON, and a NUL */
	bool overflow; /* the row "(other)", for the keys that the table had no room for */
};

struct rows {
	/* The caller fills these in, and zeroes the rest. Either table of symbols may be NULL. */
	const struct table_format *format;
	const struct ksyms *ksyms;
	struct usyms *usyms;
	bool with_json; /* the rows are for rows_print_json() */
	u64 lost[LOSSES]; /* the hits that the rows lack */

	struct packed_row **packed; /* largest first; NULL until they are collected */
	size_t count;
	struct row *current; /* the row that rows_at() gave last */
	struct arena arena;
};

/* Rows are made of the cells of a table, of a table's interval, or of a span's entries. */
typedef int cells_reader(void *source, cell_visitor *visit, void *context);

/* The caller frees the rows, whatever this returns. They may then be collected again. */
int rows_collect(struct rows *rows, cells_reader *read_cells, void *source);
void rows_free(struct rows *rows);
/* Returns a row, which is valid until the next call. */
const struct row *rows_at(const struct rows *rows, size_t i);

/* buckets.c. Returns a cell's least and greatest value, and its count. */
struct bucket cell_extremes(const struct table_format *format, const struct cell *cell);

/* Returns the bucket of the row "(other)" in which a cell of that bucket counts. */
size_t bucket_of_other(const struct table_format *format, const struct cell *cell, u64 bucket);

/* Only the arena tells whether the next two have failed. is_other is set for the row "(other)". */
void buckets_add(struct buckets *b, const struct table_format *format, bool is_other,
		 const struct cell *cell, u64 bucket, struct arena *arena);
/* Sorts one or more buckets and merges those that overlap. A histogram gets the empty ones too. */
void buckets_sort(struct buckets *b, const struct table_format *format, bool is_other,
		  struct arena *arena);

/* These are the percentiles that are shown. The last has a NULL name. */
extern const struct percentile {
	const char *name;
	unsigned int thousandths;
} percentiles[];

/* Returns the value that so many thousandths of the hits do not exceed. Needs sorted buckets. */
wide buckets_percentile(const struct buckets *b, u64 total, const struct percentile *p);

#define COLUMNS_MAX 6

struct column {
	const char *name;
	wide value;
	bool is_count; /* otherwise it has the sign and the unit of the table's values */
	bool is_unknown;
};

/* These are the values of one line of a table, before its keys. A NULL name ends them. */
typedef struct column line_columns[COLUMNS_MAX + 1];

/* A row has one line, or in a histogram one for each bucket. */
size_t row_line_count(const struct table_format *format, const struct row *row);
/* Gives a line's columns. Their names are right even past the last line, or for a zeroed row. */
void row_line(const struct table_format *format, const struct row *row, size_t line,
	      line_columns out);

/* This holds any wide number in decimal, with a NUL. */
#define WIDE_TEXT 48

char *wide_spell(wide value, char out[WIDE_TEXT]);
/* The string lasts to the end of the block. */
#define wide_string(value) wide_spell(value, (char[WIDE_TEXT]){})
/* Appends " # @lost count=N where=CAUSE" for each cause for which the rows lack hits. */
void rows_losses_print(const struct rows *rows, struct text *out);
/* Returns a row's weight in "folded": its sum if the table sums, and otherwise its count. */
wide row_weight(const struct rows *rows, const struct row *row);

typedef void rows_printer(const struct rows *rows, struct text *out);
void rows_print_table(const struct rows *rows, struct text *out);
void rows_print_json(const struct rows *rows, struct text *out);
void rows_print_pretty(const struct rows *rows, struct text *out);
void rows_print_folded(const struct rows *rows, struct text *out);
