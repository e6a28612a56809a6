/* SPDX-License-Identifier: GPL-2.0-only */
/* From text to syntax. Each parser advances the scan. */
#pragma once

#include "lang/scan.h"
#include "lang/syntax.h"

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

#define parse_refuse(s, error, column, ...)                              \
	do {                                                             \
		if (!(s)->diag->code)                                    \
			diag_set((s)->diag, error, column, __VA_ARGS__); \
		parse_stop(s);                                           \
	} while (0)

#define parse_fail(s, ...) parse_refuse(s, EINVAL, scan_column(s), __VA_ARGS__)

/* Takes that many bytes, and returns their copy in the arena. */
const char *parse_take(struct scan *s, size_t length);
/* Parses a fetch or an expression in parentheses, and perhaps a type. It ends at a blank. */
const struct expr *value_parse(struct scan *s);
/* Parses an expression that needs no parentheses. It ends at "do", or with the line. */
const struct expr *filter_parse(struct scan *s);
