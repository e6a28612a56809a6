// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/budget.h"
#include "state/totals.h"

struct total {
	UT_hash_handle hh;
	struct cell cell;
	u64 key[];
};

void cell_merge(struct cell *into, const struct cell *cell)
{
	into->count += cell->count;
	into->sum += cell->sum;
	into->highest = max(into->highest, cell->highest);
	into->lowest_inverted = max(into->lowest_inverted, cell->lowest_inverted);
	into->first_ns = into->first_ns ?: cell->first_ns;
}

bool totals_add(struct totals *t, const u8 *key, size_t key_size, size_t room,
		const struct cell *cell)
{
	size_t size = sizeof(struct total) + key_size;
	struct total *total;

	HASH_FIND(hh, t->by_key, key, key_size, total);
	if (!total) {
		if (HASH_COUNT(t->by_key) >= room || !budget_allows(size, CLAIM_LASTING))
			return false;
		total = arena_alloc(&t->arena, size);
		if (!total)
			return false;
		memcpy(total->key, key, key_size);
		HASH_ADD(hh, t->by_key, key, key_size, total);
	}
	cell_merge(&total->cell, cell);
	return total->hh.tbl;
}

int totals_visit(const struct totals *t, bool has_buckets, cell_visitor *visit, void *context)
{
	int ret = 0;

	for (const struct total *total = t->by_key; !ret && total; total = total->hh.next) {
		u64 bucket = has_buckets ? total->key[total->hh.keylen / sizeof(u64) - 1] : 0;

		ret = visit(context, (const u8 *)total->key, &total->cell, bucket);
	}
	for (u32 bucket = 0; !ret && t->other && bucket < BUCKETS; bucket++)
		ret = visit(context, NULL, &t->other[bucket], bucket);
	return ret;
}

void totals_free(struct totals *t)
{
	HASH_CLEAR(hh, t->by_key);
	arena_free(&t->arena);
	t->arena = (struct arena){};
}
