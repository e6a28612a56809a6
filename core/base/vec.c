// SPDX-License-Identifier: GPL-2.0-only
#include "base/vec.h"

typedef vec(char) any_vec;

void *vec_append(void *vec, size_t size)
{
	any_vec *v = vec;

	if (v->count * size == v->bytes) {
		size_t more = 2 * v->bytes ?: 8 * size;
		void *grown = budget_realloc(v->items, v->bytes, more);

		if (!grown)
			return NULL;
		v->items = grown;
		v->bytes = more;
	}
	return memset(v->items + v->count++ * size, 0, size);
}

void vec_free(void *vec)
{
	any_vec *v = vec;

	budget_free(v->items, v->bytes);
	*v = (any_vec){};
}
