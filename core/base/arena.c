// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <utlist.h>

#include "base/arena.h"
#include "base/budget.h"

/* Blocks grow with their arena, so that large objects leave little of them unused. */
#define BLOCK_MIN 2048
#define BLOCK_MAX 65536

struct arena_block {
	struct arena_block *next;
	size_t used, size;
	u64 data[];
};

void *arena_alloc(struct arena *a, size_t size)
{
	struct arena_block *block = a->blocks;
	void *memory;

	size = ALIGN(size, sizeof(u64));
	if (!block || size > block->size - block->used) {
		size_t room = max(size, min(max(a->size / 64, BLOCK_MIN), BLOCK_MAX));
		bool granted = budget_grow(a->size + room, room);

		block = granted ? calloc(1, sizeof(*block) + room) : NULL;
		if (!block) {
			budget_give(granted ? room : 0);
			a->failed = true;
			return NULL;
		}
		block->size = room;
		a->size += room;
		LL_PREPEND(a->blocks, block);
	}
	memory = (char *)block->data + block->used;
	block->used += size;
	return memory;
}

void *arena_copy(struct arena *a, const void *data, size_t size)
{
	void *copy = arena_alloc(a, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *a, const char *s, size_t length)
{
	char *copy = arena_alloc(a, length + 1);

	return copy ? memcpy(copy, s, length) : NULL;
}

char *arena_strdup(struct arena *a, const char *s)
{
	return arena_strndup(a, s, strlen(s));
}

bool arena_keep(struct arena *a, const char **string)
{
	if (!*string)
		return true;
	*string = arena_strdup(a, *string);
	return *string;
}

char *arena_printf(struct arena *a, const char *fmt, ...)
{
	char *text, *copy;
	va_list args;
	int length;

	va_start(args, fmt);
	length = vasprintf(&text, fmt, args);
	va_end(args);
	a->failed |= length < 0;
	if (length < 0)
		return NULL;
	copy = arena_strndup(a, text, length);
	free(text);
	return copy;
}

void *arena_grow(struct arena *a, void *items, size_t count, size_t size)
{
	void *grown;

	/* The capacity is the next power of two. */
	if (count & (count - 1))
		return items;
	grown = arena_alloc(a, (count ? 2 * count : 1) * size);
	return grown && count ? memcpy(grown, items, count * size) : grown;
}

void arena_join(struct arena *a, struct arena *other)
{
	LL_CONCAT(other->blocks, a->blocks);
	a->blocks = other->blocks;
	a->size += other->size;
	other->blocks = NULL;
	other->size = 0;
}

void arena_free(struct arena *a)
{
	struct arena_block *block, *next;

	LL_FOREACH_SAFE(a->blocks, block, next)
		free(block);
	budget_give(a->size);
	a->blocks = NULL;
	a->size = 0;
}
