/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How to get from a frame to its caller's, in the form that the daemon gives to BPF programs.
 *
 * A file's rules lie in an array of pages. Page 0 is the root of a tree of rows that is
 * TREE_LEVELS deep. In each page, the last row at or below an offset in the file leads on: to the
 * next page, and in the end to a rule.
 */
#ifndef PROCESS_RULE_H
#define PROCESS_RULE_H

#include <linux/types.h>

/* A place counts from a word of struct pt_regs, by its index; or from one of these. */
enum {
	BASE_CFA = 61, /* the stack pointer before the call, DWARF's canonical frame address */
	BASE_UNDEFINED, /* there is no such value */
	BASE_UNKNOWN, /* it cannot be put in this form */
	BASES,
};

/* base + offset; if it is stored, the word at that address; then plus addend. */
struct place {
	__s32 offset;
	__u8 base;
	__u8 is_stored;
	__s16 addend;
};

enum rule_kind {
	RULE_CALL,
	RULE_SIGNAL, /* the caller was interrupted, so its address is not one to return to */
	RULE_ROOT,
	/* For the rest, the frame pointer is followed. */
	RULE_FRAME_POINTER,
	RULE_GO, /* which ends the chain with a null, and lets it cross to another stack */
	RULE_GUESS, /* the code may not keep one, so callers may be missed */
};

struct rule {
	__u64 kind;
	struct place cfa;
	struct place pc, fp, spare; /* the caller's */
};

struct unwind_row {
	__u32 offset;
	__u32 next; /* a page; in the last level, page * PAGE_ROWS + the rule's index in it */
};

#define TREE_LEVELS 3
#define PAGE_ROWS_LOG 8
#define PAGE_ROWS (1U << PAGE_ROWS_LOG)
#define PAGE_RULES (PAGE_ROWS * sizeof(struct unwind_row) / sizeof(struct rule))
/* That of the rows which fill up a page. */
#define OFFSET_NONE 0xffffffffU

union unwind_page {
	struct unwind_row rows[PAGE_ROWS];
	struct rule rules[PAGE_RULES];
};

#endif
