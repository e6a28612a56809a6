/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a key in the linked dict, or adds it. state/dict.h says how its maps work together. */
#pragma once

#include "runtime/task.h"

/* A key in the overflow ends with its dict's number, so each key needs a spare word behind it. */
INLINE const void *overflow_key(void *key)
{
	*(u64 *)(key + LINKED(dict, key_size)) = LINKED(dict, number);
	return key;
}

INLINE void *dict_find(const struct dict_state *state, void *key)
{
	void *value = bpf_map_lookup_elem(LINKED_MAP(dict, own_fd), key);

	if (likely(value))
		return value;
	if (LINKED(dict, overflow_fd) && state->uses_overflow)
		value = bpf_map_lookup_elem(LINKED_MAP(dict, overflow_fd), overflow_key(key));
	if (!value && state->uses_reserve)
		value = bpf_map_lookup_elem(LINKED_MAP(dict, reserve_fd), key);
	return value;
}

/* Adds a key to a map that allocates. Returns -E2BIG if those maps or the budget are full. */
INLINE long dict_allocate(struct dict_state *state, void *key, const void *value)
{
	long error;

	if (!memory_take(LINKED(dict, key_bytes)))
		return -E2BIG;
	error = map_update(LINKED_MAP(dict, own_fd), key, value, BPF_NOEXIST);
	if (error == -E2BIG && LINKED(dict, overflow_fd)) {
		state->uses_overflow = true;
		error = map_update(LINKED_MAP(dict, overflow_fd), overflow_key(key), value,
				   BPF_NOEXIST);
	}
	if (error)
		memory_give(LINKED(dict, key_bytes));
	else
		__sync_fetch_and_add(&state->bytes, LINKED(dict, key_bytes));
	return error;
}

INLINE u64 dict_insert(struct dict_state *state, void *key, const void *value)
{
	long error = dict_allocate(state, key, value);
	u64 if_refused = error == -E2BIG ? OUTCOME_NONE : OUTCOME_LOST;

	if (error && error != -EEXIST) {
		state->uses_reserve = true;
		error = map_update(LINKED_MAP(dict, reserve_fd), key, value, BPF_NOEXIST);
	}
	if (error == -EEXIST)
		return OUTCOME_RACED;
	return error ? if_refused : OUTCOME_DONE;
}

/*
 * Adds a key that dict_find() has not found, and returns an enum outcome. A key counts only once it
 * is in, so programs that race may pass the room together, but never find it full too soon.
 */
INLINE u64 dict_add(struct dict_state *state, void *key, const void *value, u64 phase)
{
	volatile u8 *guard;
	u64 outcome;

	if (VOLATILE(state->keys[phase]) >= LINKED(dict, room))
		return OUTCOME_NONE;
	guard = guard_take();
	if (!guard)
		return OUTCOME_NESTED;
	outcome = dict_insert(state, key, value);
	if (outcome == OUTCOME_DONE)
		__sync_fetch_and_add(&state->keys[phase], 1);
	guard_give(guard);
	return outcome;
}
