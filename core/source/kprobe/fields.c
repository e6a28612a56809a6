// SPDX-License-Identifier: GPL-2.0-only
/* Prints a plan's fields in the kernel's own syntax, for those who use perf on its event. */
#include "source/kprobe/events.h"

#define KERNEL_FETCH_MAX 63
#define KERNEL_LOADS_MAX 10
#define KERNEL_FIELDS_TEXT_MAX 3072

/* Each function here returns false if the kernel cannot express the value. */
struct translation {
	const struct plan *plan;
	bool plain;
	int loads;
	struct text *out;
};

static bool source_print(struct translation *t, const struct node *n);

static bool memory_print(struct translation *t, const struct node *address, bool user)
{
	s64 offset;

	address = node_base(address, &offset);
	text_printf(t->out, "%c%s%llu(", offset < 0 ? '-' : '+', user ? "u" : "",
		    offset < 0 ? -(u64)offset : (u64)offset);
	/* Within a fetch, the kernel reads only whole words. */
	if (address->kind == NODE_LOAD && address->size != 8)
		return false;
	if (++t->loads > KERNEL_LOADS_MAX || !source_print(t, address))
		return false;
	text_putc(t->out, ')');
	return true;
}

static bool source_print(struct translation *t, const struct node *n)
{
	switch (n->kind) {
	case NODE_LOAD:
		return memory_print(t, n->left, n->space == SPACE_USER);
	case NODE_CONTEXT_WORD:
		text_printf(t->out, "%%%s", arch_register_name(n->number));
		return true;
	case NODE_CONSTANT:
		text_printf(t->out, "\\0x%llx", n->number);
		return true;
	case NODE_SAVED:
		text_printf(t->out, "$arg%u", t->plan->saved[n->number].slot + 1);
		return !t->plain && t->plan->saved[n->number].slot < ARCH_EVENT_ARGS;
	default:
		return false;
	}
}

static void integer_type_print(struct translation *t, const struct field *f)
{
	unsigned int known = TYPE_IN_KERNEL | (t->plain ? 0 : TYPE_IN_NEWER_KERNEL);

	if (f->type->flags & known)
		text_printf(t->out, ":%s", f->type->name);
	else if (f->is_signed || (f->type->flags & TYPE_DECIMAL))
		text_printf(t->out, ":%s", type_decimal(f->size, f->is_signed)->name);
	else
		text_printf(t->out, ":%s", type_hex(f->size)->name);
}

static bool number_print(struct translation *t, const struct value *v)
{
	const struct node *n = node_uncast(v->node, v->field.size);

	if (n->kind != NODE_BITS) {
		if ((n->kind == NODE_LOAD && n->size < v->field.size) || !source_print(t, n))
			return false;
		integer_type_print(t, &v->field);
		return true;
	}
	if (n->is_signed || !source_print(t, n->left))
		return false;
	text_printf(t->out, ":b%u@%u/%u", n->bit_width, n->bit_offset, (n->left->size ?: 8) * 8);
	return true;
}

static bool value_print(struct translation *t, const struct value *v)
{
	const struct field *f = &v->field;
	bool is_string = f->shape == SHAPE_STRING || f->shape == SHAPE_CHARS;
	bool user = v->space == SPACE_USER;

	if (field_is_number(f))
		return number_print(t, v);
	if (v->node->kind == NODE_COMM) {
		text_puts(t->out, "$comm:string");
		return true;
	}
	if (!is_string && (f->shape != SHAPE_INTEGER || f->bit_width))
		return false;
	if (!memory_print(t, v->node, user && !f->count))
		return false;
	if (is_string)
		text_puts(t->out, user || v->user_strings ? ":ustring" : ":string");
	else
		integer_type_print(t, f);
	if (f->count && f->shape != SHAPE_CHARS)
		text_printf(t->out, "[%u]", f->count);
	return true;
}

void kprobe_fields_print(const struct plan *plan, enum kprobe_fields fields, struct text *out)
{
	struct text fetch __cleanup(text_free) = {};

	for (size_t i = 0; fields != FIELDS_NONE && i < plan->field_count; i++) {
		struct translation t = { plan, fields == FIELDS_PLAIN, .out = &fetch };
		const struct value *v = &plan->fields[i];

		fetch.length = 0;
		if (value_print(&t, v) && fetch.length <= KERNEL_FETCH_MAX &&
		    out->length < KERNEL_FIELDS_TEXT_MAX)
			text_printf(out, " %s=%s", v->field.name, text_string(&fetch));
	}
}
