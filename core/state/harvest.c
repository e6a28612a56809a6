// SPDX-License-Identifier: GPL-2.0-only
/* Takes a finished interval's cells out of a table. */
#include <bpf/bpf.h>

#include "state/buckets.h"
#include "state/table.h"

void table_turn(struct table *t)
{
	__atomic_xor_fetch(&table_state(t)->turn, 1, __ATOMIC_SEQ_CST);
}

/* A cell that is on its way from the kernel to the totals. */
struct sheaf {
	struct sheaf *next;
	int fd; /* of its map */
	struct cell cell;
	u64 bucket;
	u8 key[];
};

struct harvest {
	struct table *table;
	u64 turn;
	size_t turn_at; /* in a key */
	int fd; /* of the map that is being looked through */
	struct sheaf *sheaves;
	struct arena arena;
};

static int sheaf_add(void *harvest, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct harvest *h = harvest;
	struct sheaf *sheaf;

	if (*(const u64 *)(key + h->turn_at) != h->turn)
		return 0;
	sheaf = arena_alloc(&h->arena, sizeof(*sheaf) + h->table->key_size);
	if (!sheaf)
		return -ENOMEM;
	*sheaf = (struct sheaf){ h->sheaves, h->fd, *cell, bucket };
	memcpy(sheaf->key, key, h->table->key_size);
	h->sheaves = sheaf;
	return 0;
}

static void sheaf_bring_in(struct harvest *h, struct sheaf *sheaf)
{
	struct table *t = h->table;
	struct table_state *state = table_state(t);
	const struct table_format *format = &t->format;

	bpf_map_delete_elem(sheaf->fd, sheaf->key);
	if (t->maps.small_fd >= 0)
		__atomic_sub_fetch(&state->keys, 1, __ATOMIC_RELAXED);
	if (sheaf->fd != t->maps.reserve_fd) {
		__atomic_sub_fetch(&state->bytes, t->maps.key_bytes, __ATOMIC_RELAXED);
		budget_give(t->maps.key_bytes);
	}
	memset(sheaf->key + h->turn_at, 0, sizeof(u64));
	if (!totals_add(&t->totals, sheaf->key, t->key_size, format->room, &sheaf->cell))
		cell_merge(&t->totals.other[bucket_of_other(format, &sheaf->cell, sheaf->bucket)],
			   &sheaf->cell);
}

/* After an error the cells stay in the kernel, for the next harvest of their turn. */
static int harvest_run(struct harvest *h, cell_visitor *visit, void *context)
{
	struct table *t = h->table;
	const int fds[] = { t->maps.small_fd, load_acquire(&t->large_fd), t->maps.reserve_fd };
	struct cell *other = table_state(t)->other[h->turn];
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(fds); i++) {
		h->fd = fds[i];
		ret = table_map_visit(t, fds[i], sheaf_add, h);
	}
	for (struct sheaf *sheaf = h->sheaves; !ret && sheaf; sheaf = sheaf->next)
		ret = visit(context, sheaf->key, &sheaf->cell, sheaf->bucket);
	if (!ret)
		ret = table_others_visit(t, h->turn, visit, context);
	if (ret)
		return ret;
	for (struct sheaf *sheaf = h->sheaves; sheaf; sheaf = sheaf->next)
		sheaf_bring_in(h, sheaf);
	for (int bucket = 0; bucket < BUCKETS; bucket++)
		cell_merge(&t->totals.other[bucket], &other[bucket]);
	memset(other, 0, BUCKETS * sizeof(*other));
	return 0;
}

int table_harvest(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	struct harvest h = { t, !load_acquire(&table_state(t)->turn),
			     .turn_at = layout_kept_size(t->format.keys) };
	int ret;

	pthread_mutex_lock(&t->harvest_lock);
	ret = harvest_run(&h, visit, context);
	pthread_mutex_unlock(&t->harvest_lock);
	arena_free(&h.arena);
	return ret;
}
