// SPDX-License-Identifier: GPL-2.0-only
/*
 * Expressions, by precedence climbing over the table of operators:
 *
 *   expression = operand { BINARY-OPERATOR operand }
 *   operand    = { PREFIX-OPERATOR } value
 *   value      = primary { "->" NAME | "." NAME | "[" expression "]" } [ ":" TYPE ]
 *   primary    = leaf | literal | OFFSET "(" expression ")" | CAST primary | "(" expression ")"
 *
 * Blanks may stand around operators and inside brackets, but not within a value.
 */
#include "base/limits.h"
#include "lang/parse.h"

/* Fetches and operators each nest up to the limit, the one inside the other. */
struct parser {
	struct scan *s;
	int fetch_depth;
	int depth, deepest; /* of parentheses and prefix operators */
};

static int expression_parse(struct parser *p, enum precedence loosest, struct expr **out);
static int primary_parse(struct parser *p, bool takes_literals, struct expr **out);

/* Makes a node here. What *e was, if anything, becomes its left side. */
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

/* What a fetch holds in brackets, as one side of it; and the closing bracket. */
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
	int column = scan_column(s), ret;

	s->at++;
	if (scan_at_keyword(s, "struct"))
		return scan_fail(s,
				 "a cast is the struct's name alone, as in (tcp_sock)sk->snd_cwnd");
	ret = nested_parse(p, PRECEDENCE_OR, out);
	if (ret)
		return ret;
	if (!scan_accept(s, ")"))
		return diag_fail(s->diag, EINVAL, column, "this \"(\" is never closed");
	(*out)->bracketed = true;
	(*out)->start = column;
	return 0;
}

static int casted_parse(struct parser *p, struct expr *e)
{
	struct expr *pointer;
	int ret = cast_parse(p->s, e);

	if (ret)
		return ret;
	if (++p->fetch_depth > LIMIT_NESTING)
		return too_deep(p, scan_column(p->s), "fetch");
	ret = primary_parse(p, false, &pointer);
	p->fetch_depth--;
	if (ret)
		return ret;
	child_set(e, &e->left, pointer);
	return fetch_deepen(p, e);
}

static int primary_parse(struct parser *p, bool takes_literals, struct expr **out)
{
	struct scan *s = p->s;
	struct expr *e = NULL;
	int ret;

	if (*s->at == '(' && !starts_cast(s->at))
		return bracketed_parse(p, out);
	ret = expr_new(p, EXPR_CAST, &e);
	if (ret)
		return ret;
	*out = e;
	if (*s->at == '(')
		return casted_parse(p, e);
	if (takes_literals && starts_literal(s->at))
		return literal_parse(s, e);
	if (*s->at != '+' && *s->at != '-')
		return leaf_parse(s, e);
	e->kind = EXPR_DEREF;
	ret = offset_parse(s, e);
	if (ret)
		return ret;
	return inside_parse(p, e, &e->left, ")");
}

static int member_parse(struct parser *p, enum expr_kind kind, struct expr **e)
{
	int ret = expr_new(p, kind, e);

	if (ret)
		return ret;
	ret = fetch_deepen(p, *e);
	if (ret)
		return ret;
	return member_name_parse(p->s, *e);
}

static int index_parse(struct parser *p, struct expr **e)
{
	int ret = expr_new(p, EXPR_INDEX, e);

	if (ret)
		return ret;
	return inside_parse(p, *e, &(*e)->right, "]");
}

static int type_parse(struct parser *p, struct expr **e)
{
	const struct type *type;
	int ret = expr_new(p, EXPR_TYPED, e);

	if (ret)
		return ret;
	ret = type_name_parse(p->s, &(*e)->type);
	if (ret || !scan_accept(p->s, "["))
		return ret;
	type = type_find((*e)->type.name);
	if (type && (type->shape == SHAPE_BYTES || (type->flags & TYPE_SOCKET_ADDRESS)))
		return inside_parse(p, *e, &(*e)->right, "]");
	return type_count_parse(p->s, &(*e)->type);
}

