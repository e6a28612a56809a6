/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The typed tree: what a program computes, with every load and cast spelt out. Each node
 * gives 64 bits or fails. Nodes never change, so trees may share them, and they keep no
 * pointer to the kernel's BTF or symbols.
 */
#ifndef LANG_NODE_H
#define LANG_NODE_H

#include "base/arena.h"
#include "lang/glob.h"
#include "record/layout.h"
#include "bpf/routines.h"

/* Where an address points. */
/* Who has kept a field until this hit. */
enum keeper {
	KEPT_BY_SPAN, /* the begin of the span that the probe takes */
	KEPT_BY_CALL, /* the system call that the hit is the end of */
};

enum node_kind {
	NODE_CONSTANT, /* number */
	NODE_FAULT, /* always fails */
	NODE_TEXT, /* the address of text */
	NODE_TABLE, /* the address of the number bytes of table */
	NODE_CONTEXT, /* the address of the program's context */
	NODE_CONTEXT_WORD, /* size bytes at offset number of it */
	NODE_HELPER, /* what BPF helper number returns */
	NODE_CONTEXT_HELPER, /* the same, of one that takes the context */
	NODE_TRAMPOLINE_ARGUMENT, /* slot number, of an fentry or fexit program */
	NODE_TRAMPOLINE_RESULT,
	NODE_SITE, /* the address of the code that was hit */
	NODE_TRAP_WORD, /* size bytes at offset number of the hit's struct trap */
	NODE_TRAP_NAME, /* the address of the name that such a word gives */
	NODE_TIME,
	NODE_LATENCY,
	NODE_SPAN_LATENCY,
	NODE_KEPT, /* the address of the fields that keeper kept */
	NODE_KEPT_WORD, /* size bytes at offset number of them */
	NODE_SAVED, /* the plan's saved argument number */
	NODE_FIELD, /* the record's field number, as it was stored */
	NODE_LOAD, /* size bytes at left, in space */
	NODE_BITS, /* bit_width bits of left from bit_offset on, extended as is_signed says */
	NODE_SWAP, /* the low size bytes of left, as a big-endian number */
	NODE_BOUND, /* left, but it fails unless that is below right */
	NODE_ARITHMETIC, /* left opcode right */
	/* Conditions give 0 or 1, and never fail. */
	NODE_COMPARISON, /* left opcode right; 0 if either fails */
	NODE_TEXT_TEST,
	NODE_AND,
	NODE_OR,
	NODE_NOT,
	/* These give no number: the code that stores or tests them fetches them whole. */
	NODE_COMM,
	/*
	 * number is an enum walk_start. At an entry, left may be a frame that the kernel would miss. At
	 * a return in a file, right is the frame to start with.
	 */
	NODE_STACK,
};

struct node {
	enum node_kind kind;
	const struct node *left, *right;
	u64 number;
	const char *text;
	const void *table; /* static */
	const struct text_test *test;
	enum space space;
	enum keeper keeper;
	u8 size, bit_offset, bit_width, opcode;
	bool is_signed;

	/* These follow from the rest. */
	bool can_fail;
	u8 temporaries; /* that it takes, if the more demanding side always goes first */
};

/* Something to store or to test, and how it is shown. */
struct value {
	struct field field;
	const struct node *node; /* a number itself; of anything else, the address */
	enum space space; /* of that address */
	const struct node *length; /* in bytes, of a list or of "bytes" */
	const struct node *file; /* of a descriptor: the address of its struct path */
	u16 max_length; /* of a string in an array, or the most that is kept of bytes; else 0 */
	bool user_strings; /* those of a vector are in user memory, wherever that is */
	/* If it is a field just as that was kept: where. It is copied with its status. */
	const struct field *kept;
	enum keeper keeper;
};

struct text_test {
	struct value subject;
	const char *string;
	const struct glob *glob; /* made of string, if that is a pattern */
	bool negated;
};

/*
 * These fold what is constant, and never return NULL: when memory runs out they give a
 * NODE_FAULT, and the arena remembers.
 */
const struct node *node_new(struct arena *a, struct node like);
const struct node *node_constant(struct arena *a, u64 number);
const struct node *node_context_word(struct arena *a, size_t offset, size_t size);
const struct node *node_helper(struct arena *a, u32 helper);
const struct node *node_load(struct arena *a, const struct node *address, size_t size,
			     enum space space);
const struct node *node_bits(struct arena *a, const struct node *n, u8 offset, u8 width,
			     bool is_signed);
const struct node *node_cast(struct arena *a, const struct node *n, size_t size, bool is_signed);
const struct node *node_add(struct arena *a, const struct node *n, u64 offset);
const struct node *node_arithmetic(struct arena *a, u8 opcode, bool is_signed,
				   const struct node *left, const struct node *right);
const struct node *node_comparison(struct arena *a, u8 opcode, const struct node *left,
				   const struct node *right);

/* Takes off a cast that does not change the low size bytes. */
const struct node *node_uncast(const struct node *n, size_t size);
/* Takes off a constant that was added, and gives that in *offset. */
const struct node *node_base(const struct node *n, s64 *offset);
bool node_is_condition(const struct node *n);
/* Accepts NULL. */
bool node_uses_span(const struct node *n);

/* Whether they give the same code and the same text. node_same() accepts NULL. */
bool node_same(const struct node *a, const struct node *b);
bool value_same(const struct value *a, const struct value *b);

/* The most bytes that it can have as a string. */
int value_text_max(const struct value *v);

#endif
