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
 * Threads: any but the loop.
 */
#ifndef STATE_TABLE_H
#define STATE_TABLE_H

#include <pthread.h>

#include "base/arena.h"
#include "bpf/maps.h"
#include "record/aggregate.h"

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

	/* Under the lock of the list. */
	struct tables *all;
	struct table *prev, *next;
	pthread_t grower;
	bool has_grower;
};

/* It takes a copy of the format. On success the caller has a reference. */
int table_new(struct tables *all, const struct table_format *format, struct table **out,
	      struct diag *d);
/* Both accept NULL. The maps go with the last reference. */
struct table *table_get(struct table *t);
void table_put(struct table *t);
/* No program may be using it. */
int table_clear(const struct table *t);

/* Has each table that is due for it grow. Does not wait for that. */
void tables_grow(struct tables *all);

/* The key is NULL for "(other)", and the bucket 0 but in a histogram. Stops at an error. */
typedef int cell_visitor(void *context, const u8 *key, const struct cell *cell, u64 bucket);
int table_visit(const struct table *t, cell_visitor *visit, void *context);

#endif
