/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a record's call tree, finds where its error began, and prints it. */
#pragma once

#include "record/calls.h"
#include "record/sink.h"

struct call_tree {
	int count; /* 0 if the calls were not followed */
	struct call calls[LIMIT_TREE_CALLS]; /* the root is the last */
	/* The calls from first[i] up to i are all those beneath call i. The root's caller is -1. */
	short first[LIMIT_TREE_CALLS], caller[LIMIT_TREE_CALLS];
	int origin; /* the call where the root's error began, or -1 */
	bool is_origin_unsure; /* a gap may hide the true one */
};

/* Reads a tree, and trusts nothing in the bytes. */
void call_tree_read(struct bytes given, struct call_tree *out);
/* Returns a call's duration, less that of the calls that the tree shows it to have made. */
u64 call_own_time(const struct call_tree *t, int at);

/* Prints the field "cause": the chain from the root to the origin, as a stack. */
void cause_print(struct sink *sink, struct bytes given);
/* Prints a line for each call, or one JSON value. */
void call_tree_print(struct sink *sink, struct bytes given);
