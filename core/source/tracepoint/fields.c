// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bpf.h>

#include "base/digits.h"
#include "base/number.h"
#include "source/tracepoint/fields.h"
#include "source/words.h"

/* The kernel puts a pointer of its own over the common fields. */
#define FIRST_READABLE 8
#define DECLARATION_MAX 128

/* Finds the type of a declaration such as "const struct sock *". It is unknown if BTF lacks it. */
static struct ctype pointer_type_find(struct checker *c, const char *declaration)
{
	const char *name = skip_prefix(declaration, "const ") ?: declaration;
	size_t length = strcspn(name, "*");
	char base[DECLARATION_MAX] = "";
	const char *tag;
	struct ctype type;

	while (length && name[length - 1] == ' ')
		length--;
	memcpy(base, name, min(length, sizeof(base) - 1));
	tag = skip_prefix(base, "struct ") ?: skip_prefix(base, "union ");
	if (tag)
		type = kernel_composite(c->kernel, c->site->module, tag);
	else if (streq(base, "void"))
		type = (struct ctype){ .btf = kernel_btf(c->kernel, NULL) };
	else
		type = declared_type_find(c->kernel, base);
	type.is_const = name != declaration;
	for (const char *star = name; (star = strchr(star, '*')); star++)
		type = ctype_pointer_to(type);
	return type;
}

/* A system call's argument is stored as an unsigned long, so its declaration gives the type. */
static int syscall_argument_type(struct checker *c, const struct tep_format_field *field,
				 struct operand *o)
{
	const char *name = skip_prefix(field->type, "const ") ?: field->type;

	/* A format does not tell a string from a buffer, so the argument's name has to decide. */
	if ((streq(field->type, "const char *") &&
	     !word_is_in(field->name, "buf u_msg_ptr optval")) ||
	    (streq(field->type, "char *") && word_is_in(field->name, "dev_name dir_name type"))) {
		operand_follow_as_string(c, o, true);
		return 0;
	}
	/* mmap declares its descriptor as an unsigned long, and libc passes an int. */
	o->may_be_int = streq(name, "unsigned long");
	if (streq(name, "long"))
		o->field = field_of_type(type_decimal(8, true), 0);
	if (field_from_ctype(&o->field, kernel_scalar(c->kernel, name), c->arena) < 0)
		return diag_no_memory(c->d);
	return 0;
}

/* Returns the integer type of that size for the field, or NULL if there is none. */
static const struct type *element_type(const struct tep_format_field *field, size_t size)
{
	if (field->flags & TEP_FIELD_IS_POINTER)
		return type_hex(size);
	return type_decimal(size, field->flags & TEP_FIELD_IS_SIGNED);
}

static struct operand array_operand(struct checker *c, const struct tep_format_field *field)
{
	/* libtraceevent takes u8 arrays for strings too. */
	bool is_text = (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		       !strstr(field->type, "unsigned");
	bool is_located = field->flags & TEP_FIELD_IS_DYNAMIC;
	const struct type *element = element_type(field, field->elementsize) ?: type_find("u8");
	size_t at = field->offset;
	/* A __data_loc counts from the context's start, and a __rel_loc from its own end. */
	size_t base = field->flags & TEP_FIELD_IS_RELATIVE ? at + sizeof(struct locator) : 0;
	struct operand o = operand_in_context(c, is_located ? base : at);

	if (is_located) {
		o.node = node_arithmetic(c->arena, BPF_ADD, false, o.node,
					 node_context_word(c->arena, at, 2));
		o.length = node_context_word(c->arena, at + offsetof(struct locator, length), 2);
	}
	o.field = field_of_type(is_text ? type_find("string") : element, 0);
	if (is_text)
		o.max_length = is_located ? 0 : field->size;
	else if (is_located)
		o.field.shape = SHAPE_LIST;
	else
		o.field.count = field->size / element->size;
	return o;
}

/* A tracepoint's print format tells more about a field: names, hex, symbols. */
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

/* Names may also stand in "FIELD ? flags : NONE" and in "FIELD & BIT ? SUFFIX : nothing". */
static int names_find(struct checker *c, struct tep_print_arg *arg, const char *field,
		      struct names *names)
{
	struct tep_print_arg *choice;
	size_t before = names->count;
	const char *yes, *no;

	arg = bare(arg);
	if (arg && !before && arg->type == TEP_PRINT_SYMBOL && is_field(arg->symbol.field, field))
		return names_take(c, arg->symbol.symbols, names);
	if (arg && !before && arg->type == TEP_PRINT_FLAGS &&
	    (is_field(arg->flags.field, field) || is_masked_field(arg->flags.field, field))) {
		names->flags = true;
		return names_take(c, arg->flags.flags, names);
	}

	choice = is_op(arg, "?") ? bare(arg->op.right) : NULL;
	if (!is_op(choice, ":"))
		return 0;
	yes = atom_of(choice->op.left);
	no = atom_of(choice->op.right);
	if (names->flags && yes && no && !*no && is_masked_field(arg->op.left, field) &&
	    constant_of(bare(arg->op.left)->op.right, &names->suffix.value)) {
		names->suffix.name = arena_strdup(c->arena, yes);
		return names->suffix.name ? 0 : diag_no_memory(c->d);
	}
	if (names_find(c, choice->op.left, field, names))
		return -ENOMEM;
	if (names->count > before && no && *no)
		names->none = arena_strdup(c->arena, no);
	return names_find(c, choice->op.right, field, names);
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

static void conversion_apply(const char *conversion, struct field *f)
{
	size_t bytes = f->shape == SHAPE_INTEGER ? f->size * f->count : 0;
	bool is_word = field_is_number(f) && f->size == 8;
	/* An integer that is shorter than its conversion is widened without a sign. */
	bool shows_sign = (*conversion == 'd' || *conversion == 'i') &&
			  f->size == (strchr("lLzZt", conversion[-1]) ? sizeof(long) : sizeof(int));
	const struct type *type = NULL;

	if (field_is_number(f) && (*conversion == 'x' || *conversion == 'X'))
		type = type_hex(f->size);
	else if (field_is_number(f) && shows_sign)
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

/* Improves a field's type with what the print format does with it. */
static int event_field_hint(struct checker *c, const struct tep_format_field *field,
			    struct operand *o)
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

int event_field_check(struct checker *c, const struct tep_format_field *field, int column,
		      struct operand *out)
{
	const struct type *type = element_type(field, field->size);
	const struct node *n;

	if (field->offset < FIRST_READABLE || !field->size)
		return check_fail(c, column, "%s has no size, so a program cannot read it",
				  field->name);
	if (!event_gives_field(field))
		return check_fail(
			c, column,
			"the kernel fills in %s only for its own trace; name the argument itself",
			field->name);
	if (!type || (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))) {
		*out = array_operand(c, field);
		return event_field_hint(c, field, out);
	}

	/* A program can load from its context only what is aligned. */
	if (field->offset % field->size)
		n = node_load(c->arena, operand_in_context(c, field->offset).node, field->size,
			      SPACE_OWN);
	else
		n = node_context_word(c->arena, field->offset, field->size);
	*out = operand_of_number(node_cast(c->arena, n, field->size, type->flags & TYPE_SIGNED),
				 type);
	out->is_variable = true;
	if (field->flags & TEP_FIELD_IS_POINTER)
		out->ctype = pointer_type_find(c, field->type);
	if (!event_is_syscall(field->event))
		return event_field_hint(c, field, out);
	return field->size == 8 ? syscall_argument_type(c, field, out) : 0;
}
