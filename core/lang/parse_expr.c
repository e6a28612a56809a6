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
#include "base/number.h"
#include "kernel/arch/arch.h"
#include "lang/syntax.h"

#define SHELL_HINT "if the shell ate a $, put the line in single quotes"

/* Fetches may nest up to LIMIT_NESTING, and so may parentheses and prefix operators. */
struct parser {
	struct scan *s;
	int fetch_depth;
	int depth, deepest; /* the nesting of parentheses and prefix operators */
};

static struct expr expression_parse(struct parser *p, enum precedence loosest);
static struct expr primary_parse(struct parser *p, bool takes_literals);
static struct expr fetch_parse(struct parser *p, bool takes_literals);

static bool is_sign(char c)
{
	return c == '+' || c == '-';
}

static bool starts_name(const char *at)
{
	return isalpha((u8)*at) || *at == '_';
}

static bool starts_offset(const char *at)
{
	if (!is_sign(*at++))
		return false;
	at += *at == 'u';
	at += is_sign(*at);
	return isdigit((u8)*at) && *skip_name(at, "") == '(';
}

static bool starts_literal(const char *at)
{
	if (*at == '"' || *at == '\'')
		return true;
	return isdigit((u8)at[is_sign(*at)]) && !starts_offset(at);
}

/* A name in parentheses could also be an operand, so what follows it decides. */
static bool starts_cast(const char *at)
{
	if (*at != '(' || !starts_name(at + 1))
		return false;
	at = skip_name(at + 1, "");
	if (*at == ',')
		return true;
	if (*at++ != ')')
		return false;
	if (*at == '%')
		return arch_register_find(at + 1, skip_name(at + 1, "") - (at + 1));
	return starts_name(at) || starts_offset(at) || (*at && strchr("$@\\(", *at));
}

/* Before a blank or a number, "*" and "&" can only be operators that lack their left side. */
static bool starts_indirection(const char *at)
{
	return (*at == '*' || (*at == '&' && at[1] != '&')) && !strchr(" \t0123456789", at[1]);
}

char *parse_take(struct scan *s, size_t length)
{
	char *text;

	return scan_take(s, length, &text) ? "" : text;
}

static const char *name_parse(struct scan *s, const char *also, const char *what)
{
	const char *name = parse_take(s, skip_name(s->at, also) - s->at);

	if (!*name)
		parse_fail(s, "%s is missing", what);
	return name;
}

u64 integer_parse(struct scan *s, const char *what)
{
	u64 sign = *s->at == '-' ? -1 : 1, number = 0;
	int column = scan_column(s);
	const char *digits;

	s->at += is_sign(*s->at);
	digits = parse_take(s, skip_name(s->at, "") - s->at);
	if (!*digits)
		parse_refuse(s, EINVAL, column, "%s is missing", what);
	else if (!number_parse(digits, &number))
		parse_refuse(s, EINVAL, column, "\"%s\" is not a number, as %s must be", digits,
			     what);
	return sign * number;
}

static void bracket_close(struct scan *s, const char *bracket)
{
	if (!scan_accept(s, bracket))
		parse_fail(s, "a \"%s\" is missing", bracket);
}

/* The scan is at the opening quote. */
static void quoted_parse(struct scan *s, enum expr_kind kind, struct expr *e)
{
	char *text = NULL;

	if (scan_quoted(s, &text) || (kind == EXPR_STRING && scan_unescape(s, text, e->start)))
		parse_stop(s);
	e->kind = kind;
	e->name = text ?: "";
}

static void address_parse(struct scan *s, struct expr *e)
{
	if (isdigit((u8)*s->at) || *s->at == '+') {
		e->kind = *s->at == '+' ? EXPR_FILE_OFFSET : EXPR_ADDRESS;
		e->number = integer_parse(s, "the address");
		return;
	}
	e->kind = EXPR_SYMBOL;
	e->name = name_parse(s, ".", "the symbol after @");
	if (is_sign(s->at[0]) && isdigit((u8)s->at[1]))
		e->number = integer_parse(s, "the offset");
}

static void cpus_parse(struct scan *s, struct expr *e)
{
	const char *end = s->at;
	u64 first, last;

	while (cpu_range_next(&end, &first, &last))
		continue;
	if (end == s->at || *end != '}')
		return parse_fail(s, "a list of CPUs is written CPUS{0-3,8}");
	e->kind = EXPR_CPUS;
	e->name = parse_take(s, end - s->at);
	s->at++;
}

