// SPDX-License-Identifier: GPL-2.0-only
/* What a tracepoint's print format tells about a field: names, hex, symbols. */
#include "base/digits.h"
#include "base/number.h"
#include "source/tracepoint/fields.h"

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
	if (is_op(arg, "|"))
		*value = left | right;
	else if (is_op(arg, "+"))
		*value = left + right;
	else if (is_op(arg, "<<"))
		*value = left << (right & 63);
	else
		return false;
	return true;
}

static int names_take(struct checker *c, const struct tep_print_flag_sym *list, struct names *names)
{
	for (; list; list = list->next) {
		struct named *item;
		u64 value;

		/* Skip an enumerator that BTF lacks, or for which it has several values. */
		if (!list->str || !constant_parse(list->value, &value))
			continue;
		item = arena_push(c->arena, names->items, names->count);
		if (!item || !(item->name = arena_strdup(c->arena, list->str)))
			return diag_no_memory(c->d);
		item->value = value;
	}
	return 0;
}

static int names_find(struct checker *c, struct tep_print_arg *arg, const char *field,
		      struct names *names);

/* Finds the names in "FIELD ? flags : NONE" and in "FIELD & BIT ? SUFFIX : nothing". */
static int choice_names_find(struct checker *c, struct tep_print_arg *arg, const char *field,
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
		names->suffix.name = arena_strdup(c->arena, yes);
		return names->suffix.name ? 0 : diag_no_memory(c->d);
	}
	ret = names_find(c, choice->op.left, field, names);
	if (ret)
		return ret;
	if (names->count > before && no && *no)
		names->none = arena_strdup(c->arena, no);
	return names_find(c, choice->op.right, field, names);
}

static int names_find(struct checker *c, struct tep_print_arg *arg, const char *field,
		      struct names *names)
{
	arg = bare(arg);
	if (is_op(arg, "?"))
		return choice_names_find(c, arg, field, names);
	if (!arg || names->count)
		return 0;
	if (arg->type == TEP_PRINT_SYMBOL && is_field(arg->symbol.field, field))
		return names_take(c, arg->symbol.symbols, names);
	if (arg->type != TEP_PRINT_FLAGS ||
	    !(is_field(arg->flags.field, field) || is_masked_field(arg->flags.field, field)))
		return 0;
	names->flags = true;
	return names_take(c, arg->flags.flags, names);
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

/* Returns whether the conversion shows a sign. A shorter integer is widened without one. */
static bool is_signed_conversion(const char *conversion, size_t size)
{
	if (*conversion != 'd' && *conversion != 'i')
		return false;
	return size == (strchr("lLzZt", conversion[-1]) ? sizeof(long) : sizeof(int));
}

static void conversion_apply(const char *conversion, struct field *f)
{
	size_t bytes = f->shape == SHAPE_INTEGER ? f->size * f->count : 0;
	bool is_word = field_is_number(f) && f->size == 8;
	const struct type *type = NULL;

	if (field_is_number(f) && (*conversion == 'x' || *conversion == 'X'))
		type = type_hex(f->size);
	else if (field_is_number(f) && is_signed_conversion(conversion, f->size))
		type = type_decimal(f->size, true);
	else if (is_word && skip_prefix(conversion, "pS"))
		type = type_find("symbol");
	else if (is_word && skip_prefix(conversion, "ps"))
		type = &type_function;
	else if (bytes == 4 && skip_prefix(conversion, "pI4"))
		type = type_find("ip4");
	else if (bytes == 16 && skip_prefix(conversion, "pI6"))
		type = type_find("ip6");
	if (!type)
		return;
	*f = field_of_type(type, 0);
	f->count = type->count;
}

int event_field_hint(struct checker *c, const struct tep_format_field *field, struct operand *o)
{
	const struct tep_print_fmt *format = &field->event->print_fmt;
	struct names *names = arena_new(c->arena, struct names);
	bool is_pointer = field->flags & TEP_FIELD_IS_POINTER;
	const char *conversion = format->format;
	bool is_shown_raw = false;

	if (!names)
		return diag_no_memory(c->d);
	if ((field->event->flags & TEP_EVENT_FL_FAILED) || !conversion)
		return 0;
	for (struct tep_print_arg *arg = format->args; arg; arg = arg->next) {
		conversion = conversion_next(conversion);
		is_shown_raw |= is_field(arg, field->name);
		if (is_field(arg, field->name) && *conversion == 's' && is_pointer && !o->in_memory)
			operand_follow_as_string(c, o, false);
		else if (is_field(arg, field->name))
			conversion_apply(conversion, &o->field);
		if (names_find(c, arg, field->name, names))
			return -ENOMEM;
	}
	if (names->count && o->field.shape == SHAPE_INTEGER)
		o->field.names = names;
	/* An event that prints such a field as it is may have swapped its bytes already. */
	else if (!is_shown_raw && field_is_number(&o->field) && type_declared(field->type))
		o->field.type = type_declared(field->type);
	return 0;
}
