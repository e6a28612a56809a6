/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one budget for all the memory that a mount takes, in the kernel and in the daemon. A daemon
 * serves one mount, so the budget is the process's. Arenas, texts and vectors claim for
 * themselves; whatever else is large is charged by its owner. Until it is limited, all is granted.
 *
 * Threads: any. The programs add to the same sum when a table gets a key.
 */
#ifndef BASE_BUDGET_H
#define BASE_BUDGET_H

#include "base/types.h"

struct diag;

/* Each kind stops short of the next, so that a full mount can still be read and emptied. */
enum claim {
	CLAIM_LASTING, /* rings, probes, records, keys and symbols: up to three quarters */
	CLAIM_PASSING, /* a file being made, or a command: all but a sixteenth */
	CLAIM_NEEDED, /* small, and never refused */
};

void budget_set_limit(u64 bytes);
/* Keeps the sum in that word from now on, or with NULL in its own. No other thread may run. */
void budget_keep_at(u64 *word);
u64 budget_used(void);
u64 budget_limit(void);
/* The sum up to which such a claim is granted. */
u64 budget_ceiling(enum claim claim);
bool budget_allows(size_t bytes, enum claim claim);

bool budget_take(size_t bytes, enum claim claim);
void budget_give(size_t bytes);
/* For a buffer that is to grow to a total: small ones are needed, and large ones pass. */
bool budget_grow(size_t total, size_t more);
/* As realloc() and free(), within the budget. */
void *budget_realloc(void *memory, size_t old_size, size_t size);
void budget_free(void *memory, size_t size);

/* What an owner has taken, to be given back at once. A zeroed one is nothing. */
struct charge {
	size_t bytes;
};

bool charge_take(struct charge *c, size_t bytes, enum claim claim);
/* A lasting claim. Its refusal is -ENOMEM, and says that "what" does not fit. */
int charge_add(struct charge *c, size_t bytes, const char *what, struct diag *d);
void charge_release(struct charge *c);

#endif
