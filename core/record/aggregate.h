/* SPDX-License-Identifier: GPL-2.0-only */
/* What a table holds: the programs fill it, and the daemon reads it. */
#ifndef RECORD_AGGREGATE_H
#define RECORD_AGGREGATE_H

#include "record/layout.h"

enum aggregate {
	AGGREGATE_NONE,
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_STATS,
	AGGREGATE_HIST,
	AGGREGATE_PERCENTILES,
	AGGREGATES,
};

struct table_format {
	enum aggregate aggregate;
	bool is_signed; /* the value that it aggregates */
	bool of_samples; /* its hits are a clock's */
	const struct layout *keys;
	u64 step; /* the width of a histogram's buckets; 0 for powers of two */
	u64 room; /* for so many keys */
	bool has_intervals;
};

/* Whether a key has a cell for each range of values. */
static inline bool aggregate_has_buckets(enum aggregate aggregate)
{
	return aggregate == AGGREGATE_HIST || aggregate == AGGREGATE_PERCENTILES;
}

/*
 * A key in the kernel's map is its fields, with their text and stacks at the longest. A word for
 * the interval's turn follows if it has intervals, and then one for the bucket if it has those.
 */
size_t table_key_size(const struct layout *keys, enum aggregate aggregate, bool has_intervals);

#endif
