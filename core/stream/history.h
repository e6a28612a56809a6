/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The newest records of one CPU, in chunks that a snapshot can keep by reference, since
 * what they hold never changes while it does.
 *
 * A position is a chunk's number times CHUNK_SIZE, plus an offset in it.
 * A weight is a number of records, where an @lost counts as its count.
 * Threads: whoever has the mount lock; a copy may be read by any one thread.
 */
#ifndef STREAM_HISTORY_H
#define STREAM_HISTORY_H

#include <tracefs/abi.h>

#include "base/base.h"

#define CHUNK_SIZE 32768UL
#define HISTORY_MIN (2 * CHUNK_SIZE)

struct chunk {
	u32 refs;
	u32 used; /* set when the next chunk begins */
	u64 data[CHUNK_SIZE / sizeof(u64)];
};

/* Weights since the mount. */
struct tally {
	u64 appended, evicted;
	u64 cleared; /* what was appended before the last "clear" */
};

struct history {
	struct chunk **chunks; /* by number, modulo the capacity */
	size_t capacity;
	u64 start, end;
	u8 *room, *room_end; /* in the last chunk */
	struct tally tally;
};

/* Gets the records of one chunk. */
typedef void eviction_callback(void *context, const u8 *first, const u8 *end);

/* Memory is taken as records come. */
void history_init(struct history *h, size_t size);
/* Begins a chunk, if need be in place of the oldest. False if out of memory. */
bool history_extend(struct history *h, eviction_callback *evicted, void *context);
void history_empty(struct history *h, eviction_callback *evicted, void *context);
/* Lets change() alter each record but for its size. Copies of the history keep theirs as they were. */
int history_rewrite(struct history *h, void (*change)(void *context, struct tracefs_record *record),
		    void *context);

/*
 * Of at most so many chunks, from the one with that position on. On success the caller frees *copy,
 * which takes no more records.
 */
int history_copy(const struct history *h, u64 from, size_t chunks, struct history *copy);
void history_free(struct history *h);

static inline struct chunk *history_chunk(const struct history *h, u64 position)
{
	return h->chunks[position / CHUNK_SIZE % h->capacity];
}

/* How many records of that padded size history_append() would take now. */
static inline size_t history_room(const struct history *h, size_t size)
{
	return h->room ? (h->room_end - h->room - 1) / size : 0;
}

/* The records from *position to the end of its chunk; none only at the end. */
const u8 *history_run(const struct history *h, u64 *position, const u8 **run_end);

/* Whole records with their padding. False if they need history_extend(). */
static inline bool history_append(struct history *h, const struct tracefs_record *record,
				  size_t size)
{
	/* Never quite full, so that a position names its chunk. */
	if (unlikely(size >= (size_t)(h->room_end - h->room)))
		return false;
	memcpy(h->room, record, size);
	h->room += size;
	h->end += size;
	return true;
}

#endif
