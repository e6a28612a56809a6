/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A spot is a place in the code as the source knows it: a function's entry, an inlined copy of it,
 * or a line, with the variables that are there. An inspector finds the spots of a query, and
 * answers with BTF for their types. Each name is an offset into the strings of that BTF.
 */
#pragma once

#include <bpf/btf.h>

#include "base/diag.h"
#include "kernel/module_name.h"
#include "process/message.h"

struct dwarf_file;

/* A target may name one line, or each line of a function. */
struct line_choice {
	enum {
		LINES_NONE,
		LINES_ONE,
		LINES_ALL
	} kind;
	u32 number; /* in a function, counted from its first line, which is 0 */
	bool is_in_file; /* the target is a source file, and not a function */
};

/* A query's words are the names that a definition uses. Each begins with one of these. */
#define ASK_VARIABLE '='
#define ASK_MEMBER '.'
#define ASK_CAST '('
#define ASK_SYMBOL '@'
/* These are whole words, for all variables, all parameters, and any reading through a pointer. */
#define ASK_ALL "=*"
#define ASK_PARAMETERS "=$"
#define ASK_FOLLOWS ".*"

struct spot_query {
	struct line_choice lines;
	const char *name; /* of a function or a source file, or "" */
	const char *words; /* with a blank before and after each */
	/* These are spots too. With lines, they only tell the function by a symbol's other name. */
	const u64 *positions;
	size_t position_count;
};

/*
 * A step is an operation of DWARF's stack machine. A constant is DW_OP_constu, a register is
 * DW_OP_regx with its offset in a struct pt_regs, and DW_OP_addr counts as a position does.
 * DW_OP_convert has the size in bytes, negative for a signed type.
 */
struct location_step {
	u64 atom, number;
};

#define LOCATION_STEPS_MAX 64

struct local {
	enum local_kind {
		LOCAL_VARIABLE,
		LOCAL_SCATTERED, /* a struct that is not in memory; its members follow, as NAME.MEMBER */
		LOCAL_GLOBAL,
		/* These two have only a type. The second is of no spot. */
		LOCAL_CAST,
		LOCAL_SYMBOL,
	} kind;
	u32 name;
	u32 type; /* 0 if the query has no word for it */
	u32 parameter; /* its number from 1, or 0 */
	u32 first_step, step_count; /* with none, it is unavailable */
	u8 is_value; /* the steps give the value, and not its address */
};

struct spot {
	enum spot_kind {
		SPOT_ENTRY,
		SPOT_COPY, /* the entry of an inlined copy */
		SPOT_INSIDE,
	} kind;
	u64 position;
	u32 view; /* lines that have no instruction between them follow each other in this order */
	u32 function, line; /* the line is FILE:LINE */
	u32 lines_below; /* how far that is from the function's first */
	u32 result; /* the type that an entry's function returns */
	u32 first_local, local_count;
	u8 is_asked; /* it is one of the query's positions */
};

/* A zeroed struct spots has none. They are sorted by position, and then by falling view. */
struct spots {
	struct btf *btf;
	const struct spot *items;
	const struct local *locals;
	const struct location_step *steps;
	size_t count, local_count, step_count;
	const char *name; /* the query's */
	const char *absence; /* why there is no debug information, or NULL */
	/* In the kernel they are of this module, or of "". The address is that of the name, or 0. */
	char module[MODULE_NAME_BYTES];
	u64 address;
};

/* search.c runs in the inspector. A query for lines fails if it finds none. */
int spots_search(struct dwarf_file *f, const struct spot_query *query, struct message *answer,
		 struct diag *d);

static inline const char *spots_text(const struct spots *s, u32 offset)
{
	return btf__name_by_offset(s->btf, offset) ?: "";
}

#define for_each_spot(spot, s) \
	for (const struct spot *spot = (s)->items; spot && spot < (s)->items + (s)->count; spot++)
#define for_each_local(local, s, spot)                                      \
	for (const struct local *local = (s)->locals + (spot)->first_local; \
	     local < (s)->locals + (spot)->first_local + (spot)->local_count; local++)
