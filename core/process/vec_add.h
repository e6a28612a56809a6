/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PROCESS_VEC_ADD_H
#define PROCESS_VEC_ADD_H

#include "base/vec.h"

/* Appends a copy of the item. Returns 0 or -ENOMEM. */
#define vec_add(v, ...)                                                          \
	({                                                                       \
		typeof(*(v)->items) item_ = (__VA_ARGS__), *slot_ = vec_push(v); \
		slot_ ? (*slot_ = item_, 0) : -ENOMEM;                           \
	})

/* Calls bsearch() on a sorted vector, which may be empty. */
#define vec_search(v, key, order) \
	((v)->count ? bsearch(key, (v)->items, (v)->count, sizeof(*(v)->items), order) : NULL)

#endif
