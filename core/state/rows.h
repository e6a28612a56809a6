/* SPDX-License-Identifier: GPL-2.0-only */
/* A table's rows as they are shown. Threads: any, but table_read() is slow, so not the loop. */
#ifndef STATE_ROWS_H
#define STATE_ROWS_H

#include "record/sink.h"
#include "state/table.h"

/* Keys that read alike, such as stacks that differ in offsets, are one row. */
struct row {
	const char **keys; /* one escaped word for each of the layout's fields */
	const char *json; /* "NAME":VALUE,... */
	bool overflow; /* stands for the keys that the table had no room for */
	u64 count;
	u64 sum, lowest, highest; /* in two's complement if the operand is signed */
	u64 *buckets; /* of a histogram: BUCKETS counts */
};

struct rows {
	const struct table_format *format; /* the table's own */
	struct row *items; /* largest first */
	size_t count;
	struct arena arena;
};

/* Either table of symbols may be NULL. Free *out whatever it returns. */
int table_read(const struct table *t, const struct ksyms *ksyms, struct usyms *usyms,
	       struct rows *out);
void rows_free(struct rows *rows);

/* The buckets in rising order of their values: the number of the nth. */
int bucket_in_order(int n);
/* The lowest and highest value in a bucket, in two's complement. */
void bucket_bounds(int bucket, u64 *low, u64 *high);

/* Appends a value of the operand, with its sign. */
void rows_value_print(const struct rows *rows, u64 value, struct text *out);
/* What a row counts for in "folded": its sum for sum, else its count. */
u64 row_weight(const struct rows *rows, const struct row *row);

void rows_print_table(const struct rows *rows, struct text *out);
void rows_print_json(const struct rows *rows, struct text *out);
void rows_print_folded(const struct rows *rows, struct text *out);

#endif