static int postfix_parse(struct parser *p, bool takes_literals, struct expr **out)
{
	int ret = primary_parse(p, takes_literals, out);

	while (!ret) {
		if (scan_accept(p->s, "->"))
			ret = member_parse(p, EXPR_ARROW, out);
		else if (scan_accept(p->s, "."))
			ret = member_parse(p, EXPR_DOT, out);
		else if (scan_accept(p->s, "["))
			ret = index_parse(p, out);
		else if (scan_accept(p->s, ":"))
			return type_parse(p, out);
		else
			break;
	}
	return ret;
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
	int deepest = p->deepest, ret;

	if (*p->s->at != '(')
		return nested_parse(p, PRECEDENCE_NOT, out);
	p->deepest = p->depth;
	ret = expression_parse(p, PRECEDENCE_NOT, out);
	if (ret)
		return ret;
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
	ret = expr_new(p, EXPR_PREFIX, out);
	if (ret)
		return ret;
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

/* An operator that needs something before it; "%", "+", "-" and "~" can also start a value. */
static bool lacks_left_side(struct scan s)
{
	if (scan_accept(&s, "~"))
		return at_quote(&s);
	return skip_prefix(s.at, "!=") || strchr("=<>&|*^", *s.at);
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

static int right_side_parse(struct parser *p, struct expr *e)
{
	bool is_match = e->op->operation == OPERATION_MATCH;
	struct scan *s = p->s;
	struct expr *right;
	int ret;

	if (!at_operand(s) && !operator_is_logical(e->op))
		return scan_fail(s, "the value after \"%s\" is missing", e->op->text);
	if (*s->at == '/' || (is_match && !at_quote(s)))
		return scan_fail(s, "put the string in quotes");
	if (is_match)
		ret = primary_parse(p, true, &right);
	else
		ret = expression_parse(p, e->op->precedence + 1, &right);
	if (ret)
		return ret;
	if (is_match && strlen(right->name) > LIMIT_PATTERN)
		return diag_fail(s->diag, E2BIG, right->start,
				 "the pattern is longer than the limit of %d bytes", LIMIT_PATTERN);
	child_set(e, &e->right, right);
	return keyword_refuse(p, right);
}

static int binary_parse(struct parser *p, const struct op *op, struct expr **e)
{
	int ret = keyword_refuse(p, *e);

	if (ret)
		return ret;
	ret = expr_new(p, EXPR_BINARY, e);
	if (ret)
		return ret;
	(*e)->op = op;
	scan_accept(p->s, op->text);
	return right_side_parse(p, *e);
}

/* A pattern is one string, so nothing that binds more tightly can follow it. */
static bool follows_pattern(const struct expr *left, const struct op *op)
{
	return left->kind == EXPR_BINARY && !left->bracketed &&
	       op->precedence > left->op->precedence;
}

static int expression_parse(struct parser *p, enum precedence loosest, struct expr **out)
{
	struct scan *s = p->s;
	int ret = operand_parse(p, loosest, out);

	while (!ret && scan_more(s)) {
		const struct op *op = operator_binary_at(s->at);

		if (!op && *s->at == '=')
			return scan_fail(s, "compare with \"==\"");
		if (!op || op->precedence < loosest)
			break;
		if (follows_pattern(*out, op))
			return scan_fail(s, "\"%s\" needs a number, not a pattern", op->text);
		ret = binary_parse(p, op, out);
	}
	return ret;
}

/* In kprobe_events, parentheses around these only ever follow an offset. */
static bool lacks_offset(const struct expr *e)
{
	if (!e->bracketed)
		return false;
	if (e->kind == EXPR_VARIABLE)
		return skip_prefix(e->name, "arg") || skip_prefix(e->name, "stack");
	return e->kind == EXPR_REGISTER;
}

int value_parse(struct scan *s, const struct expr **out)
{
	struct expr *e;
	int ret = postfix_parse(&(struct parser){ .s = s }, false, &e);

	if (ret)
		return ret;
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
	int ret = expression_parse(&p, PRECEDENCE_OR, &e);

	if (ret)
		return ret;
	if (at_operand(s))
		return scan_fail(s,
				 "unexpected \"%.*s\"; conditions are joined with && or ||, "
				 "and fields come before \"if\"",
				 (int)scan_word_length(s), s->at);
	*out = e;
	return keyword_refuse(&p, e);
}
