// SPDX-License-Identifier: GPL-2.0-only
/*
 * Expressions, by precedence climbing over the table of operators:
 *
 *   expression = operand { BINARY-OPERATOR operand }
 *   operand    = { PREFIX-OPERATOR } value
 *   value      = fetch [ ":" TYPE ]
 *   fetch      = { "*" | "&" } primary { "->" NAME | "." NAME | "[" expression "]" }
 *   primary    = leaf | literal | OFFSET "(" expression ")" | CAST primary | "(" expression ")"
 *
 * Blanks may stand around operators and inside brackets, but not within a value.
 */
#include "base/limits.h"
#include "lang/parse.h"
#include "record/type.h"

/* Fetches may nest up to LIMIT_NESTING, and so may parentheses and prefix operators. */
struct parser {
	struct scan *s;
	int fetch_depth;
	int depth, deepest; /* the nesting of parentheses and prefix operators */
};

static int expression_parse(struct parser *p, enum precedence loosest, struct expr **out);
static int primary_parse(struct parser *p, bool takes_literals, struct expr **out);
static int fetch_parse(struct parser *p, bool takes_literals, struct expr **out);

/* Makes an expression at the scan's position. The old *e, if any, becomes its left side. */
static int expr_new(struct parser *p, enum expr_kind kind, struct expr **e)
{
	const struct expr *left = *e;
	int column = scan_column(p->s);

	*e = arena_new(p->s->arena, struct expr);
	if (!*e)
		return diag_no_memory(p->s->diag);
	**e = (struct expr){ .kind = kind, .start = column, .column = column, .left = left };
	if (left) {
		(*e)->start = left->start;
		(*e)->fetch_depth = left->fetch_depth;
	}
	return 0;
}

static int too_deep(struct parser *p, int column, const char *what)
{
	return diag_fail(p->s->diag, E2BIG, column, "the %s is nested deeper than the limit of %d",
			 what, LIMIT_NESTING);
}

/* Counts one more fetch around the deepest one in e. */
static int fetch_deepen(struct parser *p, struct expr *e)
{
	if (p->fetch_depth + ++e->fetch_depth > LIMIT_NESTING)
		return too_deep(p, scan_column(p->s), "fetch");
	return 0;
}

static void child_set(struct expr *e, const struct expr **side, const struct expr *child)
{
	*side = child;
	e->fetch_depth = max(e->fetch_depth, child->fetch_depth);
}

/* Parses the expression in a fetch's brackets into one side of e, and the closing bracket. */
static int inside_parse(struct parser *p, struct expr *e, const struct expr **side,
			const char *close)
{
	struct expr *inside;
	int ret;

	if (++p->fetch_depth > LIMIT_NESTING)
		return too_deep(p, scan_column(p->s), "fetch");
	ret = expression_parse(p, PRECEDENCE_OR, &inside);
	p->fetch_depth--;
	if (ret)
		return ret;
	child_set(e, side, inside);
	if (!scan_accept(p->s, close))
		return scan_fail(p->s, "a \"%s\" is missing", close);
	return fetch_deepen(p, e);
}

static int nested_parse(struct parser *p, enum precedence loosest, struct expr **out)
{
	int ret;

	scan_more(p->s);
	p->depth++;
	p->deepest = max(p->deepest, p->depth);
	if (p->depth > LIMIT_NESTING)
		return too_deep(p, scan_column(p->s), "expression");
	ret = expression_parse(p, loosest, out);
	p->depth--;
	return ret;
}

static int bracketed_parse(struct parser *p, struct expr **out)
{
	struct scan *s = p->s;
	int column = scan_column(s);

	s->at++;
	if (scan_at_keyword(s, "struct"))
		return scan_fail(s,
				 "a cast is the struct's name alone, as in (tcp_sock)sk->snd_cwnd");
	if (nested_parse(p, PRECEDENCE_OR, out))
		return diag_code(s->diag);
	if (!scan_accept(s, ")"))
		return diag_fail(s->diag, EINVAL, column, "this \"(\" is never closed");
	(*out)->bracketed = true;
	(*out)->start = column;
	return 0;
}

/* Parses what a cast, a "*" or a "&" applies to. */
static int subject_parse(struct parser *p, struct expr *e)
{
	struct expr *pointer;
	int ret;

	if (++p->fetch_depth > LIMIT_NESTING)
		return too_deep(p, scan_column(p->s), "fetch");
	ret = (e->kind == EXPR_CAST ? primary_parse : fetch_parse)(p, false, &pointer);
	p->fetch_depth--;
	if (ret)
		return ret;
	child_set(e, &e->left, pointer);
	return fetch_deepen(p, e);
}

