/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cursor is a place in each history, from which it gives the records in time order.
 * Threads: whichever may read those histories.
 */
#pragma once

#include "stream/store.h"

/* A selection says which records a file has. */
struct selection {
	int cpu; /* or NO_CPU for all */
	struct feed *feed; /* or NULL for all */
};

struct place_in_history {
	u64 position;
	u64 weight; /* the weight of the selected records before the position */
};

/* A lane is the cursor's part in one history. */
struct lane {
	struct place_in_history place;
	int index; /* the index of its history in the store */
	int cpu; /* NO_CPU for the notes */
	const struct tracefs_record *head; /* its next record, or NULL */
	const u8 *run_end;
	struct tracefs_record lost; /* the head once the history has overtaken the lane */
};

struct cursor {
	struct selection selection;
	struct layout *const *layouts;
	/* Others may take their place, if they have the same records where the cursor is. */
	const struct history *histories;
	bool is_on_store;
	u64 unread; /* the sum of the gaps that it has passed, until its owner takes that */
	size_t lane_count, heap_count;
	struct lane *lanes;
	struct lane **heap; /* the lanes that have a head, earliest first */
};

/* Starts at the oldest record. The histories are the store's own, or copies of them. */
int cursor_init(struct cursor *c, const struct store *s, const struct history *histories,
		struct selection selection);
void cursor_free(struct cursor *c);

/* Finds each lane's next record. Peeking and advancing then work until a history changes. */
void cursor_begin(struct cursor *c);

/* These are the parts of cursor_advance() that not every record needs. */
void cursor_advance_slowly(struct cursor *c);
void cursor_heap_sink(struct cursor *c, size_t at);

static inline void cursor_advance(struct cursor *c)
{
	struct lane *lane = c->heap[0];
	size_t size = TRACEFS_PADDED(lane->head->size);
	const struct tracefs_record *next = (const void *)((const u8 *)lane->head + size);

	if (unlikely(lane->head->id >= ID_FIRST_NOTE || (const u8 *)next == lane->run_end ||
		     next->id >= ID_FIRST_NOTE ||
		     (c->selection.feed && c->layouts[next->id]->feed != c->selection.feed))) {
		cursor_advance_slowly(c);
		return;
	}
	lane->place.weight++;
	lane->place.position += size;
	lane->head = next;
	if (c->heap_count > 1)
		cursor_heap_sink(c, 0);
}

/* Returns the next record and its CPU, or NULL. */
static inline const struct tracefs_record *cursor_peek(const struct cursor *c, int *cpu)
{
	if (!c->heap_count)
		return NULL;
	*cpu = c->heap[0]->cpu;
	return c->heap[0]->head;
}

/*
 * A snapshot is what the store held at one moment. It begins with @lost notes for what was gone.
 *
 * Threads: take, get and put it with the mount lock. Any threads may read it.
 */
struct snapshot {
	int refs;
	struct store *store;
	struct selection selection;
	vec(struct feed *) feeds; /* the feeds that have records here, held for their layouts */
	struct history histories[];
};

/* The caller puts *out whatever the next two return. */
int snapshot_take(struct store *s, struct selection selection, struct snapshot **out);
/*
 * Takes the next few chunks in each lane of a cursor on the store, after cursor_begin(). Lowers
 * *horizon_ns to the time of the first record that is left out.
 */
int snapshot_take_ahead(struct store *s, const struct cursor *c, u64 *horizon_ns,
			struct snapshot **out);
struct snapshot *snapshot_get(struct snapshot *snapshot);
/* Accepts NULL. */
void snapshot_put(struct snapshot *snapshot);

/* Makes a cursor on the snapshot. The caller frees it whatever this returns. */
int snapshot_cursor(const struct snapshot *snapshot, struct selection selection, struct cursor *c);
