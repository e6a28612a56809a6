// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps a call's start and arguments until its return. Only the call's own task uses its key, so
 * there is nothing to count, and no other CPU to race with for an entry.
 *
 * A hash map costs more than all the rest of a return probe. So a call first tries the one slot
 * that its key falls on. A task claims a slot by writing itself into it. The slot is valid while it
 * has a function, which is written last and cleared first, since an interrupt of that task may read
 * the slot at any moment.
 */
#include "runtime/task.h"

/* One in this many exits of a task pays for a walk through the hash map. */
#define EXITS_PER_SWEEP 128

struct call_slot {
	struct call_key key;
	struct call_entry entry;
};

INLINE struct call_slot *slot_find(const struct call_key *key)
{
	u64 index = (key->task + key->frame) * GOLDEN_RATIO >> (64 - CALL_SLOTS_LOG);
	struct call_slot *slot =
		LINKED_MEMORY(span, slots.fd) + times(index, LINKED(span, slot_size));

	/* Otherwise clang keeps the two terms as well, in registers that have to be saved. */
	opaque(slot);
	return slot;
}

INLINE bool slot_has(const volatile struct call_slot *slot, const struct call_key *key)
{
	return slot->key.task == key->task && slot->key.frame == key->frame &&
	       slot->key.function == key->function;
}

INLINE void call_entry_copy(volatile struct call_entry *to, const volatile struct call_entry *from,
			    u64 argument_count)
{
	to->start = from->start;
	to->stack = from->stack;
	ROLLED
	for (u64 i = 0; i < argument_count; i++)
		to->arguments[i] = from->arguments[i];
}

/* Puts a call whose slot is taken in the hash map. If that fails, its return counts as missed. */
INLINE void call_begin_in_map(const struct call_key *key, struct call_entry *entry)
{
	volatile u8 *guard = guard_take();

	if (!guard)
		return;
	if (LINKED(span, is_swept))
		entry->stack = TASK_MEMBER(u64, bpf_get_current_task_btf(), stack);
	bpf_map_update_elem(LINKED_MAP(span, fd), key, entry, BPF_ANY);
	guard_give(guard);
}

/* Saves a call's entry. An earlier call with the same key has never returned, and is replaced. */
void call_begin(const struct call_key *key, struct call_entry *entry, u64 argument_count)
{
	volatile struct call_slot *slot = slot_find(key);
	u64 owner = __sync_val_compare_and_swap(&slot->key.task, 0, key->task);

	opaque(owner);
	if (unlikely(owner) && !slot_has(slot, key))
		return call_begin_in_map(key, entry);
	call_entry_copy(&slot->entry, entry, argument_count);
	slot->key.frame = key->frame;
	slot->key.function = key->function;
}

/* Returns whether the call had a slot, and then moves that slot's entry to *entry. */
u64 call_end(const struct call_key *key, struct call_entry *entry, u64 argument_count)
{
	volatile struct call_slot *slot = slot_find(key);

	if (!slot_has(slot, key))
		return false;
	call_entry_copy(entry, &slot->entry, argument_count);
	slot->key.function = 0;
	/* This is a barrier, since another CPU may fill the slot at once. */
	__sync_lock_test_and_set(&slot->key.task, 0);
	return true;
}

/* Moves a call's entry out of the hash map. If it is not there, *entry stays as it is. */
void call_end_in_map(const struct call_key *key, struct call_entry *entry, u64 argument_count)
{
	const struct call_entry *found = bpf_map_lookup_elem(LINKED_MAP(span, fd), key);
	volatile u8 *guard;

	if (!found)
		return;
	call_entry_copy(entry, found, argument_count);
	guard = guard_take();
	if (!guard)
		return;
	bpf_map_delete_elem(LINKED_MAP(span, fd), key);
	guard_give(guard);
}

u64 call_latency(u64 start)
{
	return time_since(start);
}

/* Deletes the entry if its task has died, which shows in that it has given up its stack. */
long call_sweep_step(void *map, const struct call_key *key, const struct call_entry *entry)
{
	if (kernel_word(key->task + LINKED(host, task.stack)) != entry->stack)
		bpf_map_delete_elem(map, key);
	return 0;
}

/* Runs when a task exits. Calls that never return, such as exit(), would else fill the map. */
void calls_sweep(void)
{
	volatile u8 *guard = bpf_get_prandom_u32() % EXITS_PER_SWEEP ? NULL : guard_take();

	if (!guard)
		return;
	bpf_for_each_map_elem(LINKED_MAP(span, fd), call_sweep_step, NULL, 0);
	guard_give(guard);
}