static int primary_parse(struct parser *p, bool takes_literals, struct expr **out)
{
	struct scan *s = p->s;

	if (*s->at == '(' && !starts_cast(s->at))
		return bracketed_parse(p, out);
	*out = NULL;
	if (expr_new(p, EXPR_CAST, out))
		return diag_code(s->diag);
	if (*s->at == '(')
		return cast_parse(s, *out) ?: subject_parse(p, *out);
	if (takes_literals && starts_literal(s->at))
		return literal_parse(s, *out);
	if (*s->at != '+' && *s->at != '-')
		return leaf_parse(s, *out);
	(*out)->kind = EXPR_DEREF;
	if (offset_parse(s, *out))
		return diag_code(s->diag);
	return inside_parse(p, *out, &(*out)->left, ")");
}

static int member_parse(struct parser *p, enum expr_kind kind, struct expr **e)
{
	if (expr_new(p, kind, e) || fetch_deepen(p, *e))
		return diag_code(p->s->diag);
	return member_name_parse(p->s, *e);
}

static int index_parse(struct parser *p, struct expr **e)
{
	if (expr_new(p, EXPR_INDEX, e))
		return diag_code(p->s->diag);
	return inside_parse(p, *e, &(*e)->right, "]");
}

static int type_parse(struct parser *p, struct expr **e)
{
	const struct type *type;

	if (expr_new(p, EXPR_TYPED, e) || type_name_parse(p->s, &(*e)->type))
		return diag_code(p->s->diag);
	if (!scan_accept(p->s, "["))
		return 0;
	type = type_find((*e)->type.name);
	if (type && (type->shape == SHAPE_BYTES || (type->flags & TYPE_SOCKET_ADDRESS)))
		return inside_parse(p, *e, &(*e)->right, "]");
	return type_count_parse(p->s, &(*e)->type);
}

/* Before a blank or a number, "*" and "&" can only be operators that lack their left side. */
static bool starts_indirection(const char *at)
{
	return (*at == '*' || (*at == '&' && at[1] != '&')) && !strchr(" \t0123456789", at[1]);
}

static int fetch_parse(struct parser *p, bool takes_literals, struct expr **out)
{
	int ret;

	if (starts_indirection(p->s->at)) {
		*out = NULL;
		ret = expr_new(p, *p->s->at == '*' ? EXPR_CONTENTS : EXPR_POINTER, out);
		p->s->at++;
		return ret ?: subject_parse(p, *out);
	}
	ret = primary_parse(p, takes_literals, out);
	while (!ret) {
		if (scan_accept(p->s, "->"))
			ret = member_parse(p, EXPR_ARROW, out);
		else if (scan_accept(p->s, "."))
			ret = member_parse(p, EXPR_DOT, out);
		else if (scan_accept(p->s, "["))
			ret = index_parse(p, out);
		else
			break;
	}
	return ret;
}

static int postfix_parse(struct parser *p, bool takes_literals, struct expr **out)
{
	int ret = fetch_parse(p, takes_literals, out);

	return !ret && scan_accept(p->s, ":") ? type_parse(p, out) : ret;
}

/* Once printed with blanks around it, a lone "do" would end the filter. */
static int keyword_refuse(struct parser *p, const struct expr *e)
{
	if (e->kind != EXPR_NAME || !streq(e->name, "do"))
		return 0;
	return diag_fail(p->s->diag, EINVAL, e->column,
			 "\"do\" begins an action; give the field another name");
}

/* A negation reads back as "!(...)", so those parentheses count towards the limit too. */
static int negated_parse(struct parser *p, struct expr **out)
{
	int deepest = p->deepest;

	if (*p->s->at != '(')
		return nested_parse(p, PRECEDENCE_NOT, out);
	p->deepest = p->depth;
	if (expression_parse(p, PRECEDENCE_NOT, out))
		return diag_code(p->s->diag);
	if (!(*out)->bracketed && ++p->deepest > LIMIT_NESTING)
		return too_deep(p, (*out)->start, "expression");
	p->deepest = max(p->deepest, deepest);
	return 0;
}

static int prefixed_parse(struct parser *p, const struct op *op, struct expr **out)
{
	struct expr *operand;
	int ret;

	*out = NULL;
	if (expr_new(p, EXPR_PREFIX, out))
		return diag_code(p->s->diag);
	(*out)->op = op;
	scan_accept(p->s, op->text);
	scan_more(p->s);
	if (op->operation == OPERATION_NOT)
		ret = negated_parse(p, &operand);
	else
		ret = nested_parse(p, op->precedence, &operand);
	if (ret)
		return ret;
	child_set(*out, &(*out)->left, operand);
	return keyword_refuse(p, operand);
}

