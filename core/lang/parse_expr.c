// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's event filter syntax, over fetches. */
#include <ctype.h>

#include "base/limits.h"
#include "base/number.h"
#include "lang/scan.h"

const char *const filter_op_names[FILTER_GLOB + 1] = {
	[FILTER_OR] = "||", [FILTER_AND] = "&&", [FILTER_NOT] = "!",  [FILTER_EQ] = "==",
	[FILTER_NE] = "!=", [FILTER_LE] = "<=",	 [FILTER_GE] = ">=",  [FILTER_LT] = "<",
	[FILTER_GT] = ">",  [FILTER_BITS] = "&", [FILTER_GLOB] = "~",
};

static int list_parse(struct scan *s, enum filter_op op, int depth, struct filter_spec **out);

static int node_new(struct scan *s, enum filter_op op, struct filter_spec **out)
{
	*out = arena_new(s->arena, struct filter_spec);
	if (!*out)
		return diag_no_memory(s->diag);
	(*out)->op = op;
	(*out)->column = scan_column(s);
	return 0;
}

static bool at_operand(struct scan *s)
{
	return scan_more(s) && !scan_at_keyword(s, "do");
}

/* Once printed with blanks around it, a lone "do" would end the filter. */
static int side_parse(struct scan *s, struct field_spec *side)
{
	const char *start = s->at;
	int ret = operand_parse(s, side);

	if (!ret && s->at == skip_prefix(start, "do"))
		return diag_fail(s->diag, EINVAL, side->column,
				 "\"do\" begins an action; give the field another name");
	return ret;
}

/* The length of a number here; 0 if there is none, or it is a +8(...). */
static size_t number_length(const char *at)
{
	const char *c = at + (*at == '-' || *at == '+');

	if (!isdigit((u8)*c))
		return 0;
	while (isalnum((u8)*c) || *c == '.')
		c++;
	return *c == '(' ? 0 : c - at;
}

static int string_parse(struct scan *s, struct filter_spec *f)
{
	char *text = NULL;
	int ret = scan_quoted(s, &text) ?: scan_unescape(s, text, f->right_column);

	if (ret)
		return ret;
	f->string = text;
	if (f->op == FILTER_GLOB && strlen(text) > LIMIT_PATTERN)
		return diag_fail(s->diag, E2BIG, f->right_column,
				 "the pattern is longer than the limit of %d bytes", LIMIT_PATTERN);
	return 0;
}

static int right_parse(struct scan *s, struct filter_spec *f)
{
	size_t length;
	char *text;
	int ret;

	if (!at_operand(s))
		return scan_fail(s, "the value after \"%s\" is missing", filter_op_names[f->op]);
	f->right_column = scan_column(s);
	if (*s->at == '"' || *s->at == '\'')
		return string_parse(s, f);
	if (f->op == FILTER_GLOB || *s->at == '/')
		return scan_fail(s, "put the string in quotes");
	length = number_length(s->at);
	if (!length)
		return side_parse(s, &f->right);
	ret = scan_take(s, length, &text);
	f->number = text;
	if (!ret && !number_parse_scaled(text, &f->value))
		return diag_fail(
			s->diag, EINVAL, f->right_column,
			"\"%s\" is not a 64-bit number; the units are ns us ms s min, and k m g",
			text);
	return ret;
}

static int comparison_parse(struct scan *s, struct filter_spec *f)
{
	int ret;

	if (strchr("=<>&~|", *s->at))
		return scan_fail(
			s,
			"the left side is missing; if the shell ate a $, put the line in single quotes");
	if (number_length(s->at))
		return scan_fail(s, "the field goes on the left, and the number on the right");
	ret = side_parse(s, &f->left);
	if (ret)
		return ret;
	scan_more(s);
	f->column = scan_column(s);
	for (f->op = FILTER_EQ; f->op <= FILTER_GLOB; f->op++)
		if (!skip_prefix(s->at, "&&") && scan_accept(s, filter_op_names[f->op]))
			return right_parse(s, f);
	if (*s->at == '=')
		return scan_fail(s, "compare with \"==\"");
	return scan_fail(s, "a comparison is missing: == != < <= > >= & or ~");
}

static int term_parse(struct scan *s, int depth, struct filter_spec **out)
{
	int column, ret;

	if (!at_operand(s))
		return scan_fail(s, "a condition is missing, such as count > 10");
	column = scan_column(s);
	if (depth > LIMIT_NESTING)
		return diag_fail(s->diag, E2BIG, column,
				 "the filter is nested deeper than the limit of %d", LIMIT_NESTING);
	if (scan_accept(s, "!")) {
		/* "!(" is one level, so that printing adds none. */
		ret = node_new(s, FILTER_NOT, out);
		scan_more(s);
		return ret ?: term_parse(s, depth + (*s->at != '('), &(*out)->first);
	}
	if (!scan_accept(s, "("))
		return node_new(s, FILTER_EQ, out) ?: comparison_parse(s, *out);
	ret = list_parse(s, FILTER_OR, depth + 1, out);
	if (!ret && !scan_accept(s, ")"))
		return diag_fail(s->diag, EINVAL, column, "this \"(\" is never closed");
	return ret;
}

/* Terms joined by &&, or such lists joined by ||. */
static int list_parse(struct scan *s, enum filter_op op, int depth, struct filter_spec **out)
{
	struct filter_spec *first = NULL, **next = &first;
	int ret;

	do {
		ret = op == FILTER_OR ? list_parse(s, FILTER_AND, depth, next) :
					term_parse(s, depth, next);
		if (ret)
			return ret;
		next = &(*next)->next;
	} while (scan_more(s) && scan_accept(s, filter_op_names[op]));

	*out = first;
	if (!first->next)
		return 0;
	ret = node_new(s, op, out);
	if (!ret)
		(*out)->first = first;
	return ret;
}

int filter_parse(struct scan *s, struct filter_spec **out)
{
	int ret = list_parse(s, FILTER_OR, 0, out);

	if (!ret && at_operand(s))
		return scan_fail(
			s,
			"unexpected \"%.*s\"; conditions are joined with && or ||, and fields come before \"if\"",
			(int)scan_word_length(s), s->at);
	return ret;
}
