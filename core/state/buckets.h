/* SPDX-License-Identifier: GPL-2.0-only */
/* The ranges of values into which a row's hits fall. */
#ifndef STATE_BUCKETS_H
#define STATE_BUCKETS_H

#include "base/arena.h"
#include "bpf/state.h"
#include "record/aggregate.h"

/* Holds a signed value and an unsigned one alike. */
typedef __int128 wide __attribute__((aligned(8)));

/* For percentiles, the bounds are the least and the greatest value that it has had. */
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

/* A cell's extremes, in two's complement if the values are signed. */
u64 cell_lowest(const struct table_format *format, const struct cell *cell);
u64 cell_highest(const struct table_format *format, const struct cell *cell);

/* Where "(other)" counts a cell of that bucket. */
size_t bucket_of_other(const struct table_format *format, const struct cell *cell, u64 bucket);

/* Both return 0 or -ENOMEM. is_other is for the row "(other)". */
int buckets_add(struct buckets *b, const struct table_format *format, bool is_other,
		const struct cell *cell, u64 bucket, struct arena *arena);
/* Puts them in rising order, each once. A histogram gets the empty ones in between. */
int buckets_settle(struct buckets *b, const struct table_format *format, bool is_other,
		   struct arena *arena);

/* Of settled ones that hold total hits: the value that so many thousandths do not pass. */
u64 buckets_percentile(const struct buckets *b, u64 total, unsigned int thousandths);

#endif