static bool at_operand(struct scan *s)
{
	return scan_more(s) && !scan_at_keyword(s, "do");
}

static bool at_quote(struct scan *s)
{
	return scan_more(s) && (*s->at == '"' || *s->at == '\'');
}

/* Tells whether only a binary operator can start here; "%", "+", "-" and "~" may start a value. */
static bool lacks_left_side(struct scan s)
{
	if (scan_accept(&s, "~"))
		return at_quote(&s);
	return skip_prefix(s.at, "!=") || (strchr("=<>&|*^", *s.at) && !starts_indirection(s.at));
}

static int operand_parse(struct parser *p, enum precedence loosest, struct expr **out)
{
	struct scan *s = p->s;
	const struct op *op;

	if (!at_operand(s))
		return scan_fail(s, "a condition is missing, such as count > 10");
	if (lacks_left_side(*s))
		return scan_fail(s, "the left side is missing; " SHELL_HINT);
	op = operator_prefix_at(s->at);
	if (!op || starts_literal(s->at) || starts_offset(s->at))
		return postfix_parse(p, true, out);
	if (op->precedence < loosest)
		return scan_fail(s,
				 "\"%s\" takes all that follows it, so put it in parentheses here",
				 op->text);
	return prefixed_parse(p, op, out);
}

/* Parses a binary operator and its right side. *e is the left side, and becomes the whole. */
static int binary_parse(struct parser *p, const struct op *op, struct expr **e)
{
	bool is_match = op->operation == OPERATION_MATCH;
	struct scan *s = p->s;
	struct expr *right;
	int ret;

	if (keyword_refuse(p, *e) || expr_new(p, EXPR_BINARY, e))
		return diag_code(s->diag);
	(*e)->op = op;
	scan_accept(s, op->text);
	if (!at_operand(s) && !operator_is_logical(op))
		return scan_fail(s, "the value after \"%s\" is missing", op->text);
	if (*s->at == '/' || (is_match && !at_quote(s)))
		return scan_fail(s, "put the string in quotes");
	if (is_match)
		ret = primary_parse(p, true, &right);
	else
		ret = expression_parse(p, op->precedence + 1, &right);
	if (ret)
		return ret;
	if (is_match && strlen(right->name) > LIMIT_PATTERN)
		return diag_fail(s->diag, E2BIG, right->start,
				 "the pattern is longer than the limit of %d bytes", LIMIT_PATTERN);
	child_set(*e, &(*e)->right, right);
	return keyword_refuse(p, right);
}

static int expression_parse(struct parser *p, enum precedence loosest, struct expr **out)
{
	struct scan *s = p->s;
	int ret = operand_parse(p, loosest, out);

	while (!ret && scan_more(s)) {
		const struct op *op = operator_binary_at(s->at);
		/* A refusal is never 0. NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
		bool left_is_binary = (*out)->kind == EXPR_BINARY && !(*out)->bracketed;

		if (!op && *s->at == '=')
			return scan_fail(s, "compare with \"==\"");
		if (!op || op->precedence < loosest)
			break;
		/* A pattern is one string, so nothing that binds more tightly can follow it. */
		if (left_is_binary && op->precedence > (*out)->op->precedence)
			return scan_fail(s, "\"%s\" needs a number, not a pattern", op->text);
		ret = binary_parse(p, op, out);
	}
	return ret;
}

/* In kprobe_events, parentheses around a register, $argN or $stackN only follow an offset. */
static bool lacks_offset(const struct expr *e)
{
	bool is_word = e->kind == EXPR_VARIABLE &&
		       (skip_prefix(e->name, "arg") || skip_prefix(e->name, "stack"));

	return e->bracketed && (is_word || e->kind == EXPR_REGISTER);
}

int value_parse(struct scan *s, const struct expr **out)
{
	struct expr *e = NULL;

	if (postfix_parse(&(struct parser){ .s = s }, false, &e))
		return diag_code(s->diag);
	if (lacks_offset(expr_untyped(e)))
		return diag_fail(s->diag, EINVAL, e->start,
				 "the offset is missing; write +0(...) to read memory, "
				 "or drop the parentheses");
	*out = e;
	return 0;
}

int filter_parse(struct scan *s, const struct expr **out)
{
	struct parser p = { .s = s };
	struct expr *e;

	if (expression_parse(&p, PRECEDENCE_OR, &e))
		return diag_code(s->diag);
	if (at_operand(s))
		return scan_fail(s,
				 "unexpected \"%.*s\"; conditions are joined with && or ||, "
				 "and fields come before \"if\"",
				 (int)scan_word_length(s), s->at);
	*out = e;
	return keyword_refuse(&p, e);
}
