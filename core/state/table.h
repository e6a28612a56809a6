/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe's aggregate in the kernel.
 *
 * A hash map takes its buckets at once, a megabyte for all the keys that a table can have. So a
 * table begins with a small map, and at TABLE_GROWS_AT keys a program rings for the sentry, which
 * adds a large one while the small still has room. Both take memory key by key, and the program
 * claims that from the budget. Where the kernel cannot allocate, as with interrupts off, or the
 * budget refuses, a key goes to the reserve: a few that were allocated ahead.
 *
 * A key that finds no place counts in the row "(other)" if the table or the budget is full.
 * Otherwise its hit is lost.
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
#include "bpf/maps.h"
#include "record/aggregate.h"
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
	int large_fd; /* -1 until it has grown */
	size_t key_size, cpu_count;
	struct arena arena; /* for the format's layout */
	struct charge charge;

	pthread_mutex_t harvest_lock; /* so that a visit finds each cell in one place */
	struct totals totals;
	/* Under the lock of the list. */
	struct tables *all;
	struct table *prev, *next;
	pthread_t grower;
	bool has_grower;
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
/* Parts of that: one of its maps, whose cells are deleted if visit is NULL; and one turn's rest. */
int table_map_visit(const struct table *t, int fd, cell_visitor *visit, void *context);
int table_others_visit(const struct table *t, size_t turn, cell_visitor *visit, void *context);

/* harvest.c. Has later hits go to the other turn. */
void table_turn(struct table *t);
/* The cells of the turn before, once the programs have left it. They go to the totals. */
int table_harvest(void *table, cell_visitor *visit, void *context);

#endif
