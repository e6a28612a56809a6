/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that answer a query share this header. */
#pragma once

#include "base/limits.h"
#include "process/dwarf/body.h"
#include "process/dwarf/spots.h"
#include "process/dwarf/types.h"

/* A moment is a place in a body at which variables are looked for. */
struct moment {
	struct spot_search *search;
	struct body *body;
	u32 copy;
	u64 address;
	enum spot_kind kind;
	u32 view;
	const struct line_row *row; /* NULL at an entry */
	/* The instruction's own line is a later one, and a debugger would show its variables. */
	bool precedes_others;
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
	const char *first_file;
	struct text note;
};

/* variables.c: appends the variables that are in scope, and those of the query's other words. */
void variables_add(const struct moment *at, struct spot *spot);
/* Returns the offset of the text among the strings of the answer. */
u32 text_keep(struct spot_search *s, const char *text);
/* Appends the type of the variable that has that symbol. */
void symbol_type_add(struct spot_search *s, const char *name);

/*
 * location.c: appends the steps for so many bytes at an offset in a variable, or with a size of 0
 * for all of it. It leaves the local with no steps if they are unavailable.
 */
void location_add(const struct moment *at, Dwarf_Die *variable, u64 offset, u64 size,
		  struct local *local);
void step_add(struct spot_search *s, struct local *local, u8 atom, u64 number);
/* Tells whether a parameter is said to be in the frame, where only the prologue will put it. */
bool location_is_unstored(const struct moment *at, Dwarf_Die *parameter);
