// SPDX-License-Identifier: GPL-2.0-only
#include "record/aggregate.h"

size_t table_key_size(const struct layout *keys, enum aggregate aggregate, bool has_intervals)
{
	size_t words = (size_t)has_intervals + aggregate_has_buckets(aggregate);

	return max(layout_kept_size(keys) + words * sizeof(u64), sizeof(u64));
}
