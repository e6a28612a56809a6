// SPDX-License-Identifier: GPL-2.0-only
/*
 * Begins and ends entries of the linked span; state/span.h says what an entry is, and
 * bpf/state.h where. Any CPU may race for a key, and a deleted entry's memory is reused at once.
 */
#include "runtime/task.h"

#define SPAN_COUNT(counter, step)                                            \
	do {                                                                 \
		u64 cpu = cpu_number();                                      \
		struct span_counts *counts = LINKED_MEMORY(span, counts_fd); \
                                                                             \
		if (cpu < LINKED(host, cpu_count))                           \
			__sync_fetch_and_add(&counts[cpu].counter, step);    \
	} while (0)

/* A try fails only if another CPU ends the key between its two steps. */
#define BEGIN_TRIES 8
#define HAS_SLOTS LINKED(span, slot_size)

INLINE struct span_slot *key_slot(const u64 *key)
{
	return LINKED_MEMORY(span, slots.fd) +
	       times(*key * GOLDEN_RATIO >> (64 - SPAN_SLOTS_LOG), LINKED(span, slot_size));
}

/* Returns the slot's state if it has an entry under that key, and otherwise 0. */
INLINE u64 slot_match(struct span_slot *slot, const u64 *key)
{
	u64 state;

	if (!HAS_SLOTS || VOLATILE(slot->key) != *key || !(VOLATILE(slot->state) & SLOT_FULL))
		return 0;
	/* This is a barrier, so that all that is read from here on is as new as the state. */
	state = fetch_add(&slot->state, 0);
	return state & SLOT_FULL && VOLATILE(slot->key) == *key ? state : 0;
}

/* Fails if another program has freed the slot since it had that state. */
INLINE bool slot_free(struct span_slot *slot, u64 state)
{
	return state &&
	       __sync_val_compare_and_swap(&slot->state, state, state + SLOT_FULL) == state;
}

INLINE void entry_copy(void *to, const struct tracefs_record *entry)
{
	u64 size = entry->size, whole = LINKED(span, value_size);

	opaque(size);
	if (LINKED(span, value_size) == sizeof(*entry))
		*(struct tracefs_record *)to = *entry;
	else
		bpf_probe_read_kernel(to, size > whole ? whole : size, entry);
}

INLINE bool slot_fill(struct span_slot *slot, const u64 *key, const void *entry)
{
	u64 state = VOLATILE(slot->state);

	if (state & (SLOT_FILLING | SLOT_FULL) || VOLATILE(slot->hashed) ||
	    __sync_val_compare_and_swap(&slot->state, state, state + SLOT_FILLING) != state)
		return false;
	slot->key = *key;
	entry_copy(&slot->entry, entry);
	fetch_add(&slot->state, SLOT_FULL - SLOT_FILLING);
	/* A begin that found the slot filling has gone to the hash map, perhaps with this key. */
	return likely(!VOLATILE(slot->hashed)) || !slot_free(slot, state + SLOT_FULL);
}

/* Takes nothing from the budget if it fails. It returns -EEXIST if the key is there. */
INLINE long entry_open(const void *key, const void *entry)
{
	long error;

	if (!memory_take(LINKED(span, entry_bytes)))
		return -E2BIG;
	error = map_update(LINKED_MAP(span, fd), key, entry, BPF_NOEXIST);
	if (error)
		memory_give(LINKED(span, entry_bytes));
	return error;
}

/* Puts an entry in the hash map. Returns OUTCOME_RACED if it has replaced one there. */
INLINE u64 entry_hash(const void *key, const void *entry)
{
	volatile u8 *guard = guard_take();
	u64 outcome = OUTCOME_LOST;
	long error = -EEXIST;

	if (!guard)
		return OUTCOME_NESTED;
	ROLLED
	for (int i = 0; i < BEGIN_TRIES && error == -EEXIST && outcome == OUTCOME_LOST; i++) {
		error = entry_open(key, entry);
		if (error && !map_update(LINKED_MAP(span, fd), key, entry, BPF_EXIST))
			outcome = OUTCOME_RACED;
	}
	guard_give(guard);
	return error ? outcome : OUTCOME_DONE;
}

