/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table is a probe's aggregate in the kernel.
 *
 * Each key has a cell in a dict (state/dict.h); its stacks are in another (state/pieces.h). Each
 * CPU has cells of its own as well, so that CPUs do not contend: for the hits of a table that has
 * no keys, and for those of the first HOT_KEYS keys that are hit often.
 *
 * A key that finds no place counts in the row "(other)" if the table or the budget is full. That
 * row has the cells of hits with no key. Otherwise its hit is lost.
 *
 * With intervals, a key says in which of two phases it was made. When the programs have gone on to
 * the other phase, the daemon moves that phase's cells out of the kernel and into its totals.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "base/arena.h"
#include "state/pieces.h"
#include "state/totals.h"

struct table {
	int refs;
	struct table_format format;
	struct table_maps maps;
	struct key_shape shape;
	struct dict keys, pieces;
	size_t cpu_count;
	struct arena arena; /* for the format's layout */

	pthread_mutex_t cells_lock; /* so that a visit finds each cell in one place */
	struct totals totals;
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

/* Visits all cells so far. The table is a void pointer to suit struct cells. */
int table_visit(void *table, cell_visitor *visit, void *context);
/* Visits the cell of one key, unless the key is newer than the copy of the pieces. */
int table_key_visit(const struct table *t, const known_pieces *pieces, const u8 *key,
		    const struct cell *cell, cell_visitor *visit, void *context);
/* Visits the cells of a phase that have no key. */
int table_keyless_visit(const struct table *t, size_t phase, cell_visitor *visit, void *context);
/* Empties the CPUs' own cells of that phase. No program may be using them. */
void table_phase_clear(struct table *t, size_t phase);

/* Makes later hits go to the other phase. */
void table_phase_switch(struct table *t);
/* Visits the last phase's cells and moves them to the totals. The programs must have left it. */
int table_collect(void *table, cell_visitor *visit, void *context);
