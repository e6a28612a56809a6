/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * runtime/tree.bpf.c keeps the call trees that a g probe is building in these structs.
 *
 * The root's entry claims a tree for its task and context, and only that owner then writes to it.
 * The root's return copies the calls to its record, if it makes one, and gives the tree back. So a
 * call that the filter rejects costs the daemon nothing.
 */
#pragma once

#include "base/types.h"
#include "record/calls.h"

/* The hash of a task's address picks this many adjacent trees, of which it may claim one. */
#define TREE_WAYS 8
/* This is the number of a tree that nobody owns, and that has no calls. */
#define NO_TREE LIMIT_TREES
/* This is the answer for a call that is inside a tree and is not its root. */
#define INNER_CALL (LIMIT_TREES + 1)
#define TREE_ROUNDS (LIMIT_TREE_DEPTH + 2)

struct open_call {
	__u64 function, frame, start;
	__u32 calls_before; /* the tree's calls_seen when this call began */
	__u16 first; /* the index in calls[] at which its callees begin */
	__u16 is_kept; /* the call will be listed, whatever it returns */
};

struct tree {
	__u64 stack_floor, thread;
	__u32 depth, count, calls_seen;
	struct open_call open[LIMIT_TREE_DEPTH + 1];
	struct call calls[LIMIT_TREE_CALLS];
};

struct trees {
	__u64 owners[LIMIT_TREES + 1]; /* a task plus its enum context, or 0 */
	struct tree trees[LIMIT_TREES + 1];
};

enum tree_event {
	TREE_ENTRY = 0,
	TREE_RETURN = 1 << 0,
	TREE_AT_ROOT = 1 << 1,
};

/* An owner is a task with an enum context in these bits. */
#define CONTEXT_MASK 3ULL

/* These lie on the program's stack. */
struct tree_arguments {
	struct trees *all;
	__u64 event, task, context;
	__u64 function, frame; /* the frame is the same at a call's entry and its return */
	__u64 result, form; /* set only at a return */
	__u64 deepest;
	__u64 answer; /* NO_TREE at first; for a root's return, the number of its tree */
};
