/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One budget covers all the memory that a mount takes, in the kernel and in the daemon. A daemon
 * serves one mount, so the budget is global. Arenas, texts and vectors claim for themselves, and
 * whatever else is large is charged by its owner. Until a limit is set, every claim is granted.
 *
 * Threads: any. The programs add to the same sum when a table gets a key.
 */
#pragma once

#include "base/types.h"

struct diag;

/* Each kind of claim has a lower ceiling than the next, so a full mount can still be read. */
enum claim {
	CLAIM_LASTING, /* rings, probes, records, keys and symbols: up to three quarters */
	CLAIM_PASSING, /* a file being made, or a command: all but a sixteenth */
	CLAIM_NEEDED, /* small, and never refused */
};

extern u64 budget_limit; /* set before any other thread runs */

/* Moves the sum to that word, or with NULL back to its own. No other thread may be running. */
void budget_keep_at(u64 *word);
u64 budget_used(void);
/* Returns the sum up to which that kind of claim is granted. */
u64 budget_ceiling(enum claim claim);
bool budget_allows(size_t bytes, enum claim claim);
/* Tells whether saving memory is worth some time. */
bool budget_is_short(void);

bool budget_take(size_t bytes, enum claim claim);
void budget_give(size_t bytes);
/* Claims for a buffer that grows to total: as CLAIM_NEEDED if small, else as CLAIM_PASSING. */
bool budget_grow(size_t total, size_t more);
/* These work as malloc(), realloc() and free() do, but count against the budget. */
void *budget_malloc(size_t size, enum claim claim);
void *budget_realloc(void *memory, size_t old_size, size_t size);
void budget_free(void *memory, size_t size);

/* A charge adds up what one owner has taken, to give it all back at once. It starts zeroed. */
struct charge {
	size_t bytes;
};

bool charge_take(struct charge *c, size_t bytes, enum claim claim);
/* Makes a lasting claim. A refusal returns -ENOMEM, and says that "what" does not fit. */
int charge_add(struct charge *c, size_t bytes, const char *what, struct diag *d);
void charge_release(struct charge *c);
