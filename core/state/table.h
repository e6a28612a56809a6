/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe's aggregate: its maps in the kernel, and their rows as they are shown.
 * Threads: any; table_read() is slow, so not the loop.
 */
#ifndef STATE_TABLE_H
#define STATE_TABLE_H

#include "base/diag.h"
#include "bpf/state.h"
#include "record/aggregate.h"
#include "record/field.h"

struct table {
	int refs;
	struct table_format format;
	int fd, overflow_fd;
	size_t key_size;
	struct arena arena; /* for the format's layout */
};

/* It takes a copy of the format. On success the caller has a reference. */
int table_new(const struct table_format *format, struct table **out, struct diag *d);
/* Both accept NULL. The maps go with the last reference. */
struct table *table_get(struct table *t);
void table_put(struct table *t);
void table_clear(const struct table *t);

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
