/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An unwind rule says how to get from a frame to its caller's. This is the form in which the daemon
 * gives the rules to BPF programs.
 *
 * A file's rules lie in an array of pages. Page 0 is the root of a tree of rows that is TREE_LEVELS
 * deep. To look up an offset in the file, take the page's last row at or below that offset. The row
 * leads to the next page, or in the last level to a rule.
 */
#pragma once

#include <linux/types.h>

/* A place's base is the index of a word in struct pt_regs, or one of these. */
enum {
	BASE_CFA = 61, /* the stack pointer before the call, DWARF's canonical frame address */
	BASE_UNDEFINED, /* there is no such value */
	BASE_UNKNOWN, /* a struct place cannot express the value */
	BASES,
};

/* The value is base + offset, or with is_stored the word at that address, plus addend. */
struct place {
	__s32 offset;
	__u8 base;
	__u8 is_stored;
	__s16 addend;
};

enum rule_kind {
	RULE_CALL,
	RULE_INFERRED, /* the same, by the instructions, which mislead after a call that never returns */
	RULE_SIGNAL, /* the caller was interrupted, so its address is not one to return to */
	RULE_ROOT,
	/* The remaining kinds follow the frame pointer, which code may not keep. */
	RULE_FRAME_POINTER,
	RULE_GUESS,
	RULE_GO, /* Go's assembler switches stacks, and has a sure frame pointer at its calls */
	RULE_GO_GUESS, /* the same with no frame, so that its caller is missed */
};

struct rule {
	__u32 kind;
	__u32 is_interpreter; /* the file has a Python whose frames can be read */
	struct place cfa;
	struct place pc, fp, spare; /* where the caller's registers are */
};

struct unwind_row {
	__u32 offset;
	__u32 next; /* a page; in the last level, page * PAGE_ROWS + the rule's index in it */
};

#define TREE_LEVELS 3
#define PAGE_ROWS_LOG 8
#define PAGE_ROWS (1U << PAGE_ROWS_LOG)
#define PAGE_RULES (PAGE_ROWS * sizeof(struct unwind_row) / sizeof(struct rule))
/* The unused rows at the end of a page have this offset. */
#define OFFSET_NONE 0xffffffffU

union unwind_page {
	struct unwind_row rows[PAGE_ROWS];
	struct rule rules[PAGE_RULES];
};
