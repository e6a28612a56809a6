/* SPDX-License-Identifier: GPL-2.0-only */
/* An arena holds many small objects that are freed together. A zeroed arena is empty. */
#pragma once

#include "base/base.h"

struct arena {
	struct arena_block *blocks;
	size_t size; /* the bytes of all blocks */
	bool failed; /* set by any failed allocation, so that a caller can check once */
};

/* These return NULL when memory runs out. Memory comes zeroed. */
void *arena_alloc(struct arena *a, size_t size);
void *arena_copy(struct arena *a, const void *data, size_t size);
char *arena_strndup(struct arena *a, const char *s, size_t length);
char *arena_strdup(struct arena *a, const char *s);
char *arena_printf(struct arena *a, const char *fmt, ...) __printf(2, 3);

/* Replaces *string, unless it is NULL, by a copy. Returns false if out of memory. */
bool arena_keep(struct arena *a, const char **string);

/* Returns items if it has room for one more, and otherwise a larger copy. */
void *arena_grow(struct arena *a, void *items, size_t count, size_t size);

#define arena_new(a, type) ((type *)arena_alloc(a, sizeof(type)))

/* Appends a zeroed item to an array that began as NULL. Returns the item, or NULL. */
#define arena_push(a, items, count)                                                   \
	({                                                                            \
		typeof(items) grown_ = arena_grow(a, items, count, sizeof(*(items))); \
		grown_ ? ((items) = grown_, &grown_[(count)++]) : NULL;               \
	})

/* Moves all that other holds into a. */
void arena_join(struct arena *a, struct arena *other);
void arena_free(struct arena *a);
