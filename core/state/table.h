/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table is a probe's aggregate in the kernel.
 *
 * Each key has a cell in a dict (state/dict.h); its stacks are in another, as chains of pieces. Each
 * CPU has cells of its own as well, so that CPUs do not contend: for the hits of a table that has
 * no keys, and for those of the first HOT_KEYS keys that are hit often.
 *
 * A key that finds no place counts in the row "(other)" if the table or the budget is full. That
 * row has the cells of hits with no key. Otherwise its hit is lost.
 *
 * Most stacks are short, and differ from others only near the leaf. So a program cuts each into
 * pieces, from the root on. A dict gives every piece but the last an id, which the next piece names
 * as its parent; the last goes in the key itself. Whole pieces are compared and no id is given
 * twice, so no two stacks are ever taken for one. An id's lowest bit is its phase.
 *
 * The kernel's hash costs more than a walk, and most stacks recur. So such a table has a front: a
 * few slots, picked by the sum of the words, with the id of a piece that was met twice or the
 * per-CPU cell of a hot key. A slot is written once, and stays until its phase is cleared.
 *
 * With intervals, a key says in which of two phases it was made. When the programs have gone on to
 * the other phase, the daemon moves that phase's cells out of the kernel and into its totals.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "record/aggregate.h"
#include "record/layout.h"
#include "state/dict.h"

/*
 * The key is NULL for "(other)", whose buckets are those of powers of two. The bucket is 0 in a
 * table that has none. The cell's "wraps" and "sum" are the halves of one signed number. A visit
 * stops at an error.
 */
typedef int cell_visitor(void *context, const u8 *key, const struct cell *cell, u64 bucket);

struct table {
	int refs;
	struct table_format format;
	struct table_maps maps;
	struct key_shape shape;
	struct dict keys, pieces;
	size_t cpu_count, key_size; /* a visitor's key has whole stacks */
	struct arena arena; /* for the format's layout */

	pthread_mutex_t cells_lock; /* so that a visit finds each cell in one place */
	struct total *totals; /* these add up the cells of past intervals, by key */
	struct cell *other_totals; /* the BUCKETS cells of "(other)", or NULL */
	struct arena totals_arena;
};

static inline struct table_state *table_state(const struct table *t)
{
	return t->maps.state.memory;
}

/* A table takes a copy of the format. On success the caller has a reference. */
int table_new(struct dicts *all, const struct table_format *format, struct table **out,
	      struct diag *d);
/* Both functions accept NULL. The maps go with the last reference. */
struct table *table_get(struct table *t);
void table_put(struct table *t);
/* No program may be using the table. */
int table_clear(struct table *t);

/* Visits all cells so far. The table is a void pointer to suit rows_collect(). */
int table_visit(void *table, cell_visitor *visit, void *context);

/* Makes later hits go to the other phase. */
void table_phase_switch(struct table *t);
/* Visits the last phase's cells and moves them to the totals. The programs must have left it. */
int table_collect(void *table, cell_visitor *visit, void *context);
