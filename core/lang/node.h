/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The typed tree says what a program computes, with every load and cast spelt out. Each node gives
 * 64 bits or fails. Nodes never change, so trees may share them, and they keep no pointer to the
 * kernel's BTF or symbols.
 */
#pragma once

#include <linux/bpf.h>

#include "base/arena.h"
#include "bpf/routines.h"
#include "record/layout.h"

/* A keeper has held a field from an earlier moment until this hit. */
enum keeper {
	KEPT_BY_SPAN, /* the begin of the span that the probe takes */
	KEPT_BY_CALL, /* the system call that ends with this hit */
};

enum node_kind {
	NODE_CONSTANT, /* number */
	NODE_FAULT, /* always fails */
	NODE_TEXT, /* the address of text */
	NODE_TABLE, /* the address of the number bytes of table */
	NODE_CONTEXT, /* the address of the program's context */
	NODE_CONTEXT_WORD, /* size bytes at offset number of it */
	NODE_HELPER, /* what BPF helper number returns */
	NODE_CONTEXT_HELPER, /* what such a helper returns when given the context */
	NODE_ROUTINE, /* text(right, left, context, number); with can_fail, a result of 0 fails */
	NODE_TRAMPOLINE_ARGUMENT, /* slot number, of an fentry or fexit program */
	NODE_TRAMPOLINE_RESULT,
	NODE_SITE, /* the address of the code that was hit */
	NODE_TRAP_WORD, /* size bytes at offset number of the hit's struct trap */
	NODE_TRAP_NAME, /* the address of the name whose offset is in a NODE_TRAP_WORD */
	NODE_TIME,
	NODE_LATENCY,
	NODE_SPAN_LATENCY,
	NODE_OWNER_WORD, /* the word at offset number of the hit's struct owner */
	NODE_KEPT, /* the address of the fields that keeper kept */
	NODE_KEPT_WORD, /* size bytes at offset number of the kept fields */
	NODE_SAVED, /* the plan's saved argument number */
	NODE_FIELD, /* the record's field number, as it was stored */
	NODE_CGROUP_NAME, /* the address of offset number in the struct cgroup_entry of the id left */
	NODE_LOAD, /* size bytes at left, in space */
	NODE_BITS, /* bit_width bits of left from bit_offset on, extended as is_signed says */
	NODE_SWAP, /* the low size bytes of left, as a big-endian number */
	NODE_BOUND, /* left; it fails unless left is below right */
	NODE_ARITHMETIC, /* left opcode right */
	/* Conditions give 0 or 1, and never fail. */
	NODE_COMPARISON, /* left opcode right; 0 if either fails */
	NODE_TEXT_TEST, /* left and right are the node and the length of the test's subject */
	NODE_AND,
	NODE_OR,
	NODE_NOT,
	/* These give no number: the code that stores or tests them fetches them whole. */
	NODE_COMM,
	/*
	 * The number of a stack is an enum walk_start. At an entry, left may be a frame that the
	 * kernel would miss. If there is a right, it takes the place of the first frame.
	 */
	NODE_STACK,
};

struct node {
	enum node_kind kind;
	const struct node *left, *right;
	u64 number;
	const char *text;
	const void *table; /* in static storage */
	const struct text_test *test;
	enum space space;
	enum keeper keeper;
	u8 size, bit_offset, bit_width, opcode;
	bool is_signed;

	/* node_new() derives these from the other members. */
	bool can_fail;
	bool is_unavailable; /* it has a NODE_FAULT that stands for a variable with no location */
	u8 temporaries; /* stack words needed, if the more demanding side goes first */
};

/* A value is something to store or to test, together with how it is shown. */
struct value {
	struct field field;
	const struct node *node; /* a number's value, or the address of anything else */
	enum space space; /* where that address points */
	const struct node *length; /* in bytes, of a list or of "bytes" */
	const struct node *file; /* for a descriptor: the address of its struct path */
	u16 max_length; /* the size of a string's array, or the most bytes kept; else 0 */
	bool user_strings; /* a vector's strings are in user memory, wherever it is */
	/* A kept field that is used unchanged is copied from here, with its status. */
	const struct field *kept;
	enum keeper keeper;
};

