// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <utlist.h>

#include "base/limits.h"
#include "kernel/system.h"
#include "state/table.h"

#define RESERVE_BYTES (24 << 10)
/* Probes are skipped on our CPU during a map call, so keep each short. */
#define BATCH 256

static size_t turns_of(const struct table *t)
{
	return t->format.has_intervals ? 2 : 1;
}

static size_t small_keys(const struct table *t)
{
	return min(t->format.room, TABLE_SMALL_KEYS);
}

static size_t large_keys(const struct table *t)
{
	return t->format.room - small_keys(t);
}

static int hash_create(const struct table *t, size_t keys, u32 flags, struct diag *d)
{
	return map_create(BPF_MAP_TYPE_HASH, "tracefs_table", t->key_size, sizeof(struct cell),
			  keys, flags, d);
}

/* A map that allocates keeps a few elements ready on each CPU. */
static size_t growing_map_bytes(const struct table *t, size_t keys)
{
	return hash_map_bytes(keys) + t->cpu_count * max(t->maps.key_bytes, 1024);
}

static int growing_maps_create(struct table *t, struct diag *d)
{
	LIBBPF_OPTS(bpf_map_create_opts, options);
	struct table_maps *m = &t->maps;
	int ret = charge_add(&t->charge, growing_map_bytes(t, small_keys(t)), "the table", d);

	if (ret)
		return ret;
	m->small_fd = hash_create(t, small_keys(t), BPF_F_NO_PREALLOC, d);
	if (m->small_fd < 0)
		return m->small_fd;
	options.inner_map_fd = m->small_fd;
	m->large_slot_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "tracefs_large", sizeof(u32),
					  sizeof(u32), 1, &options);
	return m->large_slot_fd < 0 ?
		       system_refused(d, m->large_slot_fd, "cannot create a BPF map") :
		       0;
}

static int maps_create(struct table *t, struct diag *d)
{
	size_t each = hash_element_bytes(t->key_size, sizeof(struct cell));
	bool has_keys = t->format.keys->field_count || t->format.step ||
			t->format.aggregate == AGGREGATE_PERCENTILES;
	size_t reserve = has_keys ? RESERVE_BYTES / each : BUCKETS * turns_of(t);
	size_t other_size = turns_of(t) * sizeof(struct cell[BUCKETS]);

	if (t->key_size > LIMIT_KEY_BYTES)
		return diag_fail(d, E2BIG, 0,
				 "the keys need %zu bytes, more than the limit of %d; "
				 "a stack takes 1024 and a string 256",
				 t->key_size, LIMIT_KEY_BYTES);
	t->maps.key_bytes = allocation_size(each);
	t->maps.room = t->format.room;
	if (t->format.has_intervals && !(t->totals.other = arena_alloc(&t->arena, other_size)))
		return diag_no_memory(d);
	if (charge_add(&t->charge, hash_map_bytes(reserve) + (reserve + t->cpu_count) * each,
		       "the table", d) ||
	    shared_open(&t->maps.state, "tracefs_other", sizeof(struct table_state) + other_size,
			d))
		return diag_code(d);
	t->maps.reserve_fd = hash_create(t, reserve, 0, d);
	if (t->maps.reserve_fd < 0)
		return t->maps.reserve_fd;
	return has_keys ? growing_maps_create(t, d) : 0;
}

int table_new(struct tables *all, const struct table_format *format, struct table **out,
	      struct diag *d)
{
	struct table *t = malloc(sizeof(*t));
	int ret;

	if (!t)
		return diag_no_memory(d);
	*t = (struct table){ .refs = 1,
			     .format = *format,
			     .maps = { .small_fd = -1, .large_slot_fd = -1, .reserve_fd = -1 },
			     .large_fd = -1,
			     .cpu_count = all->cpu_count,
			     .key_size = table_key_size(format->keys, format->aggregate,
							format->has_intervals),
			     .harvest_lock = PTHREAD_MUTEX_INITIALIZER };
	t->format.keys = layout_copy(format->keys, &t->arena);
	ret = t->format.keys ? maps_create(t, d) : diag_no_memory(d);
	if (ret) {
		table_put(t);
		return ret;
	}
	t->all = all;
	pthread_mutex_lock(&all->lock);
	DL_APPEND(all->list, t);
	pthread_mutex_unlock(&all->lock);
	*out = t;
	return 0;
}

struct table *table_get(struct table *t)
{
	if (t)
		__atomic_add_fetch(&t->refs, 1, __ATOMIC_RELAXED);
	return t;
}

