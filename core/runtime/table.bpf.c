// SPDX-License-Identifier: GPL-2.0-only
/* Adds hits to the linked table. state/table.h and state/dict.h say where its cells are. */
#include "record/aggregate.h"
#include "record/locator.h"
#include "runtime/task.h"

#define FRONTS ((struct front *)(LINKED_MEMORY(table, state.fd) + LINKED(table, fronts)))
/* A swap fails only if another CPU has raised the word meanwhile, so this many are plenty. */
#define SWAP_TRIES 32

/* Multiplying by this gives each mask of the lowest n bits a different top seven bits. */
#define DE_BRUIJN 0x03f79d71b4cb0a89ULL
#define BITS_1(n) [(~0ULL >> (64 - (n))) * DE_BRUIJN >> 57] = n
#define BITS_4(n) BITS_1(n), BITS_1((n) + 1), BITS_1((n) + 2), BITS_1((n) + 3)
#define BITS_16(n) BITS_4(n), BITS_4((n) + 4), BITS_4((n) + 8), BITS_4((n) + 12)

/* Returns the position of the highest bit, from 1. It has no branch for the verifier to follow. */
INLINE u64 bit_count(u64 value)
{
	static const u8 counts[128] = { BITS_16(1), BITS_16(17), BITS_16(33), BITS_16(49) };

	UNROLLED
	for (int shift = 1; shift < 64; shift *= 2)
		value |= value >> shift;
	return counts[value * DE_BRUIJN >> 57];
}

/* Returns all ones for a negative value of the table, and otherwise 0. */
INLINE u64 sign_mask(u64 value)
{
	return (s64)(LINKED(table, sign_bit) & value) >> 63;
}

/* These three return a value's bucket. state/buckets.c turns a bucket back into its bounds. */
u64 power_bucket(u64 value)
{
	u64 sign = sign_mask(value);

	return bit_count((value ^ sign) - sign) + (sign & BUCKET_NEGATIVE);
}

/* The bucket is the quotient, rounded down. */
u64 step_bucket(u64 value, u64 step)
{
	u64 sign = sign_mask(value);

	return ((value ^ sign) / step) ^ sign;
}

/* The bucket is the magnitude with all but its first bits cleared, or the complement of that. */
u64 percentile_bucket(u64 value)
{
	u64 sign = sign_mask(value), magnitude = (value ^ sign) - sign;
	u64 dropped = bit_count(magnitude >> PERCENTILE_BITS);

	return (magnitude >> dropped << dropped) ^ sign;
}

INLINE void word_raise(u64 *word, u64 value)
{
	ROLLED
	for (int i = 0; i < SWAP_TRIES; i++) {
		u64 old = VOLATILE(*word);

		if (old >= value)
			return;
		__sync_val_compare_and_swap(word, old, value);
	}
}

INLINE void sum_add(struct cell *cell, u64 value)
{
	u64 sum = fetch_add_at(cell, offsetof(struct cell, sum), value) + value;

	opaque(sum);
	if (!LINKED(table, sign_bit)) {
		if (unlikely(sum < value))
			__sync_fetch_and_add(&cell->wraps, ONE_WRAP);
		return;
	}
	/* A signed sum has overflowed if its sign is neither its former one nor the value's. */
	if (likely((s64)(sum | value) >= 0))
		return;
	opaque(sum);
	if ((s64)((sum ^ (sum - value)) & (sum ^ value)) < 0)
		__sync_fetch_and_add(&cell->wraps, ((s64)value >> 63 | 1) * ONE_WRAP);
}

INLINE void value_add(struct cell *cell, u64 value)
{
	if (LINKED(table, keeps_extremes)) {
		word_raise(&cell->highest, value ^ LINKED(table, sign_bit));
		word_raise(&cell->lowest_inverted, ~value ^ LINKED(table, sign_bit));
	}
	if (LINKED(table, keeps_sum))
		sum_add(cell, value);
}

INLINE void cell_add(struct cell *cell, u64 value)
{
	/* clang would compute the address again for each word. */
	opaque(cell);
	value_add(cell, value);
	__sync_fetch_and_add(&cell->count, 1);
}

INLINE struct cell *cpu_cell(u64 cpu, u64 phase, u64 index)
{
	struct table_state *state = LINKED_MEMORY(table, state.fd);

	return (struct cell *)(state->cpus + times(cpu, LINKED(table, cpu_bytes))) +
	       (times(phase, LINKED(table, phase_cells)) + index);
}

/* Counts a hit that has no key, or whose key has no room. The bucket is a power_bucket(), or 0. */
void table_add_keyless(u64 bucket, u64 value, u64 cpu, u64 phase)
{
	if (bucket < LINKED(table, keyless_cells))
		cell_add(cpu_cell(cpu, phase, bucket), value);
}

INLINE u64 hot_key_add(u64 slot, u64 value, u64 cpu, u64 phase)
{
	cell_add(cpu_cell(cpu, phase, LINKED(table, keyless_cells) + slot), value);
	return OUTCOME_DONE;
}

/* Runs every HOT_HITS hits. A busy key gets per-CPU cells, so that CPUs stop contending for it. */
INLINE void key_promote(struct cell *cell, u64 phase)
{
	struct table_state *state;
	u64 now = bpf_ktime_get_ns(), slot, slotless;

	if (now - cell->checked_ns > HOT_NS) {
		cell->checked_ns = now;
		return;
	}
	state = LINKED_MEMORY(table, state.fd);
	slot = fetch_add(&state->hot_keys[phase], 1);
	/* A key keeps its first slot, since hits may be there already. */
	slotless = VOLATILE(cell->wraps) & -ONE_WRAP;
	if (slot < HOT_KEYS)
		__sync_val_compare_and_swap(&cell->wraps, slotless, slotless + slot + 1);
}