/* Parses a fetch that contains no other expression. */
static void leaf_parse(struct scan *s, struct expr *e)
{
	if (scan_accept(s, "CPUS{")) {
		cpus_parse(s, e);
	} else if (scan_accept(s, "@")) {
		address_parse(s, e);
	} else if (scan_accept(s, "\\")) {
		e->kind = EXPR_IMMEDIATE;
		if (*s->at == '"')
			quoted_parse(s, EXPR_TEXT, e);
		else
			e->number = integer_parse(s, "the value after \\");
	} else if (scan_accept(s, "%")) {
		e->kind = EXPR_REGISTER;
		e->name = name_parse(s, "", "the register after %");
	} else if (scan_accept(s, "$")) {
		e->kind = EXPR_VARIABLE;
		/* After any other variable a star multiplies. */
		e->name = name_parse(s, skip_prefix(s->at, "arg*") ? "*" : "",
				     "the variable after $");
	} else if (starts_name(s->at)) {
		e->kind = EXPR_NAME;
		e->name = name_parse(s, "", "the name");
	} else if (isdigit((u8)*s->at)) {
		parse_fail(s, "a constant is written \\%c, and memory at an address @%c", *s->at,
			   *s->at);
	} else if (scan_at_word_end(s) || strchr(")]:", *s->at)) {
		parse_fail(s, "the value is missing; " SHELL_HINT);
	} else {
		parse_fail(s, "\"%.*s\" is not a fetch; try $arg1, %%sp, +8($arg1) or a name",
			   (int)scan_word_length(s), s->at);
	}
}

static void literal_parse(struct scan *s, struct expr *e)
{
	if (*s->at == '"' || *s->at == '\'')
		return quoted_parse(s, EXPR_STRING, e);
	e->kind = EXPR_NUMBER;
	e->name = parse_take(s, skip_name(s->at + 1, ".") - s->at);
	if (strchr(e->name, '.') != strrchr(e->name, '.'))
		parse_refuse(s, EINVAL, e->start, "an address goes in quotes, as in \"%s\"",
			     e->name);
	else if (!number_parse_scaled(e->name, &e->number))
		parse_refuse(
			s, EINVAL, e->start,
			"\"%s\" is not a 64-bit number; the units are ns us ms s min, and k m g",
			e->name);
}

static struct type_spec bitfield_parse(struct scan *s, int column)
{
	u64 width = integer_parse(s, "the width");
	bool has_offset = scan_accept(s, "@");
	u64 offset = integer_parse(s, "the offset");
	u64 bits = has_offset && scan_accept(s, "/") ? integer_parse(s, "the size") : 0;

	if (bits != 8 && bits != 16 && bits != 32 && bits != 64) {
		/* This replaces the refusal of a number. */
		diag_set(s->diag, EINVAL, column,
			 "a bitfield is bWIDTH@OFFSET/SIZE, where SIZE is 8, 16, 32 or 64");
		parse_stop(s);
	} else if (!width || width > bits || offset > bits - width) {
		parse_refuse(s, EINVAL, column, "%llu bits at offset %llu do not fit in %llu",
			     width, offset, bits);
	}
	return (struct type_spec){ "b", column, 0, width, offset, bits };
}

/* Makes an expression at the scan's position. */
static struct expr expr_here(const struct scan *s, enum expr_kind kind)
{
	return (struct expr){ .kind = kind, .start = scan_column(s), .column = scan_column(s) };
}

static const struct expr *expr_keep(struct scan *s, struct expr e)
{
	static const struct expr none;

	return arena_copy(s->arena, &e, sizeof(e)) ?: &none;
}

/* Returns the child's copy, for the caller to make a side of e. */
static const struct expr *child_keep(struct scan *s, struct expr *e, struct expr child)
{
	e->fetch_depth = max(e->fetch_depth, child.fetch_depth);
	return expr_keep(s, child);
}

/* Makes *e the left side of a new expression, whose operator is at the scan's position. */
static void expr_wrap(struct scan *s, enum expr_kind kind, struct expr *e)
{
	*e = (struct expr){ kind, e->start, scan_column(s), .fetch_depth = e->fetch_depth,
			    .left = expr_keep(s, *e) };
}

static void depth_check(struct scan *s, int depth, int column, const char *what)
{
	if (depth > LIMIT_NESTING)
		parse_refuse(s, E2BIG, column, "the %s is nested deeper than the limit of %d", what,
			     LIMIT_NESTING);
}

/* Counts one more fetch around the deepest one in e. */
static void fetch_deepen(struct parser *p, struct expr *e)
{
	depth_check(p->s, p->fetch_depth + ++e->fetch_depth, scan_column(p->s), "fetch");
}

