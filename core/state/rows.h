/* SPDX-License-Identifier: GPL-2.0-only */
/* These are a table's rows as shown. Threads: any, but the loop may not call rows_collect(). */
#pragma once

#include "record/loss.h"
#include "record/sink.h"
#include "state/table.h"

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
