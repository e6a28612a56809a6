/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe definition as it was written, before any name is looked up.
 * Columns are 1-based bytes in the line. All of it lives in one arena.
 */
#ifndef LANG_SYNTAX_H
#define LANG_SYNTAX_H

#include "base/arena.h"
#include "base/diag.h"
#include "base/text.h"

enum fetch_kind {
	FETCH_REGISTER, /* %name */
	FETCH_VARIABLE, /* $name */
	FETCH_NAME, /* an argument, or a field of the probe or tracepoint */
	FETCH_ADDRESS, /* @number */
	FETCH_SYMBOL, /* @name+number */
	FETCH_FILE_OFFSET, /* @+number */
	FETCH_NUMBER, /* \number */
	FETCH_STRING, /* \"name" */
	FETCH_DEREF, /* +number(inner) */
	FETCH_ARROW, /* inner->name */
	FETCH_DOT, /* inner.name */
};

struct fetch {
	enum fetch_kind kind;
	int column;
	const char *name;
	u64 number;
	bool user; /* +u */
	struct fetch *inner;
};

struct type_spec {
	const char *name; /* NULL if none was given; "b" for a bitfield */
	int column;
	u32 count; /* of an array, else 0 */
	u32 bit_width, bit_offset, container_bits;
};

struct field_spec {
	const char *name; /* NULL if none was given */
	int column;
	struct fetch *fetch;
	struct type_spec type;
};

enum filter_op {
	FILTER_OR,
	FILTER_AND,
	FILTER_NOT,
	FILTER_EQ,
	FILTER_NE,
	FILTER_LE,
	FILTER_GE,
	FILTER_LT,
	FILTER_GT,
	FILTER_BITS,
	FILTER_GLOB,
};

struct filter_spec {
	enum filter_op op;
	int column;
	/* Of OR, AND and NOT: the first operand, with the others in its next. */
	struct filter_spec *first, *next;

	/* Of a comparison. One of the last three is its right side. */
	struct field_spec left;
	int right_column;
	const char *number; /* as written; the value is in value */
	const char *string; /* with \xNN undone */
	struct field_spec right;
	u64 value;
};

enum aggregate {
	AGGREGATE_NONE,
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_STATS,
	AGGREGATE_HIST,
};

struct actions {
	enum aggregate aggregate;
	struct field_spec operand;
	struct field_spec *keys;
	size_t key_count;
	u64 every, rate, limit; /* 0 if not given */
	bool stop;
	bool one_cpu;
	u64 cpu;
	const char *run_object, *run_program;
	int run_column, cpu_column;
};

struct definition {
	char kind; /* one of "pftcb"; an r is a p that is_return */
	bool is_return;
	u32 maxactive; /* 0 if not given */
	const char *group; /* NULL if not given */
	const char *name; /* the default one if not given */
	int name_column;

	/* [SCOPE:]TARGET[+OFFSET]. The scope is a module, a system or a path. */
	const char *scope;
	const char *target; /* NULL where the offset alone gives the place */
	u64 offset; /* also an address, or a clock's frequency */
	u64 semaphore; /* of a uprobe: the file offset of an SDT counter */
	int target_column;

	struct field_spec *fields;
	size_t field_count;
	struct filter_spec *filter;
	struct actions actions;
};

static inline bool definition_is_uprobe(const struct definition *def)
{
	return def->kind == 'p' && def->scope && def->scope[0] == '/';
}

static inline bool is_glob(const char *name)
{
	return name && strpbrk(name, "*?[");
}

/* A C identifier. */
bool is_identifier(const char *name);

/* Parses line from byte start on. On success *out points into the arena. */
int definition_parse(const char *line, size_t start, struct arena *arena, struct definition **out,
		     struct diag *d);

/* In one spelling for each meaning, which parses to the same again. */
void definition_print(const struct definition *def, struct text *out);
void definition_print_target(const struct definition *def, struct text *out);
void definition_print_clauses(const struct definition *def, struct text *out);
void field_spec_print(const struct field_spec *field, struct text *out);

extern const char *const filter_op_names[FILTER_GLOB + 1];
extern const char *const aggregate_names[AGGREGATE_HIST + 1];

#endif
