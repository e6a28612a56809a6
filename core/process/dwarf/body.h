/* SPDX-License-Identifier: GPL-2.0-only */
/* A body is the code of one function, with all that is inlined in it, and its rows of lines. */
#pragma once

#include "process/dwarf/entries.h"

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

struct body {
	struct dwarf_file *file;
	Dwarf_Die *unit;
	body_visitor *visit;
	void *context;
	vec(struct copy) copies;
	vec(struct code_range) ranges; /* those of an inner copy come later */
	vec(struct line_row) rows; /* by address; empty until they are read */
};

/* Visits each function of a unit that has code in the running file. */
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
