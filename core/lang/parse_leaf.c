// SPDX-License-Identifier: GPL-2.0-only
/* Parses the parts of an expression that contain no other: fetches, literals, casts and types. */
#include "base/limits.h"
#include "base/number.h"
#include "kernel/arch/arch.h"
#include "lang/parse.h"

static bool is_sign(char c)
{
	return c == '+' || c == '-';
}

static bool starts_name(const char *at)
{
	return isalpha((u8)*at) || *at == '_';
}

bool starts_offset(const char *at)
{
	if (!is_sign(*at++))
		return false;
	at += *at == 'u';
	at += is_sign(*at);
	return isdigit((u8)*at) && *skip_name(at, "") == '(';
}

bool starts_literal(const char *at)
{
	if (*at == '"' || *at == '\'')
		return true;
	return isdigit((u8)at[is_sign(*at)]) && !starts_offset(at);
}

/* A name in parentheses could also be an operand, so what follows it decides. */
bool starts_cast(const char *at)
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

static int name_parse(struct scan *s, const char *also, const char *what, const char **out)
{
	char *name;

	if (scan_name(s, also, &name))
		return diag_code(s->diag);
	*out = name;
	return *name ? 0 : scan_fail(s, "%s is missing", what);
}

int member_name_parse(struct scan *s, struct expr *e)
{
	return name_parse(s, "", "the member's name", &e->name);
}

int cast_parse(struct scan *s, struct expr *e)
{
	s->at++;
	e->column = scan_column(s);
	if (name_parse(s, "", "the struct's name", &e->name))
		return diag_code(s->diag);
	if (scan_accept(s, ",") && name_parse(s, ".", "the member's name", &e->member))
		return diag_code(s->diag);
	return scan_accept(s, ")") ? 0 : scan_fail(s, "a \")\" is missing");
}

int offset_parse(struct scan *s, struct expr *e)
{
	bool negative = *s->at++ == '-';

	e->user = scan_accept(s, "u");
	if (scan_number(s, "the offset", &e->number))
		return diag_code(s->diag);
	if (negative)
		e->number = -e->number;
	if (scan_accept(s, "("))
		return 0;
	return scan_fail(s, "an offset needs an address after it, as in +8($arg1); "
			    "a constant is written \\8");
}

static int address_parse(struct scan *s, struct expr *e)
{
	int ret;

	if (isdigit((u8)*s->at) || *s->at == '+') {
		e->kind = *s->at == '+' ? EXPR_FILE_OFFSET : EXPR_ADDRESS;
		return scan_number(s, "the address", &e->number);
	}
	e->kind = EXPR_SYMBOL;
	ret = name_parse(s, ".", "the symbol after @", &e->name);
	if (!ret && is_sign(s->at[0]) && isdigit((u8)s->at[1]))
		return scan_number(s, "the offset", &e->number);
	return ret;
}

static int immediate_parse(struct scan *s, struct expr *e)
{
	char *text = NULL;
	int ret;

	if (*s->at != '"') {
		e->kind = EXPR_IMMEDIATE;
		return scan_number(s, "the value after \\", &e->number);
	}
	e->kind = EXPR_TEXT;
	ret = scan_quoted(s, &text);
	e->name = text;
	return ret;
}

static int cpus_parse(struct scan *s, struct expr *e)
{
	const char *end = s->at;
	char *list = NULL;
	u64 first, last;
	int ret;

	while (cpu_range_next(&end, &first, &last))
		continue;
	if (end == s->at || *end != '}')
		return scan_fail(s, "a list of CPUs is written CPUS{0-3,8}");
	ret = scan_take(s, end - s->at, &list);
	e->kind = EXPR_CPUS;
	e->name = list;
	scan_accept(s, "}");
	return ret;
}