void table_put(struct table *t)
{
	if (!t || __atomic_sub_fetch(&t->refs, 1, __ATOMIC_ACQ_REL))
		return;
	if (t->all) {
		pthread_mutex_lock(&t->all->lock);
		DL_DELETE(t->all->list, t);
		pthread_mutex_unlock(&t->all->lock);
		budget_give(table_state(t)->bytes);
	}
	if (t->has_grower)
		pthread_join(t->grower, NULL);
	fd_close(&t->maps.small_fd);
	fd_close(&t->maps.large_slot_fd);
	fd_close(&t->maps.reserve_fd);
	fd_close(&t->large_fd);
	shared_close(&t->maps.state);
	charge_release(&t->charge);
	totals_free(&t->totals);
	arena_free(&t->arena);
	free(t);
}

/* On a thread of its own: the update ends with a grace period, and other tables cannot wait. */
static void *table_grow(void *table)
{
	struct table *t = table;
	struct diag ignored;
	int fd = hash_create(t, large_keys(t), BPF_F_NO_PREALLOC, &ignored);

	store_release(&t->large_fd, max(fd, -1));
	if (fd < 0 || bpf_map_update_elem(t->maps.large_slot_fd, &(u32){ 0 }, &fd, BPF_ANY))
		store_release(&table_state(t)->stunted, true);
	return NULL;
}

static void growth_begin(struct table *t)
{
	size_t bytes = growing_map_bytes(t, large_keys(t));
	bool fits = budget_take(bytes, CLAIM_LASTING);

	store_release(&table_state(t)->stunted, !fits);
	if (!fits)
		return;
	t->has_grower = !pthread_create(&t->grower, NULL, table_grow, t);
	if (t->has_grower)
		t->charge.bytes += bytes;
	else
		budget_give(bytes);
}

void tables_grow(struct tables *all)
{
	struct table *t;

	pthread_mutex_lock(&all->lock);
	DL_FOREACH(all->list, t)
		if (!t->has_grower && large_keys(t) &&
		    load_acquire(&table_state(t)->keys) >= TABLE_GROWS_AT)
			growth_begin(t);
	pthread_mutex_unlock(&all->lock);
}

int table_map_visit(const struct table *t, int fd, cell_visitor *visit, void *context)
{
	bool has_bucket = aggregate_has_buckets(t->format.aggregate);
	u8 *keys = malloc(BATCH * t->key_size);
	struct cell cells[BATCH];
	int ret = keys ? 0 : -ENOMEM, status = 0;
	u64 batch;

	for (void *from = NULL; fd >= 0 && !ret && !status; from = &batch) {
		int policy = preemption_hold();
		u32 count = BATCH;

		status = (visit ? bpf_map_lookup_batch : bpf_map_lookup_and_delete_batch)(
			fd, from, &batch, keys, cells, &count, NULL);
		preemption_release(policy);
		ret = status == -ENOENT ? 0 : status;
		for (u32 i = 0; visit && !ret && i < count; i++) {
			const u8 *key = keys + i * t->key_size;
			u64 last_word = *(const u64 *)(key + t->key_size - sizeof(u64));

			ret = visit(context, key, &cells[i], has_bucket ? last_word : 0);
		}
	}
	free(keys);
	return ret;
}

static int maps_visit(const struct table *t, cell_visitor *visit, void *context)
{
	const int fds[] = { t->maps.small_fd, load_acquire(&t->large_fd), t->maps.reserve_fd };
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(fds); i++)
		ret = table_map_visit(t, fds[i], visit, context);
	return ret;
}

int table_others_visit(const struct table *t, size_t turn, cell_visitor *visit, void *context)
{
	int ret = 0;

	for (u32 bucket = 0; !ret && bucket < BUCKETS; bucket++) {
		struct cell cell = table_state(t)->other[turn][bucket];

		ret = visit(context, NULL, &cell, bucket);
	}
	return ret;
}

int table_visit(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	int ret;

	pthread_mutex_lock(&t->harvest_lock);
	ret = totals_visit(&t->totals, aggregate_has_buckets(t->format.aggregate), visit, context);
	if (!ret)
		ret = maps_visit(t, visit, context);
	for (size_t turn = 0; !ret && turn < turns_of(t); turn++)
		ret = table_others_visit(t, turn, visit, context);
	pthread_mutex_unlock(&t->harvest_lock);
	return ret;
}

int table_clear(struct table *t)
{
	struct table_state *state = table_state(t);
	int ret;

	pthread_mutex_lock(&t->harvest_lock);
	ret = maps_visit(t, NULL, NULL);
	if (!ret) {
		budget_give(state->bytes);
		state->bytes = 0;
		store_release(&state->keys, 0);
		memset(state->other, 0, turns_of(t) * sizeof(*state->other));
		totals_free(&t->totals);
	}
	if (!ret && t->totals.other)
		memset(t->totals.other, 0, sizeof(*state->other));
	pthread_mutex_unlock(&t->harvest_lock);
	return ret;
}
