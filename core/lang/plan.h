/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A plan is a definition's clauses, typed for one site. It has all that is needed to compile the
 * programs and to decode their records, and keeps no pointer to the kernel's BTF or symbols.
 */
#pragma once

#include "lang/node.h"
#include "lang/syntax.h"

/* A function's entry saves such an argument for its return probe. */
struct saved_argument {
	u32 slot; /* ARCH_EVENT_ARGS for a word of one that is passed by its address */
	const struct node *node; /* how the entry's program fetches it */
};

/* A packing is a list of values that a program stores side by side, with their offsets. */
struct packing {
	struct value *values; /* parallel to the layout's fields */
	struct layout layout;
};

struct plan {
	const struct actions *actions;

	struct value *fields; /* as the definition lists them */
	size_t field_count;
	/* The fields or a table's keys are stored, in the order of the layout's fields. */
	struct value *stored;
	struct layout layout;
	/* This says for each field whether the filter reads it back from the record. */
	bool *tested;
	const struct node *filter;
	struct value aggregated; /* the operand of sum, stats, hist or percentiles */

	/* A span's keys take whole words or LIMIT_KEY_STRING + 1 bytes, so any two can match. */
	struct packing taken_keys, begun_keys;
	struct packing kept; /* the fields that a begin keeps in the span */
	const struct node *taken_filter;
	struct layout kept_used; /* the fields of the taken span that the plan reads */
	struct layout unfinished; /* with that action: the kept field that each key of the table is */

	/* With the action "for", these give that task's process id and its struct cgroup. */
	const struct node *task_pid, *task_cgroup, *task_cgroup_id;
	/*
	 * With the action "owner", the struct sock is the receiver if there is one, and otherwise
	 * the owned. Then task_cgroup and its id are that socket's, or 0.
	 */
	const struct node *receiver, *owned;
	u32 kernel_sock_bit; /* the offset of sk_kern_sock in a struct sock */

	bool uses_arguments, uses_time, uses_latency, uses_span_latency;
	u64 registers; /* the REGISTER_BIT() of each register that the plan needs */
	bool walks_user_stack, walks_kernel_stack, reads_user_memory;
	bool names_cgroups, compares_cgroup_names;
	bool follows_calls; /* the last field is the call's tree */
	u64 result_form; /* with follows_calls: the form of the root function's result */
	bool is_prefilled; /* the site has filled in the record, so nothing is stored */
	struct saved_argument *saved;
	size_t saved_count;
	const char **caveats;
	size_t caveat_count;
};

/* Tells whether a second program has to run at the function's entry. */
static inline bool plan_needs_entry(const struct plan *p)
{
	return p->uses_latency || p->saved_count;
}

static inline size_t plan_stored_count(const struct plan *p)
{
	return p->is_prefilled ? 0 : p->layout.field_count;
}

/* Tells whether the filter reads the fields that it names back from the record. */
static inline bool plan_tests_stored(const struct plan *p)
{
	return !p->actions->aggregate && !actions_use_spans(p->actions);
}

/* Tells whether one program can serve the sites of two plans that have the same clauses. */
bool plan_same(const struct plan *a, const struct plan *b);
