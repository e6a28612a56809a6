/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that answer a query share this header. */
#pragma once

#include "kernel/arch/arch.h"
#include "process/dwarf/file.h"
#include "process/dwarf/spots.h"

/* A copy is the function itself, which comes first, or one that is inlined in it. */
struct copy {
	Dwarf_Die entry;
	u32 parent;
	u64 start; /* where it is entered, or 0 if it has no code */
	const char *file; /* without folders; NULL until the rows are read */
	u32 line;
	bool is_asked;
};

struct code_range {
	u64 start, end;
	u32 copy;
};

/* A row says that the code from an address on is of a line. */
struct line_row {
	u64 address;
	const char *file;
	u32 line, column;
	u32 view; /* how many rows come before it at its address */
	u32 copy; /* set by body_rows_assign() */
	bool is_statement;
	bool is_last; /* of the rows at its address */
	bool is_asked; /* runs_choose() leaves this only on the first row of a line */
	bool starts_run, is_in_loop; /* set by runs_choose() */
};

struct body;
typedef void body_visitor(struct body *b, void *context);

/* A body is the code of one function, with all that is inlined in it, and its rows of lines. */
struct body {
	struct dwarf_file *file;
	Dwarf_Die *unit;
	body_visitor *visit;
	void *context;
	vec(struct copy) copies;
	vec(struct code_range) ranges; /* those of an inner copy come later */
	vec(struct line_row) rows; /* by address; empty until they are read */
};

/* body.c: visits each function of a unit that has code in the running file. */
void bodies_visit(struct dwarf_file *f, Dwarf_Die *unit, body_visitor *visit, void *context);
/* Does so for each unit that has any of the positions. */
void bodies_visit_at(struct dwarf_file *f, const u64 *positions, size_t count, body_visitor *visit,
		     void *context);
void body_rows_read(struct body *b);
/* Finds for each statement's row the copy in whose source it stands. */
void body_rows_assign(struct body *b);
/* Returns the innermost copy that has the address, or -1. */
int body_copy_at(const struct body *b, u64 address);
/* Returns the row that the instruction at that address belongs to, or NULL. */
const struct line_row *body_row_at(struct body *b, u64 address);

/*
 * Tells whether each statement has one row wherever it begins, in the source's order and whatever
 * became of its code. GCC does that when it optimises.
 */
bool body_marks_statements(const struct body *b);

/* runs.c: among the rows that are asked for, marks those where a run of their line starts. */
void runs_choose(struct body *b);

/* A moment is a place in a body at which variables are looked for. */
struct moment {
	struct spot_search *search;
	struct body *body;
	u32 copy;
	u64 address;
	enum spot_kind kind;
	u32 view;
	const struct line_row *row; /* NULL at an entry */
	bool is_asked; /* it is one of the query's positions */
	/* variables_add() lists these, and counts the parameters among them. */
	vec(struct variable {
		Dwarf_Die entry;
		u32 parameter;
	}) variables;
	u32 parameters;
	struct local local; /* the one whose steps are being added */
	bool is_narrow; /* the top of its stack has a type of its own, which no step computes with */
};

/* This is what a query's word for a global variable or for a cast stands for. */
struct outer_name {
	char word[LIMIT_NAME + 2];
	Dwarf_Die in_unit, anywhere; /* each has no address if there is none */
	bool was_sought_anywhere;
};

struct spot_search {
	struct dwarf_file *file;
	const struct spot_query *query;
	struct converter types;
	vec(struct spot) spots;
	vec(struct local) locals;
	vec(struct location_step) steps;
	vec(struct outer_name) outer_names;
	const void *outer_unit; /* the unit in which those were last looked for */

	vec(u64) addresses; /* of the query's positions */
	char last_name[LIMIT_LINE]; /* the query's name without its scopes and template arguments */
	/* The source may have another name for the function that the query's symbol is. */
	const char *alias;
	u32 alias_line;
	bool has_name; /* some function or file has it */
	u32 above, below; /* the nearest lines that have code, as the query counts them, plus 1 */
};

/* variables.c: appends the variables that are in scope, and those of the query's other words. */
void variables_add(struct moment *at, struct spot *spot);
/* Returns the offset of the text among the strings of the answer. */
u32 text_keep(struct spot_search *s, const char *text);
/* Appends the type of the variable that has that symbol. */
void symbol_type_add(struct spot_search *s, const char *name);

/*
 * location.c: appends the steps for so many bytes at an offset in a variable, or with a size of 0
 * for all of it. It leaves the local with no steps if they are unavailable.
 */
void location_add(struct moment *at, Dwarf_Die *variable, u64 offset, u64 size);
/* Appends one step. Returns false if there is no room for another. */
bool step_add(struct moment *at, u8 atom, u64 number);
/* Tells whether a parameter is said to be in the frame, where only the prologue will put it. */
bool location_is_unstored(const struct moment *at, Dwarf_Die *parameter);
