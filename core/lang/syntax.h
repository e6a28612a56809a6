/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A definition's fields, filter and actions as they were written, before any name is looked
 * up. Columns are 1-based bytes in the line. All of it lives in one arena, and never changes
 * once it is parsed.
 */
#pragma once

#include "base/text.h"
#include "lang/node.h"
#include "lang/scan.h"
#include "record/aggregate.h"

/* Precedences run from the loosest to the tightest. */
enum precedence {
	PRECEDENCE_OR,
	PRECEDENCE_AND,
	PRECEDENCE_NOT,
	PRECEDENCE_COMPARISON,
	PRECEDENCE_SUM,
	PRECEDENCE_PRODUCT,
	PRECEDENCE_UNARY,
};

struct op {
	const char *text;
	enum precedence precedence;
	enum node_kind operation; /* what it makes of numbers; NODE_TEXT_TEST for a match */
	u8 opcode, signed_opcode; /* the BPF operation of an ALU or jump instruction */
	u64 left; /* a prefix operator acts as the binary one with this on its left */
};

extern const struct op binary_operators[], prefix_operators[];

/* Returns the table's operator that the text starts with, or NULL. */
const struct op *operator_at(const struct op *table, const char *text);

static inline bool operator_is_logical(const struct op *op)
{
	return op->precedence <= PRECEDENCE_NOT;
}

enum expr_kind {
	EXPR_REGISTER, /* %name */
	EXPR_VARIABLE, /* $name */
	EXPR_NAME, /* an argument, a field or a constant */
	EXPR_ADDRESS, /* @number */
	EXPR_SYMBOL, /* @name+number */
	EXPR_FILE_OFFSET, /* @+number */
	EXPR_IMMEDIATE, /* \number */
	EXPR_TEXT, /* \"name" */
	EXPR_NUMBER, /* number, written as name */
	EXPR_STRING, /* "name", with \xNN undone */
	EXPR_CPUS, /* CPUS{name} */
	EXPR_DEREF, /* +number(left) */
	EXPR_ARROW, /* left->name */
	EXPR_DOT, /* left.name */
	EXPR_INDEX, /* left[right] */
	EXPR_CAST, /* (name,member)left */
	EXPR_CONTENTS, /* *left */
	EXPR_POINTER, /* &left */
	EXPR_TYPED, /* left:type, and for bytes [right] */
	EXPR_PREFIX, /* op left */
	EXPR_BINARY, /* left op right */
};

struct type_spec {
	const char *name; /* "b" for a bitfield */
	int column;
	u32 count; /* the length of an array, else 0 */
	u32 bit_width, bit_offset, container_bits;
};

struct expr {
	enum expr_kind kind;
	int start; /* the column where it begins */
	int column; /* the column of its operator, member name or index */
	bool bracketed;
	int fetch_depth; /* how deep the fetches in it are nested */
	const struct expr *left, *right;
	const struct op *op;
	const char *name, *member;
	u64 number;
	bool user; /* the offset was written +uN */
	struct type_spec type;
};

struct field_spec {
	const char *name; /* NULL if none was given */
	int column;
	const struct expr *expr;
};

/* An action names a span as "SPAN by KEY,...". */
struct span_use {
	const char *action, *name; /* NULL if the action is not given */
	int column;
	const struct expr **keys;
	size_t key_count;
};

struct actions {
	enum aggregate aggregate;
	const struct expr *value; /* what the table aggregates; NULL for count */
	struct field_spec *keys;
	size_t key_count;
	/* 0 if not given; room is the N of "keys N" */
	u64 every, rate, limit, step, room, interval_ns;
	int size_step_column; /* where the step is, if it has the suffix of a size; else 0 */
	u64 depth; /* the depth of a call tree; 0 if not given */
	int room_column, interval_column, depth_column;
	struct span_use taken; /* the span that "end", "within" or "outside" names */
	bool leaves_open; /* the action is not "end" */
	bool is_outside;
	const struct expr *taken_filter;
	struct span_use begun;
	const char *summed; /* the field that the table of its open spans adds up, or NULL */
	int summed_column;
	int unfinished_column; /* 0 if "unfinished" is not given */
	const struct expr *task; /* the task that "for" puts in place of the current one, or NULL */
	const struct expr *owned; /* the socket or the packet that "owner" names, or NULL */
	bool stop;
	bool one_cpu;
	u64 cpu;
	const char *run_object, *run_program;
	int run_column, cpu_column;
};

/* The clauses are all that follows a definition's target. */
struct clauses {
	struct field_spec *fields;
	size_t field_count;
	const struct expr *filter;
	struct actions actions;
};

extern const char *const aggregate_names[AGGREGATES];

/* Takes the text of a number that is valid. */
static inline bool has_size_suffix(const char *number)
{
	return strchr("kKmMgG", number[strlen(number) - 1]);
}

static inline bool actions_make_records(const struct actions *a)
{
	return !a->aggregate && !a->begun.name;
}

static inline bool actions_use_spans(const struct actions *a)
{
	return a->taken.name || a->begun.name;
}

/* A probe that ends a span and begins the next of that name has none to end at its first hit. */
static inline bool actions_renew_span(const struct actions *a)
{
	return a->taken.name && a->begun.name && streq(a->taken.name, a->begun.name);
}

/* Such a probe sees every span that was admitted at its begin, whichever task hits it. */
static inline bool actions_follow_span(const struct actions *a)
{
	return a->taken.name && !a->is_outside && !actions_renew_span(a);
}

/* Returns the span whose entry a hit gets, or NULL. */
static inline const char *actions_span_found(const struct actions *a)
{
	return a->is_outside ? NULL : a->taken.name;
}

/* Returns the expression without its ":type", if it has one. */
static inline const struct expr *expr_untyped(const struct expr *e)
{
	return e->kind == EXPR_TYPED ? e->left : e;
}

/* Parses "[FIELD...] [if FILTER] [do ACTION]..." to the end. Returns 0 or a negative errno. */
int clauses_parse(struct scan *s, struct clauses *out);

/*
 * The parsers under clauses_parse() return no error. The first refusal stays in the scan's diag.
 * It moves the scan to the end of the line, where every loop and every recursion ends, and what
 * they return from there is well formed but unused. The arena tells of a lack of memory.
 */
static inline void parse_stop(struct scan *s)
{
	s->at += strlen(s->at);
}

#define parse_refuse(s, ...)                              \
	({                                                \
		if (!(s)->diag->code)                     \
			diag_set((s)->diag, __VA_ARGS__); \
		parse_stop(s);                            \
	})

#define parse_fail(s, ...) parse_refuse(s, EINVAL, scan_column(s), __VA_ARGS__)

/* Takes that many bytes, and returns their copy in the arena. */
char *parse_take(struct scan *s, size_t length);
/* Parses an integer as C writes it. A refusal calls it "what". */
u64 integer_parse(struct scan *s, const char *what);
/* Refuses a name of a "what" that is no identifier of C, apart from the bytes in also. */
void name_require(struct scan *s, const char *name, int column, const char *what, const char *also,
		  size_t limit);
/* Parses a fetch or an expression in parentheses, and perhaps a type. It ends at a blank. */
const struct expr *value_parse(struct scan *s);
/* Parses an expression that needs no parentheses. It ends at "do", or with the line. */
const struct expr *filter_parse(struct scan *s);

/* These print one spelling for each meaning, which parses to the same again. */
void fields_print(const struct clauses *clauses, struct text *out);
void filter_and_actions_print(const struct clauses *clauses, struct text *out);
void path_print(const char *path, struct text *out);
