// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/budget.h"
#include "state/totals.h"

struct total {
	UT_hash_handle hh;
	struct cell cell;
	u64 words[]; /* the bucket, and the key without its trailing zeros */
};

void cell_merge(struct cell *into, const struct cell *cell)
{
	into->count += cell->count;
	into->wraps += cell->wraps + __builtin_add_overflow(into->sum, cell->sum, &into->sum);
	into->highest = max(into->highest, cell->highest);
	into->lowest_inverted = max(into->lowest_inverted, cell->lowest_inverted);
	into->first_ns = into->first_ns ?: cell->first_ns;
}

bool totals_add(struct totals *t, const u8 *key, size_t key_size, u64 bucket, size_t room,
		const struct cell *cell)
{
	u64 words[1 + LIMIT_KEY_BYTES / sizeof(u64)];
	size_t count = 1 + key_size / sizeof(u64), size;
	struct total *total;

	words[0] = bucket;
	memcpy(words + 1, key, key_size);
	while (count > 1 && !words[count - 1])
		count--;
	size = count * sizeof(u64);
	HASH_FIND(hh, t->by_key, words, size, total);
	if (!total) {
		if (HASH_COUNT(t->by_key) >= room ||
		    !budget_allows(sizeof(*total) + size, CLAIM_LASTING))
			return false;
		total = arena_alloc(&t->arena, sizeof(*total) + size);
		if (!total)
			return false;
		memcpy(total->words, words, size);
		HASH_ADD(hh, t->by_key, words, size, total);
	}
	cell_merge(&total->cell, cell);
	return total->hh.tbl;
}

int totals_visit(const struct totals *t, size_t key_size, cell_visitor *visit, void *context)
{
	u64 key[LIMIT_KEY_BYTES / sizeof(u64)];
	int ret = 0;

	for (const struct total *total = t->by_key; !ret && total; total = total->hh.next) {
		size_t kept = total->hh.keylen - sizeof(u64);

		memset(mempcpy(key, total->words + 1, kept), 0, key_size - kept);
		ret = visit(context, (const u8 *)key, &total->cell, total->words[0]);
	}
	for (u32 bucket = 0; !ret && t->other && bucket < BUCKETS; bucket++)
		ret = visit(context, NULL, &t->other[bucket], bucket);
	return ret;
}

void totals_clear(struct totals *t)
{
	HASH_CLEAR(hh, t->by_key);
	arena_free(&t->arena);
	t->arena = (struct arena){};
	if (t->other)
		memset(t->other, 0, sizeof(struct cell[BUCKETS]));
}
