// SPDX-License-Identifier: GPL-2.0-only
/* Takes a finished interval's cells out of a table. */
#include "state/buckets.h"
#include "state/table.h"

void table_turn(struct table *t)
{
	__atomic_xor_fetch(&table_state(t)->turn, 1, __ATOMIC_SEQ_CST);
}

/* An entry of the keys that is on its way from the kernel to the totals. */
struct harvested {
	struct harvested *next;
	int tier;
	struct cell cell;
	u8 key[];
};

struct harvest {
	struct table *table;
	u64 turn;
	struct harvested *entries;
	known_pieces pieces;
	struct arena arena;
};

static int entry_add(void *harvest, int tier, const void *key, const void *cell)
{
	struct harvest *h = harvest;
	const struct key_shape *shape = &h->table->shape;
	struct harvested *entry;

	if (*(const u64 *)((const u8 *)key + shape->turn) != h->turn)
		return 0;
	entry = arena_alloc(&h->arena, sizeof(*entry) + shape->size);
	if (!entry)
		return -ENOMEM;
	*entry = (struct harvested){ h->entries, tier, *(const struct cell *)cell };
	memcpy(entry->key, key, shape->size);
	h->entries = entry;
	return 0;
}

static int harvest_visit(const struct harvest *h, cell_visitor *visit, void *context)
{
	int ret = 0;

	for (const struct harvested *entry = h->entries; !ret && entry; entry = entry->next)
		ret = table_key_visit(h->table, &h->pieces, entry->key, &entry->cell, visit,
				      context);
	return ret ?: table_keyless_visit(h->table, h->turn, visit, context);
}

static int cell_bring_in(void *table, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct table *t = table;
	const struct table_format *format = &t->format;
	size_t room = table_has_keys(format) ? format->room : BUCKETS;

	if (key && totals_add(&t->totals, key, layout_kept_size(format->keys), bucket, room, cell))
		return 0;
	cell_merge(&t->totals.other[key ? bucket_of_other(format, cell, bucket) : bucket], cell);
	return 0;
}

/* After an error the cells stay in the kernel, for the next harvest of their turn. */
static int harvest_run(struct harvest *h, cell_visitor *visit, void *context)
{
	struct table *t = h->table;
	int ret = pieces_read(&t->pieces, &h->pieces);

	if (!ret)
		ret = pool_visit(&t->keys, entry_add, h);
	if (!ret)
		ret = harvest_visit(h, visit, context);
	if (ret)
		return ret;
	harvest_visit(h, cell_bring_in, t);
	for (const struct harvested *entry = h->entries; entry; entry = entry->next)
		pool_delete(&t->keys, entry->tier, entry->key);
	vec_for_each(known, &h->pieces)
		if (known->id % 2 == h->turn)
			pool_delete(&t->pieces, known->tier, &known->piece);
	table_turn_clear(t, h->turn);
	return 0;
}

int table_harvest(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	struct harvest h = { t, .turn = !load_acquire(&table_state(t)->turn) };
	int ret;

	pthread_mutex_lock(&t->harvest_lock);
	ret = harvest_run(&h, visit, context);
	pthread_mutex_unlock(&t->harvest_lock);
	vec_free(&h.pieces);
	arena_free(&h.arena);
	return ret;
}