int leaf_parse(struct scan *s, struct expr *e)
{
	if (scan_accept(s, "CPUS{"))
		return cpus_parse(s, e);
	if (scan_accept(s, "@"))
		return address_parse(s, e);
	if (scan_accept(s, "\\"))
		return immediate_parse(s, e);
	if (scan_accept(s, "%")) {
		e->kind = EXPR_REGISTER;
		return name_parse(s, "", "the register after %", &e->name);
	}
	if (scan_accept(s, "$")) {
		/* After any other variable a star multiplies. */
		const char *also = skip_prefix(s->at, "arg*") ? "*" : "";

		e->kind = EXPR_VARIABLE;
		return name_parse(s, also, "the variable after $", &e->name);
	}
	if (starts_name(s->at)) {
		e->kind = EXPR_NAME;
		return name_parse(s, "", "the name", &e->name);
	}
	if (isdigit((u8)*s->at))
		return scan_fail(s, "a constant is written \\%c, and memory at an address @%c",
				 *s->at, *s->at);
	if (scan_at_word_end(s) || strchr(")]:", *s->at))
		return scan_fail(s, "the value is missing; " SHELL_HINT);
	return scan_fail(s, "\"%.*s\" is not a fetch; try $arg1, %%sp, +8($arg1) or a name",
			 (int)scan_word_length(s), s->at);
}

int literal_parse(struct scan *s, struct expr *e)
{
	bool is_string = *s->at == '"' || *s->at == '\'';
	char *text;
	int ret = is_string ? scan_quoted(s, &text) :
			      scan_take(s, skip_name(s->at + 1, ".") - s->at, &text);

	if (ret)
		return ret;
	e->kind = is_string ? EXPR_STRING : EXPR_NUMBER;
	e->name = text;
	if (is_string)
		return scan_unescape(s, text, e->start);
	if (number_parse_scaled(text, &e->number))
		return 0;
	if (strchr(text, '.') != strrchr(text, '.'))
		return diag_fail(s->diag, EINVAL, e->start,
				 "an address goes in quotes, as in \"%s\"", text);
	return diag_fail(s->diag, EINVAL, e->start,
			 "\"%s\" is not a 64-bit number; the units are ns us ms s min, and k m g",
			 text);
}

static int bitfield_parse(struct scan *s, struct type_spec *type)
{
	u64 width = 0, offset = 0, bits = 0;

	if (scan_number(s, "the width", &width) || !scan_accept(s, "@") ||
	    scan_number(s, "the offset", &offset) || !scan_accept(s, "/") ||
	    scan_number(s, "the size", &bits) ||
	    (bits != 8 && bits != 16 && bits != 32 && bits != 64))
		return diag_fail(s->diag, EINVAL, type->column,
				 "a bitfield is bWIDTH@OFFSET/SIZE, where SIZE is 8, 16, 32 or 64");
	if (!width || width > bits || offset > bits - width)
		return diag_fail(s->diag, EINVAL, type->column,
				 "%llu bits at offset %llu do not fit in %llu", width, offset,
				 bits);
	type->name = "b";
	type->bit_width = width;
	type->bit_offset = offset;
	type->container_bits = bits;
	return 0;
}

int type_name_parse(struct scan *s, struct type_spec *type)
{
	char *name;

	type->column = scan_column(s);
	if (s->at[0] == 'b' && isdigit((u8)s->at[1])) {
		s->at++;
		return bitfield_parse(s, type);
	}
	/* A "%" may start a type's name, as in %pd. Anywhere else it is an operator. */
	if (scan_take(s, skip_name(s->at + (*s->at == '%'), "") - s->at, &name))
		return diag_code(s->diag);
	type->name = name;
	return *name ? 0 : scan_fail(s, "the type after \":\" is missing");
}

int type_count_parse(struct scan *s, struct type_spec *type)
{
	int column = scan_column(s);
	u64 count = 0;

	if (scan_number(s, "the array's length", &count))
		return diag_code(s->diag);
	if (!count || count > LIMIT_ARRAY)
		return diag_fail(s->diag, count ? E2BIG : EINVAL, column,
				 "an array has from 1 to the limit of %d elements", LIMIT_ARRAY);
	type->count = count;
	return scan_accept(s, "]") ? 0 : scan_fail(s, "a \"]\" is missing");
}
