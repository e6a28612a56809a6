/* SPDX-License-Identifier: GPL-2.0-only */
/* A record's call tree: where its error began, and its text. */
#ifndef RECORD_TREE_H
#define RECORD_TREE_H

#include "record/calls.h"
#include "record/sink.h"

struct call_tree {
	int count; /* 0 if the calls were not followed */
	struct call calls[LIMIT_TREE_CALLS]; /* the root is the last */
	/* For each of those. The calls from its first up to itself are all that it has made. */
	short first[LIMIT_TREE_CALLS], caller[LIMIT_TREE_CALLS];
	int origin; /* of the root's error, or -1 */
	bool is_origin_unsure; /* a gap may hide the true one */
};

/* It trusts nothing in the bytes. */
void call_tree_read(struct bytes given, struct call_tree *out);
/* Its duration, less that of the calls that the tree shows it to have made. */
u64 call_own_time(const struct call_tree *t, int at);

/* The value of the field: the chain from the root to the origin, as a stack. */
void cause_print(struct sink *sink, struct bytes given);
/* A line a call; or one JSON value. */
void call_tree_print(struct sink *sink, const struct call_tree *t);

#endif
