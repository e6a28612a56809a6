/* SPDX-License-Identifier: GPL-2.0-only */
/* From text to syntax. Each parser advances the scan, and returns 0 or a negative errno. */
#pragma once

#include "lang/scan.h"
#include "lang/syntax.h"

#define SHELL_HINT "if the shell ate a $, put the line in single quotes"

/* Parses "[FIELD...] [if FILTER] [do ACTION]...", to the end of the line. */
int clauses_parse(struct scan *s, struct clauses *out);

/* Parses a fetch or an expression in parentheses, and perhaps a type. It ends at a blank. */
int value_parse(struct scan *s, const struct expr **out);
/* Parses an expression that needs no parentheses. It ends at "do", or with the line. */
int filter_parse(struct scan *s, const struct expr **out);

/* parse_leaf.c: these parse the parts of an expression that contain no other expression. */
int leaf_parse(struct scan *s, struct expr *e);
int literal_parse(struct scan *s, struct expr *e);
int member_name_parse(struct scan *s, struct expr *e);
/* Parses "+OFFSET(". */
int offset_parse(struct scan *s, struct expr *e);
/* Parses "(STRUCT[,MEMBER])". */
int cast_parse(struct scan *s, struct expr *e);
int type_name_parse(struct scan *s, struct type_spec *type);
/* Parses the "N]" that follows an array's "[". */
int type_count_parse(struct scan *s, struct type_spec *type);

/* These look ahead, and consume nothing. */
bool starts_literal(const char *at);
bool starts_offset(const char *at);
bool starts_cast(const char *at);
