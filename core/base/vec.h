/* SPDX-License-Identifier: GPL-2.0-only */
/* A vec is a growing array that, unlike utarray, survives a failed allocation. */
#pragma once

#include "base/base.h"
#include "base/budget.h"

#define vec(type)             \
	struct {              \
		type *items;  \
		size_t count; \
		size_t bytes; \
	}

/* Appends a zeroed item and returns it, or NULL. Earlier items may move. */
#define vec_push(v) ((typeof((v)->items))vec_append(v, sizeof(*(v)->items)))

/* Appends a copy of the item. Returns 0 or -ENOMEM. */
#define vec_add(v, ...)                                                          \
	({                                                                       \
		typeof(*(v)->items) item_ = (__VA_ARGS__), *slot_ = vec_push(v); \
		slot_ ? (*slot_ = item_, 0) : -ENOMEM;                           \
	})

/* Calls bsearch() on a sorted vector, which may be empty. */
#define vec_search(v, key, order) \
	((v)->count ? bsearch(key, (v)->items, (v)->count, sizeof(*(v)->items), order) : NULL)

#define vec_for_each(item, v) \
	for (typeof(*(v)->items) *item = (v)->items; item && item < (v)->items + (v)->count; item++)

#define vec_sort(v, order)                                                         \
	do {                                                                       \
		if ((v)->count)                                                    \
			qsort((v)->items, (v)->count, sizeof(*(v)->items), order); \
	} while (0)

void *vec_append(void *vec, size_t size);
void vec_free(void *vec);