u64 span_begin(const u64 *key, const void *entry)
{
	struct span_slot *slot = key_slot(key);
	u64 outcome, is_stored, replaced;

	if (HAS_SLOTS && likely(slot_fill(slot, key, entry))) {
		SPAN_COUNT(opened, 1);
		return OUTCOME_DONE;
	}
	if (HAS_SLOTS)
		fetch_add(&slot->hashed, 1);
	outcome = entry_hash(key, entry);
	if (HAS_SLOTS && outcome != OUTCOME_DONE)
		fetch_add(&slot->hashed, -1ULL);
	is_stored = outcome == OUTCOME_DONE || outcome == OUTCOME_RACED;
	/* An older entry in the slot goes only now, so that the key is never absent. */
	replaced = (outcome == OUTCOME_RACED) + slot_free(slot, slot_match(slot, key));
	SPAN_COUNT(replaced, replaced);
	SPAN_COUNT(opened, is_stored - replaced);
	return is_stored ? OUTCOME_DONE : outcome;
}

/* Takes what slot_match() has returned. */
INLINE const struct tracefs_record *entry_find(struct span_slot *slot, const u64 *key, u64 state)
{
	if (state)
		return &slot->entry;
	if (HAS_SLOTS && likely(!VOLATILE(slot->hashed)))
		return NULL;
	return bpf_map_lookup_elem(LINKED_MAP(span, fd), key);
}

/* If two programs end one entry at once, the one whose deletion succeeds has ended it. */
INLINE u64 entry_delete(struct span_slot *slot, const u64 *key, u64 state)
{
	if (!state) {
		volatile u8 *guard = guard_take();
		int error;

		if (!guard)
			return OUTCOME_NESTED;
		error = bpf_map_delete_elem(LINKED_MAP(span, fd), key);
		guard_give(guard);
		if (error)
			return error == -ENOENT ? OUTCOME_NONE : OUTCOME_NESTED;
		if (HAS_SLOTS)
			fetch_add(&slot->hashed, -1ULL);
		memory_give(LINKED(span, entry_bytes));
	} else if (!slot_free(slot, state)) {
		return OUTCOME_NONE;
	}
	SPAN_COUNT(ended, 1);
	return OUTCOME_DONE;
}

/* Returns the key's entry or NULL. It stays valid only if no other task has that key. */
const struct tracefs_record *span_find(const u64 *key)
{
	struct span_slot *slot = key_slot(key);

	return entry_find(slot, key, slot_match(slot, key));
}

u64 span_end(const u64 *key)
{
	struct span_slot *slot = key_slot(key);

	return entry_delete(slot, key, slot_match(slot, key));
}

/* Takes the entry under the scratch's key, and ends it unless it is to stay open. */
u64 span_take(struct scratch *s, struct span_times *times, u64 needs_fields, u64 stays_open)
{
	const u64 *key = (const u64 *)s->key;
	struct span_slot *slot = key_slot(key);
	u64 state = slot_match(slot, key);
	const struct tracefs_record *entry = entry_find(slot, key, state);

	if (!entry)
		return OUTCOME_NONE;
	times->since = VOLATILE(entry->time_ns);
	if (needs_fields)
		entry_copy(s->taken, entry);
	/* Its time shows if the entry's memory was reused meanwhile. */
	if (needs_fields && VOLATILE(entry->time_ns) != times->since)
		return OUTCOME_NONE;
	if (!stays_open)
		return entry_delete(slot, key, state);
	/* If the key is still there, what was copied belonged to it. */
	if (state)
		return fetch_add(&slot->state, 0) == state ? OUTCOME_DONE : OUTCOME_NONE;
	return bpf_map_lookup_elem(LINKED_MAP(span, fd), key) ? OUTCOME_DONE : OUTCOME_NONE;
}

void span_count_unmatched(void)
{
	SPAN_COUNT(unmatched, 1);
}

/* An iterator over a map gets this context. Its meta starts with the output file. */
struct map_iteration {
	void **meta;
	void *map;
	const void *key;
	const struct tracefs_record *entry;
};

/* Lists an entry for the daemon. The time comes first and last, so that a torn entry shows. */
void span_list(const struct map_iteration *i)
{
	const struct tracefs_record *entry = i->entry;
	const void *key = i->key;

	opaque(key);
	if (!key || !entry)
		return;
	bpf_seq_write(*i->meta, &entry->time_ns, sizeof(u64));
	bpf_seq_write(*i->meta, key, LINKED(span, key_size));
	bpf_seq_write(*i->meta, entry, LINKED(span, value_size));
	bpf_seq_write(*i->meta, &entry->time_ns, sizeof(u64));
}
