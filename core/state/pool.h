/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pool is the set of hash maps that hold a table's keys, or the pieces of its stacks.
 *
 * A pool never grows: all its maps exist before its first hit, so no hit depends on the daemon.
 * They take memory key by key, which the program claims from the budget. Where the kernel cannot
 * allocate, as with interrupts off, or the budget refuses, a key goes to the reserve: a small map
 * that was allocated ahead.
 *
 * An empty map costs 16 bytes for each key that it has room for. That matters only when there are
 * many, and few tables ever fill. So of pools that are alike, the first POOLS_ALONE have all their
 * room in a map of their own. Further ones have a small map, and share an overflow map with room
 * for POOLS_ALONE full pools.
 *
 * Two programs that race may put one key in two of the maps.
 *
 * Threads: any but the loop.
 */
#ifndef STATE_POOL_H
#define STATE_POOL_H

#include <pthread.h>

#include "base/diag.h"
#include "bpf/maps.h"

#define POOLS_ALONE 8

/* A mount has one of these for all its pools. */
struct pools {
	pthread_mutex_t lock;
	struct pool_family *families;
	u64 last_number;
	int cpu_count;
};

/* A zeroed pool is closed, and has no keys. */
struct pool {
	struct pool_maps maps;
	struct pool_state *state;
	size_t value_size;
	struct pools *all;
	struct pool_family *family; /* the pools with the same sizes and room */
	struct charge charge;
};

/* The caller fills in the state, the sizes, the room and "all". */
int pool_open(struct pool *p, struct diag *d);
/* Accepts a pool that failed to open. No program may be using it. */
void pool_close(struct pool *p);

/* The visitor learns which map has the key, for pool_delete(). */
int pool_visit(const struct pool *p, map_visitor *visit, void *context);
/* No program may be using the key. */
void pool_delete(struct pool *p, int map_fd, const void *key);
/* No program may be using the pool. */
int pool_clear(struct pool *p);

#endif
