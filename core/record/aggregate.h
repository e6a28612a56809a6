/* SPDX-License-Identifier: GPL-2.0-only */
/* These types describe a table's contents, which the programs write and the daemon reads. */
#pragma once

#include "base/types.h"

struct layout;

/* A piece has up to seven frames of a stack, after zeros. state/table.h explains pieces. */
struct stack_piece {
	u64 frames[7];
	u64 parent; /* the id of the next piece towards the root; at the root, the phase */
};

#define PIECE_FRAME_BYTES ((int)offsetof(struct stack_piece, parent))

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
	bool is_signed; /* the aggregated value is signed */
	bool is_duration; /* it is a length of time, in nanoseconds */
	bool of_samples; /* the hits are a clock's samples */
	const struct layout *keys;
	u64 step; /* the width of a histogram's buckets; 0 for powers of two */
	u64 room; /* the most keys that the table holds */
	bool has_intervals;
};

/* Tells whether a key has a cell for each range of values. */
static inline bool aggregate_has_buckets(enum aggregate aggregate)
{
	return aggregate == AGGREGATE_HIST || aggregate == AGGREGATE_PERCENTILES;
}

/*
 * A key in the kernel's map starts with its fields, with room for their longest text. Then come the
 * last piece of each stack, the interval's phase and the bucket, if the table has them.
 */
struct key_shape {
	int pieces, phase, bucket, size; /* offsets */
	int stack_count;
};

struct key_shape key_shape_of(const struct layout *keys, enum aggregate aggregate,
			      bool has_intervals);
