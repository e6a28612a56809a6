// SPDX-License-Identifier: GPL-2.0-only
#include <zlib.h>

#include "base/spool.h"

static int block_add(struct spool *s, const char *data)
{
	struct spool_block block = { .size = SPOOL_BLOCK };
	uLongf size = SPOOL_BLOCK - 1;

	if (budget_is_short()) {
		s->plain = s->plain ?: budget_realloc(NULL, 0, SPOOL_BLOCK);
		if (s->plain && compress2((Bytef *)s->plain, &size, (const Bytef *)data,
					  SPOOL_BLOCK, Z_BEST_SPEED) == Z_OK) {
			data = s->plain;
			block.size = size;
		}
	}
	block.data = budget_malloc(block.size, CLAIM_PASSING);
	if (!block.data || vec_add(&s->blocks, block)) {
		budget_free(block.data, block.size);
		return -ENOMEM;
	}
	memcpy(block.data, data, block.size);
	return 0;
}

void spool_settle(struct text *t)
{
	size_t at = 0;

	if (!t->spool || t->length < SPOOL_BLOCK)
		return;
	for (; t->length - at >= SPOOL_BLOCK; at += SPOOL_BLOCK)
		t->failed = t->failed || block_add(t->spool, t->data + at);
	t->length -= at;
	memmove(t->data, t->data + at, t->length);
}

static const char *block_text(struct spool *s, const struct spool_block *block)
{
	uLongf size = SPOOL_BLOCK;

	if (block->size == SPOOL_BLOCK)
		return block->data;
	if (s->unpacked != block && uncompress((Bytef *)s->plain, &size, block->data, block->size))
		block = NULL;
	s->unpacked = block;
	return block ? s->plain : NULL;
}

ssize_t spool_read(const struct text *t, u64 offset, size_t size, char *to)
{
	struct spool *s = t->spool;
	u64 spooled = s->blocks.count * SPOOL_BLOCK;
	u64 at = offset, end = min(offset + size, spooled + t->length);

	while (at < min(end, spooled)) {
		const char *block = block_text(s, &s->blocks.items[at / SPOOL_BLOCK]);
		size_t part = min(end - at, SPOOL_BLOCK - at % SPOOL_BLOCK);

		if (!block)
			return -ENOMEM;
		to = mempcpy(to, block + at % SPOOL_BLOCK, part);
		at += part;
	}
	if (at < end)
		memcpy(to, t->data + (at - spooled), end - at);
	return (ssize_t)(max(end, offset) - offset);
}

void spool_free(struct spool *s)
{
	vec_for_each(block, &s->blocks)
		budget_free(block->data, block->size);
	vec_free(&s->blocks);
	budget_free(s->plain, SPOOL_BLOCK);
}
