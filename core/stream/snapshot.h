/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the store held at one moment.
 *
 * Threads: take and free it with the mount lock; any one thread may read it.
 */
#ifndef STREAM_SNAPSHOT_H
#define STREAM_SNAPSHOT_H

#include "stream/cursor.h"

struct snapshot {
	struct store *store;
	struct selection selection;
	vec(struct feed *) feeds; /* those that have records in it, for their layouts */
	struct history histories[];
};

int snapshot_take(struct store *s, struct selection selection, struct snapshot **out);
/*
 * Of the next few chunks in each lane of a cursor on the store, which has just begun. Lowers
 * *horizon_ns to where records would be missing from their order.
 */
int snapshot_take_ahead(struct store *s, const struct cursor *c, u64 *horizon_ns,
			struct snapshot **out);
/* Accepts NULL. */
void snapshot_free(struct snapshot *snapshot);

/* The caller frees the cursor, whatever it returns. */
int snapshot_cursor(const struct snapshot *snapshot, struct selection selection, struct cursor *c);

#endif
