// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bpf.h>

#include "source/tracepoint/fields.h"
#include "source/words.h"

/* The kernel puts a pointer of its own over the common fields. */
#define FIRST_READABLE 8
#define DECLARATION_MAX 128

/* A format does not tell a string from a buffer, so the argument's name has to decide. */
static bool is_syscall_string(const struct tep_format_field *field)
{
	if (streq(field->type, "const char *"))
		return !word_is_in(field->name, "buf u_msg_ptr optval");
	return streq(field->type, "char *") && word_is_in(field->name, "dev_name dir_name type");
}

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

	if (is_syscall_string(field)) {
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

/* A __data_loc counts from the context's start, and a __rel_loc from its own end. */
static struct operand located_operand(struct checker *c, const struct tep_format_field *field)
{
	bool is_relative = field->flags & TEP_FIELD_IS_RELATIVE;
	size_t at = field->offset;
	struct operand o = operand_in_context(c, is_relative ? at + sizeof(struct locator) : 0);
	const struct node *offset = node_context_word(c->arena, at, 2);

	o.node = node_arithmetic(c->arena, BPF_ADD, false, o.node, offset);
	o.length = node_context_word(c->arena, at + offsetof(struct locator, length), 2);
	return o;
}

static struct operand array_operand(struct checker *c, const struct tep_format_field *field)
{
	/* libtraceevent takes u8 arrays for strings too. */
	bool is_text = (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		       !strstr(field->type, "unsigned");
	bool is_located = field->flags & TEP_FIELD_IS_DYNAMIC;
	const struct type *element = element_type(field, field->elementsize) ?: type_find("u8");
	struct operand o = is_located ? located_operand(c, field) :
					operand_in_context(c, field->offset);

	o.field = field_of_type(is_text ? type_find("string") : element, 0);
	if (is_text)
		o.max_length = is_located ? 0 : field->size;
	else if (is_located)
		o.field.shape = SHAPE_LIST;
	else
		o.field.count = field->size / element->size;
	return o;
}

static struct operand number_operand(struct checker *c, const struct tep_format_field *field,
				     const struct type *type)
{
	const struct node *n = node_context_word(c->arena, field->offset, field->size);
	struct operand o;

	/* A program can load from its context only what is aligned. */
	if (field->offset % field->size)
		n = node_load(c->arena, operand_in_context(c, field->offset).node, field->size,
			      SPACE_OWN);
	o = operand_of_number(node_cast(c->arena, n, field->size, type->flags & TYPE_SIGNED), type);
	o.is_variable = true;
	if (field->flags & TEP_FIELD_IS_POINTER)
		o.ctype = pointer_type_find(c, field->type);
	return o;
}

int event_field_check(struct checker *c, const struct tep_format_field *field, int column,
		      struct operand *out)
{
	const struct type *type = element_type(field, field->size);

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
	*out = number_operand(c, field, type);
	if (!event_is_syscall(field->event))
		return event_field_hint(c, field, out);
	return field->size == 8 ? syscall_argument_type(c, field, out) : 0;
}
