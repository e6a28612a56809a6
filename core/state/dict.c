// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <utlist.h>

#include "state/dict.h"

#define RESERVE_BYTES (24 << 10)
/* A dict that has an overflow keeps this many keys in its own map. */
#define SMALL_MAP_KEYS 4096

/* Returns a new map that allocates as it goes, and keeps a few elements ready on each CPU. */
static int hash_open(const struct dict *p, size_t key_size, size_t keys, struct charge *charge,
		     struct diag *d)
{
	size_t ready = p->all->cpu_count * max(p->maps.key_bytes, 1024);

	keys = hash_map_room(keys, p->maps.key_bytes);
	if (charge_add(charge, hash_map_bytes(keys) + ready, "the table", d))
		return diag_code(d);
	return map_create(BPF_MAP_TYPE_HASH, "tracefs_table", key_size, p->value_size, keys,
			  BPF_F_NO_PREALLOC, d);
}

/* Counts the open dicts like this one that have all their room, and finds one that has not. */
static int alike_count(const struct dict *p, struct dict **sharer)
{
	int alone = 0;

	for (struct dict *other = p->all->open; other; other = other->next) {
		if (other->maps.key_size != p->maps.key_size ||
		    other->value_size != p->value_size || other->room != p->room)
			continue;
		*sharer = other->maps.overflow_fd ? other : *sharer;
		alone += !other->maps.overflow_fd;
	}
	return alone;
}

/* Lists the dict as open, and gives it an overflow if it is to have one. */
static int dict_enlist(struct dict *p, struct diag *d)
{
	size_t key_size = p->maps.key_size + sizeof(u64);
	struct dict *sharer = NULL;
	int alone, fd;

	hold_mutex(&p->all->lock);
	alone = alike_count(p, &sharer);
	LL_PREPEND(p->all->open, p);
	if (alone < DICTS_ALONE || p->room <= SMALL_MAP_KEYS)
		return 0;
	fd = sharer ? sharer->maps.overflow_fd :
		      hash_open(p, key_size, DICTS_ALONE * p->room, &p->overflow_charge, d);
	if (fd < 0)
		return fd;
	p->maps.overflow_fd = fd;
	p->maps.number = ++p->all->last_number;
	p->maps.key_bytes = allocation_size(hash_element_bytes(key_size, p->value_size));
	return 0;
}

int dict_open(struct dict *p, size_t phases, struct diag *d)
{
	struct dict_maps *m = &p->maps;
	size_t each = hash_element_bytes(m->key_size, p->value_size);
	size_t reserve = RESERVE_BYTES / each;

	/* A phase's keys are still there while the next phase begins, so each has all the room. */
	p->room = phases * m->room;
	if (!p->room)
		return 0;
	m->own_fd = m->reserve_fd = -1;
	m->key_bytes = allocation_size(each);
	if (dict_enlist(p, d) ||
	    charge_add(&p->charge, hash_map_bytes(reserve) + (reserve + p->all->cpu_count) * each,
		       "the table", d))
		return diag_code(d);
	m->reserve_fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_table", m->key_size, p->value_size,
				   reserve, 0, d);
	if (m->reserve_fd < 0)
		return m->reserve_fd;
	m->own_fd =
		hash_open(p, m->key_size, m->overflow_fd ? SMALL_MAP_KEYS : p->room, &p->charge, d);
	return min(m->own_fd, 0);
}

struct overflow_visit {
	const struct dict *dict;
	map_visitor *visit;
	void *context;
};

static int own_key_visit(void *context, int map_fd, const void *key, const void *value)
{
	const struct overflow_visit *v = context;
	bool is_own = *(const u64 *)(key + v->dict->maps.key_size) == v->dict->maps.number;

	if (is_own && !v->visit)
		dict_delete(v->dict, map_fd, key);
	return is_own && v->visit ? v->visit(v->context, map_fd, key, value) : 0;
}

/* With no visitor, this and dict_visit() delete the keys. */
static int overflow_visit(const struct dict *p, map_visitor *visit, void *context)
{
	if (!load_acquire(&p->state->uses_overflow))
		return 0;
	return map_visit(p->maps.overflow_fd, p->maps.key_size + sizeof(u64), p->value_size,
			 own_key_visit, &(struct overflow_visit){ p, visit, context });
}

int dict_visit(const struct dict *p, map_visitor *visit, void *context)
{
	const struct dict_maps *m = &p->maps;

	if (!m->room)
		return 0;
	return map_visit(m->own_fd, m->key_size, p->value_size, visit, context) ?:
		       overflow_visit(p, visit, context)			?:
		       map_visit(m->reserve_fd, m->key_size, p->value_size, visit, context);
}

void dict_delete(const struct dict *p, int map_fd, const void *key)
{
	u64 whole[LIMIT_KEY_BYTES / sizeof(u64) + 1];

	memcpy(whole, key, p->maps.key_size);
	whole[p->maps.key_size / sizeof(u64)] = p->maps.number;
	bpf_map_delete_elem(map_fd, whole);
	if (map_fd == p->maps.reserve_fd)
		return;
	__atomic_sub_fetch(&p->state->bytes, p->maps.key_bytes, __ATOMIC_RELAXED);
	budget_give(p->maps.key_bytes);
}

int dict_clear(struct dict *p)
{
	int ret = dict_visit(p, NULL, NULL);

	if (ret)
		return ret;
	budget_give(p->state->bytes);
	memset(p->state, 0, sizeof(*p->state));
	return 0;
}

void dict_close(struct dict *p)
{
	struct dict *sharer = NULL;

	if (!p->room)
		return;
	overflow_visit(p, NULL, NULL);
	fd_close(&p->maps.own_fd);
	fd_close(&p->maps.reserve_fd);
	budget_give(p->state->bytes);
	charge_release(&p->charge);

	hold_mutex(&p->all->lock);
	LL_DELETE(p->all->open, p);
	alike_count(p, &sharer);
	if (sharer)
		sharer->overflow_charge.bytes += p->overflow_charge.bytes;
	else
		charge_release(&p->overflow_charge);
	if (p->maps.overflow_fd && !sharer)
		close(p->maps.overflow_fd);
}