/* Parses what a cast, a "*" or a "&" applies to, or else up to a fetch's closing bracket. */
static const struct expr *inner_parse(struct parser *p, struct expr *e, const char *bracket)
{
	const struct expr *inner;

	depth_check(p->s, ++p->fetch_depth, scan_column(p->s), "fetch");
	if (bracket) {
		inner = child_keep(p->s, e, expression_parse(p, PRECEDENCE_OR));
		bracket_close(p->s, bracket);
	} else {
		inner = child_keep(p->s, e,
				   (e->kind == EXPR_CAST ? primary_parse : fetch_parse)(p, false));
	}
	p->fetch_depth--;
	fetch_deepen(p, e);
	return inner;
}

static struct expr nested_parse(struct parser *p, enum precedence loosest)
{
	struct expr e;

	scan_more(p->s);
	depth_check(p->s, ++p->depth, scan_column(p->s), "expression");
	p->deepest = max(p->deepest, p->depth);
	e = expression_parse(p, loosest);
	p->depth--;
	return e;
}

static struct expr bracketed_parse(struct parser *p, int column)
{
	struct expr e;

	if (scan_at_keyword(p->s, "struct"))
		parse_fail(p->s, "a cast is the struct's name alone, as in (tcp_sock)sk->snd_cwnd");
	e = nested_parse(p, PRECEDENCE_OR);
	if (!scan_accept(p->s, ")"))
		parse_refuse(p->s, EINVAL, column, "this \"(\" is never closed");
	e.bracketed = true;
	e.start = column;
	return e;
}

static struct expr primary_parse(struct parser *p, bool takes_literals)
{
	struct scan *s = p->s;
	struct expr e = expr_here(s, EXPR_CAST);

	if (starts_cast(s->at)) {
		s->at++;
		e.column = scan_column(s);
		e.name = name_parse(s, "", "the struct's name");
		e.member = scan_accept(s, ",") ? name_parse(s, ".", "the member's name") : NULL;
		bracket_close(s, ")");
		e.left = inner_parse(p, &e, NULL);
	} else if (scan_accept(s, "(")) {
		e = bracketed_parse(p, e.start);
	} else if (takes_literals && starts_literal(s->at)) {
		literal_parse(s, &e);
	} else if (is_sign(*s->at)) {
		u64 sign = *s->at++ == '-' ? -1 : 1;

		e.kind = EXPR_DEREF;
		e.user = scan_accept(s, "u");
		e.number = sign * integer_parse(s, "the offset");
		if (!scan_accept(s, "("))
			parse_fail(s, "an offset needs an address after it, as in +8($arg1); "
				      "a constant is written \\8");
		e.left = inner_parse(p, &e, ")");
	} else {
		leaf_parse(s, &e);
	}
	return e;
}

static struct expr fetch_parse(struct parser *p, bool takes_literals)
{
	struct scan *s = p->s;
	struct expr e = expr_here(s, *s->at == '*' ? EXPR_CONTENTS : EXPR_POINTER);

	if (starts_indirection(s->at)) {
		s->at++;
		e.left = inner_parse(p, &e, NULL);
		return e;
	}
	e = primary_parse(p, takes_literals);
	for (;;) {
		bool is_arrow = scan_accept(s, "->");

		if (is_arrow || scan_accept(s, ".")) {
			expr_wrap(s, is_arrow ? EXPR_ARROW : EXPR_DOT, &e);
			fetch_deepen(p, &e);
			e.name = name_parse(s, "", "the member's name");
		} else if (scan_accept(s, "[")) {
			expr_wrap(s, EXPR_INDEX, &e);
			e.right = inner_parse(p, &e, "]");
		} else {
			return e;
		}
	}
}

/* Parses what follows the "[" of a type: the length of bytes or of an address, or a count. */
static void type_length_parse(struct parser *p, struct expr *e)
{
	const struct type *type = type_find(e->type.name);
	int column = scan_column(p->s);
	u64 count;

	if (type && (type->shape == SHAPE_BYTES || (type->flags & TYPE_SOCKET_ADDRESS))) {
		e->right = inner_parse(p, e, "]");
		return;
	}
	count = integer_parse(p->s, "the array's length");
	if (!count || count > LIMIT_ARRAY)
		parse_refuse(p->s, count ? E2BIG : EINVAL, column,
			     "an array has from 1 to the limit of %d elements", LIMIT_ARRAY);
	e->type.count = count;
	bracket_close(p->s, "]");
}

static struct expr typed_parse(struct parser *p, bool takes_literals)
{
	struct expr e = fetch_parse(p, takes_literals);
	struct scan *s = p->s;

	if (!scan_accept(s, ":"))
		return e;
	expr_wrap(s, EXPR_TYPED, &e);
	e.type.column = e.column;
	if (*s->at && isdigit((u8)s->at[1]) && scan_accept(s, "b"))
		e.type = bitfield_parse(s, e.column);
	else /* A "%" may start a type's name, as in %pd. Anywhere else it is an operator. */
		e.type.name = parse_take(s, skip_name(s->at + (*s->at == '%'), "") - s->at);
	if (!*e.type.name)
		parse_fail(s, "the type after \":\" is missing");
	if (scan_accept(s, "["))
		type_length_parse(p, &e);
	return e;
}

