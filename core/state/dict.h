/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A dict is a dictionary in the kernel. It holds the keys of a table, or the pieces of its stacks.
 *
 * A dict never grows: all its maps exist before its first hit, so no hit depends on the daemon.
 * They take memory key by key, which the program claims from the budget. Where the kernel cannot
 * allocate, as with interrupts off, or the budget refuses, a key goes to the reserve: a small map
 * that was allocated ahead.
 *
 * An empty map costs 16 bytes for each key that it has room for. That matters only when there are
 * many, and few tables ever fill. So of dicts that are alike, the first DICTS_ALONE have all their
 * room in a map of their own. Further ones have a small map, and share an overflow map with room
 * for DICTS_ALONE full dicts.
 *
 * Two programs that race may put one key in two of the maps.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "base/diag.h"
#include "bpf/maps.h"

#define DICTS_ALONE 8

/* A mount has one of these for all its dicts. */
struct dicts {
	pthread_mutex_t lock;
	struct dict *open;
	u64 last_number;
	int cpu_count;
};

/* A zeroed dict is closed, and has no keys. */
struct dict {
	struct dicts *all;
	struct dict_state *state;
	size_t value_size;
	struct dict_maps maps;
	size_t room; /* for all phases */
	struct charge charge;
	struct charge overflow_charge; /* one of the sharers pays, and hands this on when it closes */
	struct dict *next;
};

/* The caller fills in the state, the sizes, the room and "all". With no room it stays closed. */
int dict_open(struct dict *p, size_t phases, struct diag *d);
/* Accepts a dict that failed to open. No program may be using it. */
void dict_close(struct dict *p);

/* The visitor learns which map has the key, for dict_delete(). */
int dict_visit(const struct dict *p, map_visitor *visit, void *context);
/* No program may be using the key. The caller sees to the count of its phase. */
void dict_delete(const struct dict *p, int map_fd, const void *key);
/* No program may be using the dict. */
int dict_clear(struct dict *p);