struct text_test {
	struct value subject;
	const char *string;
	const struct glob *glob; /* the compiled string, if that is a pattern */
	enum blank blank;
	bool negated;
};

/* Compiles a pattern as the kernel's filters take it: * ? [a-z] [!a-z] and \. Zero *out first. */
void glob_compile(const char *pattern, struct glob *out);

static inline bool is_division(u8 opcode)
{
	return opcode == BPF_DIV || opcode == BPF_MOD;
}

/*
 * These constructors fold constants, and never return NULL: when memory runs out they give a
 * NODE_FAULT, and the arena records the failure.
 */
const struct node *node_new(struct arena *a, struct node n);
const struct node *node_bits(struct arena *a, const struct node *n, u8 offset, u8 width,
			     bool is_signed);
const struct node *node_arithmetic(struct arena *a, u8 opcode, bool is_signed,
				   const struct node *left, const struct node *right);
const struct node *node_add(struct arena *a, const struct node *n, u64 offset);
const struct node *node_sum(struct arena *a, const struct node *left, const struct node *right);

static inline const struct node *node_leaf(struct arena *a, enum node_kind kind, u64 number)
{
	return node_new(a, (struct node){ kind, .number = number });
}

static inline const struct node *node_pair(struct arena *a, enum node_kind kind,
					   const struct node *left, const struct node *right)
{
	return node_new(a, (struct node){ kind, left, .right = right });
}

static inline const struct node *node_constant(struct arena *a, u64 number)
{
	return node_leaf(a, NODE_CONSTANT, number);
}

static inline const struct node *node_context_word(struct arena *a, size_t offset, size_t size)
{
	return node_new(a, (struct node){ NODE_CONTEXT_WORD, .number = offset, .size = size });
}

static inline const struct node *node_load(struct arena *a, const struct node *address, size_t size,
					   enum space space)
{
	return node_new(a, (struct node){ NODE_LOAD, address, .size = size, .space = space });
}

static inline const struct node *node_cast(struct arena *a, const struct node *n, size_t size,
					   bool is_signed)
{
	return node_bits(a, n, 0, size * 8, is_signed);
}

static inline const struct node *node_comparison(struct arena *a, u8 opcode,
						 const struct node *left, const struct node *right)
{
	return node_new(a, (struct node){ NODE_COMPARISON, left, right, .opcode = opcode });
}

/* These two compute without a sign. */
static inline const struct node *node_by(struct arena *a, u8 opcode, const struct node *left,
					 u64 right)
{
	return node_arithmetic(a, opcode, false, left, node_constant(a, right));
}

static inline const struct node *node_test(struct arena *a, u8 opcode, const struct node *left,
					   u64 right)
{
	return node_comparison(a, opcode, left, node_constant(a, right));
}

/* Strips a cast that does not change the low size bytes. */
static inline const struct node *node_uncast(const struct node *n, size_t size)
{
	return n->kind == NODE_BITS && !n->bit_offset && n->bit_width >= size * 8 ? n->left : n;
}

static inline bool node_is_condition(const struct node *n)
{
	return n->kind == NODE_COMPARISON || n->kind == NODE_TEXT_TEST || n->kind == NODE_AND ||
	       n->kind == NODE_OR || n->kind == NODE_NOT;
}

/* Strips a constant that was added, and returns that constant in *offset. */
const struct node *node_base(const struct node *n, s64 *offset);

/* These tell whether two give the same code and the same text. node_same() accepts NULL. */
bool node_same(const struct node *a, const struct node *b);
bool value_same(const struct value *a, const struct value *b);

/* Returns the most bytes that the value can have as a string. */
int value_text_max(const struct value *v);
