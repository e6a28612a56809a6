/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe's aggregate in the kernel.
 *
 * Each key has a cell in a pool (state/pool.h); its stacks are in another (state/pieces.h). Each
 * CPU has cells of its own as well, so that CPUs do not contend: for the hits of a table that has no
 * keys, and for those of the first HOT_KEYS keys that are hit often.
 *
 * A key that finds no place counts in the row "(other)" if the table or the budget is full. That
 * row has the cells of hits with no key. Otherwise its hit is lost.
 *
 * With intervals, a key says in which of two turns it was made. When the programs have gone on to
 * the other, a harvest moves that turn's cells out of the kernel and into the daemon's totals.
 *
 * Threads: any but the loop.
 */
#ifndef STATE_TABLE_H
#define STATE_TABLE_H

#include <pthread.h>

#include "base/arena.h"
#include "state/pieces.h"
#include "state/totals.h"

/* All tables of a mount that may yet grow. */
struct tables {
	pthread_mutex_t lock;
	struct table *list;
	int cpu_count;
};

struct table {
	int refs;
	struct table_format format;
	struct table_maps maps;
	struct key_shape shape;
	struct pool keys, pieces;
	size_t cpu_count;
	struct arena arena; /* for the format's layout */

	pthread_mutex_t harvest_lock; /* so that a visit finds each cell in one place */
	struct totals totals;
	/* Under the lock of the list. */
	struct tables *all;
	struct table *prev, *next;
};

static inline struct table_state *table_state(const struct table *t)
{
	return t->maps.state.memory;
}

/* It takes a copy of the format. On success the caller has a reference. */
int table_new(struct tables *all, const struct table_format *format, struct table **out,
	      struct diag *d);
/* Both accept NULL. The maps go with the last reference. */
struct table *table_get(struct table *t);
void table_put(struct table *t);
/* No program may be using it. */
int table_clear(struct table *t);

/* Has each table that is due for it grow. Does not wait for that. */
void tables_grow(struct tables *all);

/* All cells so far. The table is the context, as rows_collect() wants it. */
int table_visit(void *table, cell_visitor *visit, void *context);
/* Parts of that: one entry of its keys, unless that is newer than the pieces; and one turn's rest. */
int table_key_visit(const struct table *t, const known_pieces *pieces, const u8 *key,
		    const struct cell *cell, cell_visitor *visit, void *context);
int table_keyless_visit(const struct table *t, size_t turn, cell_visitor *visit, void *context);
/* Empties the CPUs' own cells of that turn. No program may be using them. */
void table_turn_clear(struct table *t, size_t turn);

/* harvest.c. Has later hits go to the other turn. */
void table_turn(struct table *t);
/* The cells of the turn before, once the programs have left it. They go to the totals. */
int table_harvest(void *table, cell_visitor *visit, void *context);

#endif
