// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>

#include "stream/history.h"
#include "base/budget.h"

void history_init(struct history *h, size_t size)
{
	*h = (struct history){ .capacity = ALIGN(max(size, HISTORY_MIN), CHUNK_SIZE) / CHUNK_SIZE };
}

static struct chunk **chunk_slot(const struct history *h, u64 position)
{
	return &h->chunks[position / CHUNK_SIZE % h->capacity];
}

static void chunk_seal(struct history *h)
{
	if (h->room)
		(*chunk_slot(h, h->end))->used = h->end % CHUNK_SIZE;
	h->end = ALIGN(h->end + !!h->room, CHUNK_SIZE);
	h->room = h->room_end = NULL;
}

/* A history gets its first chunks even if the budget is full, so that records keep flowing. */
static struct chunk *chunk_new(const struct history *h)
{
	enum claim claim = h->end - h->start < HISTORY_MIN ? CLAIM_NEEDED : CLAIM_LASTING;
	size_t page = getpagesize(), skipped;
	struct chunk *chunk = budget_malloc(sizeof(*chunk), claim);

	if (!chunk)
		return NULL;
	/* One system call costs less than a fault for each page. */
	skipped = -(size_t)chunk % page;
	if (skipped < sizeof(*chunk))
		madvise((u8 *)chunk + skipped, sizeof(*chunk) - skipped, MADV_POPULATE_WRITE);
	return chunk;
}

bool history_extend(struct history *h, eviction_callback *evicted, void *context)
{
	struct chunk *chunk = NULL;

	if (!h->chunks && !(h->chunks = calloc(h->capacity, sizeof(struct chunk *))))
		return false;
	chunk_seal(h);
	if (h->end - h->start < h->capacity * CHUNK_SIZE)
		chunk = chunk_new(h);
	while (!chunk && h->start < h->end) {
		chunk = *chunk_slot(h, h->start);
		evicted(context, h, chunk);
		*chunk_slot(h, h->start) = NULL;
		h->start += CHUNK_SIZE;
		if (--chunk->refs)
			chunk = chunk_new(h);
	}
	if (!chunk)
		return false;
	chunk->refs = 1;
	*chunk_slot(h, h->end) = chunk;
	h->room = (u8 *)chunk->data;
	h->room_end = h->room + CHUNK_SIZE;
	return true;
}

void history_empty(struct history *h)
{
	chunk_seal(h);
	history_free(h);
	h->start = h->end;
	h->dropped = 0;
}

int history_unshare(struct history *h)
{
	for (u64 position = h->start; position < h->end; position += CHUNK_SIZE) {
		struct chunk *shared = *chunk_slot(h, position), *own;

		if (shared->refs == 1)
			continue;
		own = budget_realloc(NULL, 0, sizeof(*own));
		if (!own)
			return -ENOMEM;
		*own = *shared;
		own->refs = 1;
		shared->refs--;
		if (h->room_end == (u8 *)shared->data + CHUNK_SIZE) {
			h->room = (u8 *)own->data + h->end % CHUNK_SIZE;
			h->room_end = (u8 *)own->data + CHUNK_SIZE;
		}
		*chunk_slot(h, position) = own;
	}
	return 0;
}

int history_copy(const struct history *h, u64 from, size_t chunks, struct history *copy)
{
	u64 start = max(from - from % CHUNK_SIZE, h->start);
	size_t capacity = min(chunks, h->capacity);

	*copy = (struct history){ .capacity = capacity,
				  .start = start,
				  .end = min(h->end, start + capacity * CHUNK_SIZE),
				  .spared = h->spared };
	if (h->spared.block)
		h->spared.block->refs++;
	if (copy->start >= copy->end)
		return 0;
	copy->chunks = calloc(capacity, sizeof(struct chunk *));
	if (!copy->chunks)
		return -ENOMEM;
	for (u64 position = start; position < copy->end; position += CHUNK_SIZE) {
		*chunk_slot(copy, position) = *chunk_slot(h, position);
		(*chunk_slot(h, position))->refs++;
	}
	return 0;
}

void history_spared_free(struct history *h)
{
	struct spared_block *block = h->spared.block;

	if (block && !--block->refs)
		budget_free(block, sizeof(*block) + block->size);
	h->spared = (struct spared){};
}

void history_free(struct history *h)
{
	history_spared_free(h);
	for (size_t i = 0; h->chunks && i < h->capacity; i++)
		if (h->chunks[i] && !--h->chunks[i]->refs)
			budget_free(h->chunks[i], sizeof(struct chunk));
	free(h->chunks);
	h->chunks = NULL;
}

size_t history_spared_find(const struct history *h, u64 position)
{
	size_t low = position < h->start ? 0 : h->spared.count, high = h->spared.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (spared_slot(&h->spared, middle)->position < position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const u8 *history_run(const struct history *h, u64 *position, const u8 **run_end)
{
	size_t number = history_spared_find(h, *position);

	if (number < h->spared.count) {
		const struct tracefs_record *record = spared_record(&h->spared, number);

		*position = spared_slot(&h->spared, number)->position;
		*run_end = (const u8 *)record + TRACEFS_PADDED(record->size);
		return (const u8 *)record;
	}
	*position = max(*position, h->start);
	while (*position < h->end) {
		const struct chunk *chunk = *chunk_slot(h, *position);
		bool last = *position / CHUNK_SIZE == h->end / CHUNK_SIZE;
		size_t used = last ? h->end % CHUNK_SIZE : chunk->used;

		if (*position % CHUNK_SIZE < used) {
			*run_end = (const u8 *)chunk->data + used;
			return (const u8 *)chunk->data + *position % CHUNK_SIZE;
		}
		*position = ALIGN(*position + 1, CHUNK_SIZE);
	}
	return *run_end = NULL;
}
