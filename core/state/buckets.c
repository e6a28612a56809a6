// SPDX-License-Identifier: GPL-2.0-only
/* A row's buckets are the ranges of values into which its hits fall. */
#include "state/rows.h"

/* A longer run of empty steps is left out. */
#define EMPTY_STEPS_SHOWN 32

const struct percentile percentiles[] = {
	{ "p50", 500 }, { "p90", 900 }, { "p99", 990 }, { "p999", 999 }, {},
};

static u64 sign_of(const struct table_format *format)
{
	return format->is_signed ? 1ULL << 63 : 0;
}

struct bucket cell_extremes(const struct table_format *format, const struct cell *cell)
{
	return (struct bucket){ value_widen(format, ~cell->lowest_inverted ^ sign_of(format)),
				value_widen(format, cell->highest ^ sign_of(format)), cell->count };
}

static size_t power_of(wide value)
{
	u64 magnitude = value < 0 ? -value : value;
	size_t bits = magnitude ? 64 - __builtin_clzll(magnitude) : 0;

	return value < 0 ? BUCKET_NEGATIVE + bits : bits;
}

/* A step may lie across two powers of two, so its hits go to the bucket of their mean. */
size_t bucket_of_other(const struct table_format *format, const struct cell *cell, u64 bucket)
{
	if (format->aggregate != AGGREGATE_HIST)
		return 0;
	return format->step ? power_of(cell_sum(cell) / (cell->count ?: 1)) : bucket;
}

static struct bucket power_bucket(size_t power)
{
	size_t bits = power > BUCKET_NEGATIVE ? power - BUCKET_NEGATIVE : power;
	wide least = (wide)1 << bits >> 1, most = ((wide)1 << bits) - 1;

	if (power > BUCKET_NEGATIVE)
		return (struct bucket){ .low = -most, .high = -least };
	return (struct bucket){ .low = least, .high = most };
}

static void bucket_push(struct buckets *b, struct bucket bucket, struct arena *arena)
{
	if (arena_push(arena, b->items, b->count))
		b->items[b->count - 1] = bucket;
}

void buckets_add(struct buckets *b, const struct table_format *format, bool is_other,
		 const struct cell *cell, u64 bucket, struct arena *arena)
{
	struct bucket bounds = cell_extremes(format, cell);

	if (format->aggregate == AGGREGATE_HIST && format->step && !is_other) {
		bounds.low = value_widen(format, bucket) * format->step;
		bounds.high = bounds.low + format->step - 1;
	} else if (format->aggregate == AGGREGATE_HIST) {
		bounds = power_bucket(bucket % BUCKETS);
	}
	bounds.count = cell->count;
	/* The first and the last bucket are cut off where the range of the values ends. */
	bounds.low = max(bounds.low, value_widen(format, sign_of(format)));
	bounds.high = min(bounds.high, value_widen(format, ~sign_of(format)));
	bucket_push(b, bounds, arena);
}

static int by_low(const void *a, const void *b)
{
	return compare(((const struct bucket *)a)->low, ((const struct bucket *)b)->low);
}

void buckets_sort(struct buckets *b, const struct table_format *format, bool is_other,
		  struct arena *arena)
{
	const struct buckets given = *b;
	u64 step = is_other ? 0 : format->step; /* 0 means powers of two */

	qsort(b->items, b->count, sizeof(*b->items), by_low);
	*b = (struct buckets){};
	for (size_t i = 0; !arena->failed && i < given.count; i++) {
		struct bucket next = given.items[i], *last = i ? &b->items[b->count - 1] : NULL;
		wide low = last ? last->high + 1 : next.low;
		bool fills_gap = format->aggregate == AGGREGATE_HIST &&
				 (!step || next.low - low <= (wide)step * EMPTY_STEPS_SHOWN);

		if (last && next.low <= last->high) {
			last->high = max(last->high, next.high);
			last->count += next.count;
			continue;
		}
		for (; fills_gap && low < next.low && !arena->failed;
		     low = b->items[b->count - 1].high + 1) {
			struct bucket one_step = { .low = low, .high = low + step - 1 };

			bucket_push(b, step ? one_step : power_bucket(power_of(low)), arena);
		}
		bucket_push(b, next, arena);
	}
}

/* A bucket is at most a sixteenth of its values wide, so its middle is within a 32nd of each. */
wide buckets_percentile(const struct buckets *b, u64 total, const struct percentile *p)
{
	u64 rank = ((wide)total * p->thousandths + 999) / 1000, so_far = 0;

	for (size_t i = 0; i < b->count; i++) {
		so_far += b->items[i].count;
		if (so_far >= rank)
			return (b->items[i].low + b->items[i].high) / 2;
	}
	return 0;
}
