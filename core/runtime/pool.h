/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a key in the linked pool, or adds it. state/pool.h says how its maps work together. */
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "runtime/task.h"

/* A key in the overflow ends with its pool's number, so each key needs a spare word behind it. */
INLINE const void *overflow_key(void *key)
{
	*(u64 *)(key + LINKED(pool, key_size)) = LINKED(pool, number);
	return key;
}

INLINE void *pool_find(const struct pool_state *state, void *key)
{
	void *value = bpf_map_lookup_elem(LINKED_MAP(pool, own_fd), key);

	if (likely(value))
		return value;
	if (LINKED(pool, overflow_fd) && state->uses_overflow)
		value = bpf_map_lookup_elem(LINKED_MAP(pool, overflow_fd), overflow_key(key));
	if (!value && state->uses_reserve)
		value = bpf_map_lookup_elem(LINKED_MAP(pool, reserve_fd), key);
	return value;
}

/* Adds a key to a map that allocates. Returns -E2BIG if those maps or the budget are full. */
INLINE long pool_allocate(struct pool_state *state, void *key, const void *value)
{
	long error;

	if (!memory_take(LINKED(pool, key_bytes)))
		return -E2BIG;
	error = map_update(LINKED_MAP(pool, own_fd), key, value, BPF_NOEXIST);
	if (error == -E2BIG && LINKED(pool, overflow_fd)) {
		state->uses_overflow = true;
		error = map_update(LINKED_MAP(pool, overflow_fd), overflow_key(key), value,
				   BPF_NOEXIST);
	}
	if (error)
		memory_give(LINKED(pool, key_bytes));
	else
		__sync_fetch_and_add(&state->bytes, LINKED(pool, key_bytes));
	return error;
}

INLINE u64 pool_insert(struct pool_state *state, void *key, const void *value)
{
	long error = pool_allocate(state, key, value);
	u64 if_refused = error == -E2BIG ? OUTCOME_NONE : OUTCOME_LOST;

	if (error && error != -EEXIST) {
		state->uses_reserve = true;
		error = map_update(LINKED_MAP(pool, reserve_fd), key, value, BPF_NOEXIST);
	}
	if (error == -EEXIST)
		return OUTCOME_RACED;
	return error ? if_refused : OUTCOME_DONE;
}

/* Adds a key that pool_find() has not found, and returns an enum outcome. */
INLINE u64 pool_add(struct pool_state *state, void *key, const void *value)
{
	volatile u8 *guard = guard_take();
	u64 outcome = OUTCOME_NONE;

	if (!guard)
		return OUTCOME_LOST;
	/* The key is counted first, so that racing programs cannot exceed the room together. */
	if (__sync_fetch_and_add(&state->keys, 1) < LINKED(pool, room))
		outcome = pool_insert(state, key, value);
	if (outcome != OUTCOME_DONE)
		__sync_fetch_and_add(&state->keys, -1);
	guard_give(guard);
	return outcome;
}

#endif
