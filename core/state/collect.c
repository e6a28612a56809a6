// SPDX-License-Identifier: GPL-2.0-only
/* Takes a finished interval's cells out of a table. */
#include "state/buckets.h"
#include "state/table.h"

void table_phase_switch(struct table *t)
{
	__atomic_xor_fetch(&table_state(t)->phase, 1, __ATOMIC_SEQ_CST);
}

/* This is a key with its cell, on its way from the kernel to the totals. */
struct collected {
	struct collected *next;
	int map_fd;
	struct cell cell;
	u8 key[];
};

struct collection {
	struct table *table;
	u64 phase;
	struct collected *entries;
	known_pieces pieces;
	struct arena arena;
};

static int entry_add(void *collection, int map_fd, const void *key, const void *cell)
{
	struct collection *c = collection;
	const struct key_shape *shape = &c->table->shape;
	struct collected *entry;

	if (*(const u64 *)((const u8 *)key + shape->phase) != c->phase)
		return 0;
	entry = arena_alloc(&c->arena, sizeof(*entry) + shape->size);
	if (!entry)
		return -ENOMEM;
	*entry = (struct collected){ c->entries, map_fd, *(const struct cell *)cell };
	memcpy(entry->key, key, shape->size);
	c->entries = entry;
	return 0;
}

static int collection_visit(const struct collection *c, cell_visitor *visit, void *context)
{
	int ret = 0;

	for (const struct collected *entry = c->entries; !ret && entry; entry = entry->next)
		ret = table_key_visit(c->table, &c->pieces, entry->key, &entry->cell, visit,
				      context);
	return ret ?: table_keyless_visit(c->table, c->phase, visit, context);
}

static int total_add(void *table, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct table *t = table;
	const struct table_format *format = &t->format;
	size_t room = table_has_keys(format) ? format->room : BUCKETS;

	if (key && totals_add(&t->totals, key, layout_kept_size(format->keys), bucket, room, cell))
		return 0;
	cell_merge(&t->totals.other[key ? bucket_of_other(format, cell, bucket) : bucket], cell);
	return 0;
}

/* After an error the cells stay in the kernel, for the next collection of their phase. */
static int collection_run(struct collection *c, cell_visitor *visit, void *context)
{
	struct table *t = c->table;
	int ret = pieces_read(&t->pieces, &c->pieces);

	if (!ret)
		ret = dict_visit(&t->keys, entry_add, c);
	if (!ret)
		ret = collection_visit(c, visit, context);
	if (ret)
		return ret;
	collection_visit(c, total_add, t);
	for (const struct collected *entry = c->entries; entry; entry = entry->next)
		dict_delete(&t->keys, entry->map_fd, entry->key);
	vec_for_each(known, &c->pieces)
		if (known->id % 2 == c->phase)
			dict_delete(&t->pieces, known->map_fd, &known->piece);
	store_release(&table_state(t)->keys.keys[c->phase], 0);
	store_release(&table_state(t)->pieces.keys[c->phase], 0);
	table_phase_clear(t, c->phase);
	return 0;
}

int table_collect(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	struct collection c = { t, .phase = !load_acquire(&table_state(t)->phase) };
	int ret;

	pthread_mutex_lock(&t->cells_lock);
	ret = collection_run(&c, visit, context);
	pthread_mutex_unlock(&t->cells_lock);
	vec_free(&c.pieces);
	arena_free(&c.arena);
	return ret;
}
