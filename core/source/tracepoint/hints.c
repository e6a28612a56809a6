// SPDX-License-Identifier: GPL-2.0-only
/* What a tracepoint's print format tells about a field: names, hex, symbols. */
#include "base/digits.h"
#include "base/number.h"
#include "lang/resolver.h"

static struct tep_print_arg *bare(struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg;
}

static bool is_op(struct tep_print_arg *arg, const char *op)
{
	return arg && arg->type == TEP_PRINT_OP && streq(arg->op.op, op);
}

static bool is_field(struct tep_print_arg *arg, const char *name)
{
	arg = bare(arg);
	return arg && arg->type == TEP_PRINT_FIELD && streq(arg->field.name, name);
}

static bool is_masked_field(struct tep_print_arg *arg, const char *name)
{
	arg = bare(arg);
	return is_op(arg, "&") && is_field(arg->op.left, name);
}

static const char *atom_of(struct tep_print_arg *arg)
{
	arg = bare(arg);
	return arg && arg->type == TEP_PRINT_ATOM ? arg->atom.atom : NULL;
}

static bool constant_parse(const char *text, u64 *value)
{
	char digits[NUMBER_TEXT_MAX] = "";

	if (text)
		memcpy(digits, text, min(strcspn(text, "uUlL"), sizeof(digits) - 1));
	return number_parse(digits, value);
}

static bool constant_of(struct tep_print_arg *arg, u64 *value)
{
	u64 left, right;

	arg = bare(arg);
	if (!arg || arg->type != TEP_PRINT_OP)
		return constant_parse(atom_of(arg), value);
	if (!constant_of(arg->op.left, &left) || !constant_of(arg->op.right, &right))
		return false;
	*value = is_op(arg, "|") ? left | right :
		 is_op(arg, "+") ? left + right :
				   left << (right & 63);
	return is_op(arg, "|") || is_op(arg, "+") || is_op(arg, "<<");
}

static int names_take(struct resolver *r, const struct tep_print_flag_sym *list,
		      struct names *names)
{
	for (; list; list = list->next) {
		struct named *item;
		u64 value;

		/* The kernel leaves some values as enum names that only it knows. */
		if (!list->str || !constant_parse(list->value, &value))
			continue;
		item = arena_push(r->arena, names->items, names->count);
		if (!item || !(item->name = arena_strdup(r->arena, list->str)))
			return diag_no_memory(r->d);
		item->value = value;
	}
	return 0;
}

static int names_find(struct resolver *r, struct tep_print_arg *arg, const char *field,
		      struct names *names);

/* "FIELD ? flags : NONE", and "FIELD & BIT ? SUFFIX : nothing". */
static int choice_names_find(struct resolver *r, struct tep_print_arg *arg, const char *field,
			     struct names *names)
{
	struct tep_print_arg *condition = bare(arg->op.left), *choice = bare(arg->op.right);
	const char *yes, *no;
	size_t before = names->count;
	int ret;

	if (!is_op(choice, ":"))
		return 0;
	yes = atom_of(choice->op.left);
	no = atom_of(choice->op.right);
	if (names->flags && yes && no && !*no && is_masked_field(condition, field) &&
	    constant_of(condition->op.right, &names->suffix.value)) {
		names->suffix.name = arena_strdup(r->arena, yes);
		return names->suffix.name ? 0 : diag_no_memory(r->d);
	}
	ret = names_find(r, choice->op.left, field, names);
	if (names->count > before && no && *no)
		names->none = arena_strdup(r->arena, no);
	return ret ?: names_find(r, choice->op.right, field, names);
}

static int names_find(struct resolver *r, struct tep_print_arg *arg, const char *field,
		      struct names *names)
{
	arg = bare(arg);
	if (is_op(arg, "?"))
		return choice_names_find(r, arg, field, names);
	if (!arg || names->count)
		return 0;
	if (arg->type == TEP_PRINT_SYMBOL && is_field(arg->symbol.field, field))
		return names_take(r, arg->symbol.symbols, names);
	if (arg->type != TEP_PRINT_FLAGS ||
	    !(is_field(arg->flags.field, field) || is_masked_field(arg->flags.field, field)))
		return 0;
	names->flags = true;
	return names_take(r, arg->flags.flags, names);
}

/* Advances to the next conversion that takes an argument; "*" is one. */
static const char *conversion_next(const char *at)
{
	if (*at != '*') {
		while ((at = strchr(at, '%')) && at[1] == '%')
			at += 2;
		if (!at)
			return "";
	}
	return at + 1 + strspn(at + 1, "#0123456789-+. hlLzZt");
}

static void conversion_apply(const char *conversion, struct place *p)
{
	struct field *f = &p->value.field;
	bool scalar = f->shape == SHAPE_INTEGER && !f->count;
	size_t bytes = f->shape == SHAPE_INTEGER ? f->size * f->count : 0;

	if (scalar && (*conversion == 'x' || *conversion == 'X')) {
		f->type = type_hex(f->size);
		f->is_signed = false;
	} else if (scalar && f->size == 8 &&
		   (skip_prefix(conversion, "pS") || skip_prefix(conversion, "ps"))) {
		f->type = conversion[1] == 'S' ? type_find("symbol") : &type_function;
	} else if (bytes == 4 && skip_prefix(conversion, "pI4")) {
		f->count = 0;
		place_set_integer(p, type_find("ip4"), 4);
	} else if (bytes == 16 && skip_prefix(conversion, "pI6")) {
		place_set_integer(p, type_find("ip6"), 1);
	}
}

int event_field_hint(struct resolver *r, struct tep_format_field *field, struct place *p)
{
	const struct tep_print_fmt *format = &r->event->print_fmt;
	struct names *names = arena_new(r->arena, struct names);
	const char *conversion = format->format;
	int ret = names ? 0 : diag_no_memory(r->d);

	if ((r->event->flags & TEP_EVENT_FL_FAILED) || !conversion)
		return ret;
	for (struct tep_print_arg *arg = format->args; !ret && arg; arg = arg->next) {
		conversion = conversion_next(conversion);
		if (is_field(arg, field->name))
			conversion_apply(conversion, p);
		ret = names_find(r, arg, field->name, names);
	}
	if (!ret && names->count && p->value.field.shape == SHAPE_INTEGER)
		p->value.field.names = names;
	return ret;
}
