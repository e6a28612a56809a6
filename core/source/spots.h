/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks debug information about a definition, and makes sites of the spots that it finds. */
#pragma once

#include "process/inspector.h"
#include "source/functions.h"

#define COPIES_UNSEEN "note inlined copies cannot be seen: "

/* Returns the words of a query for the definition's clauses, or NULL if out of memory. */
const char *spot_words(struct resolver *r);
/*
 * Adds an answer to the resolver's, from a task that finds the query at the end of its message.
 * With no task, the diag says why there is none. Unless the query is for lines, a refusal only
 * becomes the answer's absence. *out is good until the next call.
 */
int spots_ask(struct resolver *r, struct inspector *in, const char *file, inspector_task *task,
	      struct message *given, const struct spot_query *query, struct spots **out);
/* The task takes the query with this. */
struct spot_query spot_query_take(struct message *given);
/* Checks and frees an answer. The spots lie in the arena, but for their BTF, which the caller frees. */
int spots_take(struct spots *s, struct message *answer, const char *path, struct arena *arena,
	       struct diag *d);

/* This is what the kernel's symbols say of a name. */
struct named_symbol {
	u64 address; /* 0 if there is none */
	char module[MODULE_NAME_BYTES];
};

struct named_symbol symbol_named(struct kernel *kernel, const char *name);

/* Works as functions_resolve() does, but also for lines and for inlined copies. */
int kernel_spots_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf);
/* Gives a symbol's site its spot. Returns false if the function's copies stand for that site. */
bool kernel_entry_describe(struct resolver *r, const struct site *site,
			   struct site_context *context);
/* Finds the types of the symbols whose members the definition reads. */
int symbol_types_find(struct resolver *r);
