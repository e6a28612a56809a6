/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks debug information about a definition, and makes sites of the spots that it finds. */
#pragma once

#include "process/inspector.h"
#include "source/functions.h"

#define COPIES_UNSEEN "note inlined copies cannot be seen: "

/* spots.c */
/* Returns the words of a query for the definition's clauses, or NULL if out of memory. */
const char *spot_words(struct resolver *r);
/* Tells whether such words have anything that only debug information can give. */
bool words_need_spots(const char *words);
/*
 * Adds an answer to the resolver's, from a task that finds the query at the end of its message.
 * With no task, the diag says why there is none. Unless the query is for lines, a refusal only
 * becomes the answer's absence. *out is good until the next call.
 */
int spots_ask(struct resolver *r, struct inspector *in, const char *file, inspector_task *task,
	      struct message *given, const struct spot_query *query, struct spots **out);
/* Tells whether a query for that function has found any spot. */
bool spots_exist(const struct resolver *r, const char *name);
/* Returns how many spots before this one have its position. Each needs a probe of its own. */
u32 spot_rank(const struct spots *s, const struct spot *spot);
void answers_free(struct resolver *r);

/* kernel_spots.c */
/* Works as functions_resolve() does, but also for lines and for inlined copies. */
int kernel_spots_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf);
/* Gives a symbol's site its spot. Returns false if the function's copies stand for that site. */
bool kernel_entry_describe(struct resolver *r, const struct site *site,
			   struct site_context *context);
/* Finds the types of the symbols whose members the definition reads. */
int symbol_types_find(struct resolver *r);
/* Asks about the kernel, or about a module if that is not NULL. */
int kernel_spots_ask(struct resolver *r, const char *module, const struct spot_query *query,
		     struct spots **out);
