/* SPDX-License-Identifier: GPL-2.0-only */
/* A row's buckets are the ranges of values into which its hits fall. */
#pragma once

#include "base/arena.h"
#include "bpf/state.h"
#include "record/aggregate.h"

/* This type holds any signed or unsigned 64-bit value, and any sum of them. */
typedef __int128 wide __attribute__((aligned(8)));

/* A bucket of percentiles has as its bounds the least and the greatest value that it got. */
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

/* Returns a cell's least and greatest value, and its count. */
struct bucket cell_extremes(const struct table_format *format, const struct cell *cell);

/* Returns the bucket of the row "(other)" in which a cell of that bucket counts. */
size_t bucket_of_other(const struct table_format *format, const struct cell *cell, u64 bucket);

/* The next two return 0 or -ENOMEM. is_other is set for the row "(other)". */
int buckets_add(struct buckets *b, const struct table_format *format, bool is_other,
		const struct cell *cell, u64 bucket, struct arena *arena);
/* Sorts one or more buckets and merges those that overlap. A histogram gets the empty ones too. */
int buckets_sort(struct buckets *b, const struct table_format *format, bool is_other,
		 struct arena *arena);

/* These are the percentiles that are shown. The last has a NULL name. */
extern const struct percentile {
	const char *name;
	unsigned int thousandths;
} percentiles[];

/* Returns the value that so many thousandths of the hits do not exceed. Needs sorted buckets. */
wide buckets_percentile(const struct buckets *b, u64 total, const struct percentile *p);
