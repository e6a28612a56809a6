/* SPDX-License-Identifier: GPL-2.0-only */
/* The totals add up the cells of a table's past intervals. Threads: any, one at a time. */
#pragma once

#include "base/arena.h"
#include "bpf/state.h"

/*
 * The key is NULL for "(other)", whose buckets are those of powers of two. The bucket is 0 in a
 * table that has none. The cell's "wraps" and "sum" are the halves of one signed number. A visit
 * stops at an error.
 */
typedef int cell_visitor(void *context, const u8 *key, const struct cell *cell, u64 bucket);

/* A zeroed struct is empty. */
struct totals {
	struct total *by_key;
	struct cell *other; /* the BUCKETS cells of "(other)", or NULL */
	struct arena arena;
};

void cell_merge(struct cell *into, const struct cell *cell);

/* Returns false and adds nothing if the key is new and there is no room. */
bool totals_add(struct totals *t, const u8 *key, size_t key_size, u64 bucket, size_t room,
		const struct cell *cell);
int totals_visit(const struct totals *t, size_t key_size, cell_visitor *visit, void *context);
/* Frees all but the array "other", which the owner has allocated, and zeroes that. */
void totals_clear(struct totals *t);
