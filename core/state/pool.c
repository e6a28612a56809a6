// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "kernel/system.h"
#include "state/pool.h"

#define RESERVE_BYTES (24 << 10)
/* Probes are skipped on our CPU during a map call, so keep each short. */
#define BATCH 256

/* For each tier: how many keys it and those before it hold, and at how many it is made. */
static const struct {
	size_t up_to, due;
} growth[TIER_RESERVE] = {
	{ 8 << 10, 0 },		{ 64 << 10, POOL_RINGS_AT },   { 256 << 10, 32 << 10 },
	{ 2 << 20, 128 << 10 }, { 2UL * LIMIT_KEYS, 1 << 20 },
};

static size_t tier_keys(const struct pool *p, int tier)
{
	return min(p->maps.room, growth[tier].up_to) - (tier ? growth[tier - 1].up_to : 0);
}

/* A map that allocates keeps a few elements ready on each CPU. */
static size_t tier_bytes(const struct pool *p, int tier)
{
	return hash_map_bytes(tier_keys(p, tier)) + p->cpu_count * max(p->maps.key_bytes, 1024);
}

static int hash_create(const struct pool *p, size_t keys, u32 flags, struct diag *d)
{
	return map_create(BPF_MAP_TYPE_HASH, "tracefs_table", p->key_size, p->value_size, keys,
			  flags, d);
}

static int later_create(struct pool_maps *m, struct diag *d)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = m->first_fd);

	m->later_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "tracefs_later", sizeof(u32),
				     sizeof(u32), m->tiers, &options);
	return m->later_fd < 0 ? system_refused(d, m->later_fd, "cannot create a BPF map") : 0;
}

int pool_open(struct pool *p, struct diag *d)
{
	size_t each = hash_element_bytes(p->key_size, p->value_size);
	size_t reserve = RESERVE_BYTES / each;
	struct pool_maps *m = &p->maps;

	for (int tier = 0; tier < TIERS; tier++)
		p->tiers[tier] = (struct pool_tier){ p, .fd = -1 };
	p->begun = m->tiers = 1;
	m->later_fd = -1;
	m->key_bytes = allocation_size(each);
	m->room = min(m->room, growth[TIER_RESERVE - 1].up_to);
	while (growth[m->tiers - 1].up_to < m->room)
		m->tiers++;
	if (charge_add(&p->charge,
		       tier_bytes(p, 0) + hash_map_bytes(reserve) + (reserve + p->cpu_count) * each,
		       "the table", d))
		return diag_code(d);
	m->reserve_fd = p->tiers[TIER_RESERVE].fd = hash_create(p, reserve, 0, d);
	if (m->reserve_fd < 0)
		return m->reserve_fd;
	m->first_fd = p->tiers[0].fd = hash_create(p, tier_keys(p, 0), BPF_F_NO_PREALLOC, d);
	return m->first_fd < 0 ? m->first_fd : later_create(m, d);
}

void pool_close(struct pool *p)
{
	if (!p->begun)
		return;
	for (int tier = 1; tier < p->begun; tier++)
		pthread_join(p->tiers[tier].maker, NULL);
	for (int tier = 0; tier < TIERS; tier++)
		fd_close(&p->tiers[tier].fd);
	fd_close(&p->maps.later_fd);
	budget_give(p->state->bytes);
	charge_release(&p->charge);
}

/* On a thread of its own: the update ends with a grace period, and other pools cannot wait. */
static void *tier_make(void *tier)
{
	struct pool_tier *t = tier;
	struct pool *p = t->pool;
	int number = (int)(t - p->tiers);
	struct diag ignored;
	int fd = hash_create(p, tier_keys(p, number), BPF_F_NO_PREALLOC, &ignored);

	store_release(&t->fd, max(fd, -1));
	if (fd < 0 || bpf_map_update_elem(p->maps.later_fd, &number, &fd, BPF_ANY))
		store_release(&p->state->stunted, true);
	return NULL;
}

void pool_grow(struct pool *p)
{
	struct pool_tier *next = &p->tiers[p->begun];
	size_t bytes;
	bool fits;

	if (p->begun == p->maps.tiers || load_acquire(&p->state->keys) < growth[p->begun].due)
		return;
	bytes = tier_bytes(p, p->begun);
	fits = budget_take(bytes, CLAIM_LASTING);
	store_release(&p->state->stunted, !fits);
	if (!fits)
		return;
	if (pthread_create(&next->maker, NULL, tier_make, next)) {
		budget_give(bytes);
		return;
	}
	p->charge.bytes += bytes;
	p->begun++;
}

/* With no visitor, it deletes them. */
static int tier_visit(const struct pool *p, int tier, u8 *keys, pool_visitor *visit, void *context)
{
	int fd = load_acquire(&p->tiers[tier].fd), ret = 0, status = 0;
	u8 *values = keys + BATCH * p->key_size;
	u64 batch;

	for (void *from = NULL; fd >= 0 && !ret && !status; from = &batch) {
		int policy = preemption_hold();
		u32 count = BATCH;

		status = (visit ? bpf_map_lookup_batch : bpf_map_lookup_and_delete_batch)(
			fd, from, &batch, keys, values, &count, NULL);
		preemption_release(policy);
		ret = status == -ENOENT ? 0 : status;
		for (u32 i = 0; visit && !ret && i < count; i++)
			ret = visit(context, tier, keys + i * p->key_size,
				    values + i * p->value_size);
	}
	return ret;
}

int pool_visit(const struct pool *p, pool_visitor *visit, void *context)
{
	int ret = 0;
	u8 *room;

	if (!p->maps.room)
		return 0;
	room = malloc(BATCH * (p->key_size + p->value_size));
	if (!room)
		return -ENOMEM;
	for (int tier = 0; !ret && tier < TIERS; tier++)
		ret = tier_visit(p, tier, room, visit, context);
	free(room);
	return ret;
}

void pool_delete(struct pool *p, int tier, const void *key)
{
	bpf_map_delete_elem(p->tiers[tier].fd, key);
	__atomic_sub_fetch(&p->state->keys, 1, __ATOMIC_RELAXED);
	if (tier == TIER_RESERVE)
		return;
	__atomic_sub_fetch(&p->state->bytes, p->maps.key_bytes, __ATOMIC_RELAXED);
	budget_give(p->maps.key_bytes);
}

int pool_clear(struct pool *p)
{
	int ret = pool_visit(p, NULL, NULL);

	if (ret || !p->maps.room)
		return ret;
	budget_give(p->state->bytes);
	p->state->bytes = 0;
	store_release(&p->state->keys, 0);
	return 0;
}
