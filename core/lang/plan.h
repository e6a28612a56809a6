/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A definition's clauses, typed for one site: all that is needed to compile its programs
 * and to decode their records. It keeps no pointer to the kernel's BTF or symbols.
 */
#ifndef LANG_PLAN_H
#define LANG_PLAN_H

#include "lang/node.h"
#include "lang/syntax.h"

/* An argument that a return probe takes over from its function's entry. */
struct saved_argument {
	u32 slot; /* ARCH_EVENT_ARGS for a word of one that is passed by its address */
	const struct node *node; /* as the entry's program gets it */
};

/* Values that a program puts side by side, and where. */
struct packing {
	struct value *values; /* parallel to the layout's fields */
	struct layout layout;
};

struct plan {
	const struct actions *actions;

	struct value *fields; /* as the definition lists them */
	size_t field_count;
	/* What is stored: those, or a table's keys. Parallel to the layout's fields. */
	struct value *stored;
	struct layout layout;
	/* For each of the fields: whether the filter reads it back from the record. */
	bool *tested;
	const struct node *filter;
	struct value aggregated; /* by sum, stats and hist */
	struct path_offsets path;

	/* A span's keys have whole words, or LIMIT_KEY_STRING + 1 bytes, so that any two can agree. */
	struct packing taken_keys, begun_keys;
	struct packing kept; /* the fields, as its begin keeps them */
	const struct node *taken_filter;
	struct layout kept_used; /* those of the taken span's fields that it reads */

	bool uses_arguments, uses_time, uses_latency;
	u64 registers; /* the REGISTER_BIT() of each that it names or takes a stack from */
	bool walks_user_stack, reads_user_memory;
	bool follows_calls; /* its last field is the call's tree */
	u64 result_form; /* then: that of its own function */
	bool is_prefilled; /* the layout is that of the site's own record, and nothing is stored */
	struct saved_argument *saved;
	size_t saved_count;
	const char **caveats;
	size_t caveat_count;
};

/* Whether a second program has to run at the function's entry. */
static inline bool plan_needs_entry(const struct plan *p)
{
	return p->uses_latency || p->saved_count;
}

static inline size_t plan_stored_count(const struct plan *p)
{
	return p->is_prefilled ? 0 : p->layout.field_count;
}

/* Whether the filter reads the fields that it names back from the record. */
static inline bool plan_tests_stored(const struct plan *p)
{
	return !p->actions->aggregate && !actions_use_spans(p->actions);
}

/* Of two plans of like clauses: whether one program can serve the sites of both. */
bool plan_same(const struct plan *a, const struct plan *b);

#endif