/* Moves *slot from the first slot to the key's. Returns the key's number, or less than 0. */
INLINE s64 front_find(struct front_slot **slot, const u64 *key)
{
	u64 sum = 0, state, zero;

	UNROLLED
	for (u64 i = 0; i < FRONT_KEY_WORDS && i * 8 < LINKED(dict, key_size); i++)
		sum += key[i];
	*slot += sum * GOLDEN_RATIO >> (64 - FRONT_SLOTS_LOG);
	state = VOLATILE((*slot)->state);
	/* The key's address depends on the state, so that no processor reads the key first. */
	zero = state >> 63;
	opaque(zero);
	UNROLLED
	for (u64 i = 0; i < FRONT_KEY_WORDS && i * 8 < LINKED(dict, key_size); i++)
		if (((volatile u64 *)(*slot)->key + zero)[i] != key[i])
			return -1;
	return state - FRONT_FULL;
}

INLINE void front_offer(struct front_slot *slot, const void *key, u64 number)
{
	if (VOLATILE(slot->state) || __sync_val_compare_and_swap(&slot->state, 0, 1))
		return;
	bpf_probe_read_kernel(slot->key, LINKED(dict, key_size), key);
	fetch_add(&slot->state, FRONT_FULL - 1 + number);
}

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

/* A new key goes in together with its first hit, which spares hashing it once more. */
INLINE u64 key_add(struct dict_state *keys, void *key, u64 value, u64 phase, u64 since)
{
	struct cell first = { .count = 1, .sum = value, .first_ns = since };

	if (LINKED(table, keeps_extremes)) {
		first.highest = value ^ LINKED(table, sign_bit);
		first.lowest_inverted = ~first.highest;
	}
	if (LINKED(table, keeps_first_time) && !since)
		first.first_ns = bpf_ktime_get_ns();
	return dict_add(keys, key, &first, phase);
}

/* Counts a hit under its key. The key's addresses date from "since", or if that is 0 from now. */
u64 table_add(void *key, u64 value, u64 cpu, u64 phase, u64 since)
{
	struct table_state *state = LINKED_MEMORY(table, state.fd);
	bool has_front = LINKED(table, fronts) &&
			 LINKED(dict, key_size) <= FRONT_KEY_WORDS * sizeof(u64);
	struct front_slot *front = FRONTS[phase].keys;
	u64 slot = has_front ? front_find(&front, key) : HOT_KEYS;
	struct cell *cell;

	opaque(slot);
	if (slot < HOT_KEYS)
		return hot_key_add(slot, value, cpu, phase);
	cell = dict_find(&state->keys, key);
	if (unlikely(!cell)) {
		u64 outcome = key_add(&state->keys, key, value, phase, since);

		if (outcome != OUTCOME_RACED && outcome != OUTCOME_NONE)
			return outcome;
		/* It may be this very key that another program has filled the table with. */
		cell = dict_find(&state->keys, key);
		if (!cell)
			return outcome == OUTCOME_NONE ? OUTCOME_NONE : OUTCOME_LOST;
	}
	slot = VOLATILE(cell->percpu_slot) - 1ULL;
	opaque(slot);
	if (slot < HOT_KEYS) {
		if (has_front)
			front_offer(front, key, slot);
		return hot_key_add(slot, value, cpu, phase);
	}
	value_add(cell, value);
	if (fetch_add(&cell->count, 1) % HOT_HITS == 0)
		key_promote(cell, phase);
	return OUTCOME_DONE;
}

/* Gives a piece of a stack an id, if it has none yet. */
INLINE u64 piece_identify(struct stack_piece *piece, u64 phase, u64 *id)
{
	struct table_state *state = LINKED_MEMORY(table, state.fd);
	struct front_slot *front = FRONTS[phase].pieces;
	const u64 *known;

	*id = front_find(&front, (const u64 *)piece);
	if (likely((s64)*id >= 0))
		return OUTCOME_DONE;
	known = dict_find(&state->pieces, piece);
	if (unlikely(!known)) {
		u64 outcome;

		/* With a new piece the key is new too, so a full table has no use for it. */
		if (state->keys.keys[phase] >= LINKED(table, room))
			return OUTCOME_NONE;
		*id = fetch_add(&state->piece_count, 1) << 1 | phase;
		outcome = dict_add(&state->pieces, piece, id, phase);
		if (outcome != OUTCOME_RACED)
			return outcome;
		known = dict_find(&state->pieces, piece);
		if (!known)
			return OUTCOME_LOST;
	}
	*id = *known;
	front_offer(front, piece, *id);
	return OUTCOME_DONE;
}

/*
 * Cuts a stack into pieces (state/table.h), and copies the last piece to the key. The stack has
 * size bytes, and lies behind a piece's worth of zeros. Each piece is looked up where it lies, with
 * its parent's id written over a frame that is no longer needed.
 */
u64 stack_cut(u8 *zeros, u64 size, struct stack_piece *last, u64 phase)
{
	struct stack_piece *piece;
	u64 parent = phase;

	if (size > STACK_BYTES_MAX)
		return OUTCOME_LOST;
	ROLLED
	for (;; size -= PIECE_FRAME_BYTES) {
		u64 outcome;

		opaque(size);
		piece = (void *)zeros + size;
		piece->parent = parent;
		if (size <= PIECE_FRAME_BYTES)
			break;
		outcome = piece_identify(piece, phase, &parent);
		if (outcome != OUTCOME_DONE)
			return outcome;
	}
	*last = *piece;
	return OUTCOME_DONE;
}