/* A negation reads back as "!(...)", so those parentheses count towards the limit too. */
static struct expr negated_parse(struct parser *p)
{
	int deepest = p->deepest;
	struct expr e;

	p->deepest = p->depth;
	e = expression_parse(p, PRECEDENCE_NOT);
	if (!e.bracketed)
		depth_check(p->s, ++p->deepest, e.start, "expression");
	p->deepest = max(p->deepest, deepest);
	return e;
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

static struct expr operand_parse(struct parser *p, enum precedence loosest)
{
	struct scan *s = p->s;
	struct expr e;

	if (!at_operand(s))
		parse_fail(s, "a condition is missing, such as count > 10");
	else if (lacks_left_side(*s))
		parse_fail(s, "the left side is missing; " SHELL_HINT);
	e = expr_here(s, EXPR_PREFIX);
	e.op = operator_at(prefix_operators, s->at);
	if (!e.op || starts_literal(s->at) || starts_offset(s->at)) {
		e = typed_parse(p, true);
		/* Once printed with blanks around it, a lone "do" would end the filter. */
		if (e.kind == EXPR_NAME && streq(e.name, "do"))
			parse_refuse(s, EINVAL, e.column,
				     "\"do\" begins an action; give the field another name");
		return e;
	}
	if (e.op->precedence < loosest)
		parse_fail(s, "\"%s\" takes all that follows it, so put it in parentheses here",
			   e.op->text);
	scan_accept(s, e.op->text);
	scan_more(s);
	if (e.op->operation == NODE_NOT && *s->at == '(')
		e.left = child_keep(s, &e, negated_parse(p));
	else
		e.left = child_keep(s, &e, nested_parse(p, e.op->precedence));
	return e;
}

/* Parses a binary operator and its right side. *e is the left side, and becomes the whole. */
static void binary_parse(struct parser *p, const struct op *op, struct expr *e)
{
	bool is_match = op->operation == NODE_TEXT_TEST;
	struct scan *s = p->s;
	struct expr right;

	expr_wrap(s, EXPR_BINARY, e);
	e->op = op;
	scan_accept(s, op->text);
	if (!at_operand(s) && !operator_is_logical(op))
		parse_fail(s, "the value after \"%s\" is missing", op->text);
	if (*s->at == '/' || (is_match && !at_quote(s)))
		parse_fail(s, "put the string in quotes");
	right = is_match ? primary_parse(p, true) : expression_parse(p, op->precedence + 1);
	if (is_match && right.kind == EXPR_STRING && strlen(right.name) > LIMIT_PATTERN)
		parse_refuse(s, E2BIG, right.start,
			     "the pattern is longer than the limit of %d bytes", LIMIT_PATTERN);
	e->right = child_keep(s, e, right);
}

static struct expr expression_parse(struct parser *p, enum precedence loosest)
{
	struct expr e = operand_parse(p, loosest);
	struct scan *s = p->s;

	while (scan_more(s)) {
		const struct op *op = operator_at(binary_operators, s->at);

		if (!op && *s->at == '=')
			parse_fail(s, "compare with \"==\"");
		if (!op || op->precedence < loosest)
			break;
		/* A pattern is one string, so nothing that binds more tightly can follow it. */
		if (e.kind == EXPR_BINARY && !e.bracketed && op->precedence > e.op->precedence)
			parse_fail(s, "\"%s\" needs a number, not a pattern", op->text);
		binary_parse(p, op, &e);
	}
	return e;
}

const struct expr *value_parse(struct scan *s)
{
	const struct expr *e = expr_keep(s, typed_parse(&(struct parser){ .s = s }, false));
	const struct expr *bare = expr_untyped(e);
	bool is_word = bare->kind == EXPR_VARIABLE &&
		       (skip_prefix(bare->name, "arg") || skip_prefix(bare->name, "stack"));

	/* In kprobe_events, only an offset puts a register, $argN or $stackN in parentheses. */
	if (bare->bracketed && (is_word || bare->kind == EXPR_REGISTER))
		parse_refuse(s, EINVAL, e->start,
			     "the offset is missing; write +0(...) to read memory, "
			     "or drop the parentheses");
	return e;
}

const struct expr *filter_parse(struct scan *s)
{
	struct expr e = expression_parse(&(struct parser){ .s = s }, PRECEDENCE_OR);

	if (at_operand(s))
		parse_fail(s,
			   "unexpected \"%.*s\"; conditions are joined with && or ||, "
			   "and fields come before \"if\"",
			   (int)scan_word_length(s), s->at);
	return expr_keep(s, e);
}
