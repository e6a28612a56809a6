/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A history holds the newest records of one CPU in chunks. A snapshot keeps chunks by reference,
 * since their records do not change while they are shared.
 *
 * A position is a chunk's number times CHUNK_SIZE, plus an offset in that chunk. A weight is a
 * number of records, in which an @lost note counts as the records that it stands for.
 *
 * Threads: the mount lock's holder. A copy may be read by any one thread.
 */
#pragma once

#include <tracefs/abi.h>

#include "base/base.h"

#define CHUNK_SIZE 32768UL
#define HISTORY_MIN (2 * CHUNK_SIZE)

struct chunk {
	u32 refs;
	u32 used; /* set when the next chunk begins */
	u64 data[CHUNK_SIZE / sizeof(u64)];
};

/* These weights are counted from the start of the mount. */
struct weights {
	u64 appended, evicted;
	u64 cleared; /* what was appended before the last "clear" */
};

/* A block has spared records (see spared.c) from its start, and their slots from its end. */
struct spared_block {
	size_t refs, size;
	u64 data[];
};

struct spared_slot {
	u64 position;
	u32 offset;
	bool stays; /* only the store reads this, while it renews the block */
};

/* Records are only ever added to a block, so each copy of a history keeps its own count. */
struct spared {
	struct spared_block *block;
	size_t count, used;
};

struct history {
	struct chunk **chunks; /* by number, modulo the capacity */
	size_t capacity;
	u64 start, end;
	u8 *room, *room_end; /* the free part of the last chunk */
	struct weights weights;
	struct spared spared;
	u64 dropped; /* the weight that was neither cleared nor spared, and is gone */
};

/* This callback gets the history's oldest chunk, before that is evicted. */
typedef void eviction_callback(void *context, struct history *h, const struct chunk *chunk);

/* A history takes its memory only as records come. */
void history_init(struct history *h, size_t size);
/* Begins a chunk, if need be in place of the oldest. Returns false if out of memory. */
bool history_extend(struct history *h, eviction_callback *evicted, void *context);
void history_empty(struct history *h);
/* Copies the chunks that a snapshot shares, so that their records may be altered. */
int history_unshare(struct history *h);

/* Copies up to that many chunks by reference, starting at a position. The copy is read-only. */
int history_copy(const struct history *h, u64 from, size_t chunks, struct history *copy);
void history_free(struct history *h);
void history_spared_free(struct history *h);

static inline struct spared_slot *spared_slot(const struct spared *all, size_t i)
{
	return (struct spared_slot *)((u8 *)all->block->data + all->block->size) - 1 - i;
}

static inline const struct tracefs_record *spared_record(const struct spared *all, size_t i)
{
	return (const void *)((const u8 *)all->block->data + spared_slot(all, i)->offset);
}

/* Returns the number of the first spared record from that position on, or their count. */
size_t history_spared_find(const struct history *h, u64 position);

/* Returns how many records of that padded size history_append() would take now. */
static inline size_t history_room(const struct history *h, size_t size)
{
	return h->room ? (h->room_end - h->room - 1) / size : 0;
}

/* Returns a spared record or the rest of a chunk from *position on, or NULL at the end. */
const u8 *history_run(const struct history *h, u64 *position, const u8 **run_end);

/* Appends whole records with their padding. Returns false if history_extend() is needed. */
static inline bool history_append(struct history *h, const struct tracefs_record *record,
				  size_t size)
{
	/* A chunk is never quite full, so that the end position is still in that chunk. */
	if (unlikely(size >= (size_t)(h->room_end - h->room)))
		return false;
	memcpy(h->room, record, size);
	h->room += size;
	h->end += size;
	return true;
}
