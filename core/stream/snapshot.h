/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A snapshot is what the store held at one moment. It begins with @lost notes for what was gone.
 *
 * Threads: take, get and put it with the mount lock. Any threads may read it.
 */
#pragma once

#include "stream/cursor.h"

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
