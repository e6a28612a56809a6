// SPDX-License-Identifier: GPL-2.0-only
#include "base/limits.h"
#include "record/aggregate.h"

size_t table_key_size(const struct layout *keys, enum aggregate aggregate)
{
	size_t size = keys->size;

	for (size_t i = 0; i < keys->field_count; i++) {
		const struct field *f = &keys->fields[i];

		if (shape_is_stack(f->shape))
			size += (LIMIT_FRAMES + 1) * sizeof(u64);
		else if (shape_is_located(f->shape))
			size += (LIMIT_KEY_STRING + 1UL) * field_string_count(f);
	}
	if (aggregate == AGGREGATE_HIST)
		size += sizeof(u64);
	return max(size, sizeof(u64));
}
