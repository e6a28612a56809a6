// SPDX-License-Identifier: GPL-2.0-only
/* [NAME=]FETCH[:TYPE] */
#include <ctype.h>

#include "base/limits.h"
#include "lang/scan.h"

#define SHELL_HINT "if the shell ate a $, put the line in single quotes"

static int fetch_parse(struct scan *s, int depth, struct fetch **out);

static int name_parse(struct scan *s, const char *also, const char *what, struct fetch *f)
{
	char *name;
	int ret = scan_name(s, also, &name);

	f->name = name;
	return ret ?: *name ? 0 : scan_fail(s, "%s is missing", what);
}

static int at_parse(struct scan *s, struct fetch *f)
{
	int ret;

	if (isdigit((u8)*s->at) || *s->at == '+') {
		f->kind = *s->at == '+' ? FETCH_FILE_OFFSET : FETCH_ADDRESS;
		return scan_number(s, "the address", &f->number);
	}
	f->kind = FETCH_SYMBOL;
	ret = name_parse(s, ".", "the symbol after @", f);
	if (!ret && (*s->at == '+' || *s->at == '-'))
		ret = scan_number(s, "the offset", &f->number);
	return ret;
}

static int immediate_parse(struct scan *s, struct fetch *f)
{
	char *text = NULL;
	int ret;

	if (*s->at != '"') {
		f->kind = FETCH_NUMBER;
		return scan_number(s, "the value after \\", &f->number);
	}
	f->kind = FETCH_STRING;
	ret = scan_quoted(s, &text);
	f->name = text;
	return ret;
}

static int deref_parse(struct scan *s, int depth, struct fetch *f)
{
	bool negative = *s->at++ == '-';
	int ret;

	f->kind = FETCH_DEREF;
	f->user = scan_accept(s, "u");
	ret = scan_number(s, "the offset", &f->number);
	if (ret)
		return ret;
	if (negative)
		f->number = -f->number;
	if (!scan_accept(s, "("))
		return scan_fail(
			s,
			"an offset needs an address after it, as in +8($arg1); a constant is written \\8");
	ret = fetch_parse(s, depth + 1, &f->inner);
	if (!ret && !scan_accept(s, ")"))
		return scan_fail(s, "a \")\" is missing");
	return ret;
}

static int primary_parse(struct scan *s, int depth, struct fetch *f)
{
	if (*s->at == '+' || *s->at == '-')
		return deref_parse(s, depth, f);
	if (scan_accept(s, "@"))
		return at_parse(s, f);
	if (scan_accept(s, "\\"))
		return immediate_parse(s, f);
	if (scan_accept(s, "%")) {
		f->kind = FETCH_REGISTER;
		return name_parse(s, "", "the register after %", f);
	}
	if (scan_accept(s, "$")) {
		f->kind = FETCH_VARIABLE;
		return name_parse(s, "*", "the variable after $", f);
	}
	if (isalpha((u8)*s->at) || *s->at == '_') {
		f->kind = FETCH_NAME;
		return name_parse(s, "", "the name", f);
	}
	if (*s->at == '(')
		return scan_fail(s, "the offset is missing; write +0(...)");
	if (isdigit((u8)*s->at))
		return scan_fail(s, "a constant is written \\%c, and memory at an address @%c",
				 *s->at, *s->at);
	if (scan_at_word_end(s) || strchr("):", *s->at))
		return scan_fail(s, "the value is missing; " SHELL_HINT);
	return scan_fail(s, "\"%.*s\" is not a fetch; try $arg1, %%di, +8($arg1) or a name",
			 (int)scan_word_length(s), s->at);
}

static int fetch_new(struct scan *s, int depth, struct fetch **f)
{
	struct fetch *inner = *f;

	if (depth > LIMIT_NESTING)
		return diag_fail(s->diag, E2BIG, scan_column(s),
				 "the fetch is nested deeper than the limit of %d", LIMIT_NESTING);
	*f = arena_new(s->arena, struct fetch);
	if (!*f)
		return diag_no_memory(s->diag);
	(*f)->inner = inner;
	(*f)->column = scan_column(s);
	return 0;
}

static int fetch_depth(const struct fetch *f)
{
	return f->inner ? 1 + fetch_depth(f->inner) : 0;
}

static int fetch_parse(struct scan *s, int depth, struct fetch **out)
{
	int ret = fetch_new(s, depth, out) ?: primary_parse(s, depth, *out);

	while (!ret) {
		bool arrow = scan_accept(s, "->");

		if (!arrow && !scan_accept(s, "."))
			break;
		ret = fetch_new(s, depth + fetch_depth(*out) + 1, out);
		if (ret)
			break;
		(*out)->kind = arrow ? FETCH_ARROW : FETCH_DOT;
		ret = name_parse(s, "", "the member's name", *out);
	}
	return ret;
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

static int count_parse(struct scan *s, struct type_spec *type)
{
	int column = scan_column(s);
	u64 count = 0;
	int ret = scan_number(s, "the array's length", &count);

	if (ret)
		return ret;
	if (!count || count > LIMIT_ARRAY)
		return diag_fail(s->diag, count ? E2BIG : EINVAL, column,
				 "an array has from 1 to the limit of %d elements", LIMIT_ARRAY);
	type->count = count;
	return scan_accept(s, "]") ? 0 : scan_fail(s, "a \"]\" is missing");
}

static int type_parse(struct scan *s, struct type_spec *type)
{
	char *name;
	int ret;

	type->column = scan_column(s);
	if (s->at[0] == 'b' && isdigit((u8)s->at[1])) {
		s->at++;
		ret = bitfield_parse(s, type);
	} else {
		ret = scan_name(s, "%", &name);
		if (!ret && !*name)
			return scan_fail(s, "the type after \":\" is missing");
		type->name = name;
	}
	return ret ?: scan_accept(s, "[") ? count_parse(s, type) : 0;
}

int operand_parse(struct scan *s, struct field_spec *out)
{
	int ret;

	out->column = out->column ?: scan_column(s);
	ret = fetch_parse(s, 0, &out->fetch);
	return ret ?: scan_accept(s, ":") ? type_parse(s, &out->type) : 0;
}

int field_parse(struct scan *s, struct field_spec *out)
{
	size_t length = strcspn(s->at, "=\", \t");
	char *name;
	int ret;

	out->column = scan_column(s);
	if (s->at[length] != '=')
		return operand_parse(s, out);
	ret = scan_take(s, length, &name);
	if (ret)
		return ret;
	if (!length)
		return diag_fail(s->diag, EINVAL, out->column,
				 "the name before \"=\" is missing; no blanks go around it");
	if (!is_identifier(name))
		return diag_fail(s->diag, EINVAL, out->column,
				 "\"%s\" cannot name a field; use letters, digits and _", name);
	if (length > LIMIT_FIELD_NAME)
		return diag_fail(s->diag, E2BIG, out->column,
				 "the field's name is longer than the limit of %d bytes",
				 LIMIT_FIELD_NAME);
	out->name = name;
	s->at++;
	return operand_parse(s, out);
}
