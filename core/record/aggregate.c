// SPDX-License-Identifier: GPL-2.0-only
#include "record/aggregate.h"
#include "record/layout.h"

bool table_has_keys(const struct table_format *format)
{
	return format->keys->field_count || format->step ||
	       format->aggregate == AGGREGATE_PERCENTILES;
}

struct key_shape key_shape_of(const struct layout *keys, enum aggregate aggregate,
			      bool has_intervals)
{
	struct key_shape shape = {};

	for (size_t i = 0; i < keys->field_count; i++)
		shape.stack_count += shape_is_stack(keys->fields[i].shape);
	shape.pieces = (int)layout_kept_size(keys) - shape.stack_count * STACK_BYTES_MAX;
	shape.phase = shape.pieces + shape.stack_count * (int)sizeof(struct stack_piece);
	shape.bucket = shape.phase + (has_intervals ? 8 : 0);
	shape.size = shape.bucket + (aggregate_has_buckets(aggregate) ? 8 : 0);
	return shape;
}
