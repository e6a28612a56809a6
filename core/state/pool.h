/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hash map in the kernel that grows.
 *
 * A hash map takes its buckets at once, a megabyte for 65,536 keys. So a pool begins with a small
 * map. As it fills, programs ring for the sentry, which adds a larger one while the others still
 * have room. All take memory key by key, and the program claims that from the budget. Where the
 * kernel cannot allocate, as with interrupts off, or the budget refuses, a key goes to the reserve:
 * a few that were allocated ahead.
 *
 * Two programs that race may put one key in two of the maps.
 *
 * Threads: any but the loop; pool_grow() one at a time.
 */
#ifndef STATE_POOL_H
#define STATE_POOL_H

#include <pthread.h>

#include "bpf/maps.h"

struct pool_tier {
	struct pool *pool;
	int fd; /* -1 until it is made */
	pthread_t maker;
};

/* A zeroed one is closed, and has no keys. */
struct pool {
	struct pool_maps maps;
	struct pool_state *state;
	size_t key_size, value_size, cpu_count;
	struct pool_tier tiers[TIERS];
	int begun; /* so many of those that allocate are made, or being made */
	struct charge charge;
};

/* The caller fills in the sizes, the state, and of the maps the room and the state's place. */
int pool_open(struct pool *p, struct diag *d);
/* Accepts one that failed to open. */
void pool_close(struct pool *p);

/* Has it grow if it is due for that. Does not wait. */
void pool_grow(struct pool *p);

/* tier is for pool_delete(). A visit stops at an error. */
typedef int pool_visitor(void *context, int tier, const void *key, const void *value);
int pool_visit(const struct pool *p, pool_visitor *visit, void *context);
/* No program may be using that key; or for the second, the pool. */
void pool_delete(struct pool *p, int tier, const void *key);
int pool_clear(struct pool *p);

#endif
