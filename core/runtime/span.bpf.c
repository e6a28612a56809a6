// SPDX-License-Identifier: GPL-2.0-only
/*
 * Begins and ends entries of the linked span; state/span.h says what an entry is. Any CPU may race
 * for a key, and the kernel reuses a deleted entry's memory at once.
 */
#include "runtime/task.h"

#define SPAN_COUNT(counter)                                                  \
	do {                                                                 \
		u64 cpu = cpu_number();                                      \
		struct span_counts *counts = LINKED_MEMORY(span, counts.fd); \
                                                                             \
		if (cpu < LINKED(host, cpu_count))                           \
			__sync_fetch_and_add(&counts[cpu].counter, 1);       \
	} while (0)

/* Fails, with nothing taken from the budget, if the key is there or there is no room. */
INLINE bool entry_open(const void *key, const void *entry)
{
	if (!memory_take(LINKED(span, entry_bytes)))
		return false;
	if (map_update(LINKED_MAP(span, fd), key, entry, BPF_NOEXIST)) {
		memory_give(LINKED(span, entry_bytes));
		return false;
	}
	SPAN_COUNT(opened);
	return true;
}

INLINE bool entry_replace(const void *key, const void *entry)
{
	if (map_update(LINKED_MAP(span, fd), key, entry, BPF_EXIST))
		return false;
	SPAN_COUNT(replaced);
	return true;
}

u64 span_begin(const void *key, const void *entry)
{
	volatile u8 *guard = guard_take();
	bool is_stored;

	if (!guard)
		return OUTCOME_NESTED;
	/* An entry that was in the way of the first try may have ended before the second. */
	is_stored = entry_open(key, entry) || entry_replace(key, entry) || entry_open(key, entry);
	guard_give(guard);
	return is_stored ? OUTCOME_DONE : OUTCOME_LOST;
}

/* If two programs end one entry at once, the one whose deletion succeeds has ended it. */
INLINE u64 entry_delete(const void *key)
{
	volatile u8 *guard = guard_take();
	int error;

	if (!guard)
		return OUTCOME_NESTED;
	error = bpf_map_delete_elem(LINKED_MAP(span, fd), key);
	guard_give(guard);
	if (error)
		return error == -ENOENT ? OUTCOME_NONE : OUTCOME_NESTED;
	memory_give(LINKED(span, entry_bytes));
	SPAN_COUNT(ended);
	return OUTCOME_DONE;
}

u64 span_end(const void *key)
{
	return entry_delete(key);
}

/* Copies the used part of an entry. Fails if its time shows that it was reused meanwhile. */
INLINE bool entry_copy(struct scratch *s, const struct tracefs_record *entry, u64 since)
{
	u64 size = entry->size, whole = LINKED(span, value_size);

	opaque(size);
	if (!size || size > whole)
		size = whole;
	bpf_probe_read_kernel(s->taken, size, entry);
	return VOLATILE(entry->time_ns) == since;
}

/* Takes the entry under the scratch's key, and ends it unless it is to stay open. */
u64 span_take(struct scratch *s, struct span_times *times, u64 needs_fields, u64 stays_open)
{
	const struct tracefs_record *entry = bpf_map_lookup_elem(LINKED_MAP(span, fd), s->key);

	if (!entry)
		return OUTCOME_NONE;
	times->since = VOLATILE(entry->time_ns);
	if (needs_fields && !entry_copy(s, entry, times->since))
		return OUTCOME_NONE;
	times->latency = time_since(times->since);
	if (!stays_open)
		return entry_delete(s->key);
	/* If the key is still there, what was copied belonged to it. */
	return bpf_map_lookup_elem(LINKED_MAP(span, fd), s->key) ? OUTCOME_DONE : OUTCOME_NONE;
}

void span_count_unmatched(void)
{
	SPAN_COUNT(unmatched);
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
