// SPDX-License-Identifier: GPL-2.0-only
#include "base/vec.h"

void *vec_append(void **items, size_t *count, size_t *capacity, size_t size)
{
	if (*count == *capacity) {
		size_t more = *capacity ? 2 * *capacity : 8;
		void *grown = budget_realloc(*items, *capacity * size, more * size);

		if (!grown)
			return NULL;
		*items = grown;
		*capacity = more;
	}
	return memset((char *)*items + (*count)++ * size, 0, size);
}
