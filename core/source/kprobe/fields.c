// SPDX-License-Identifier: GPL-2.0-only
/* Prints a plan's fields in the kernel's own syntax, for those who use perf on its event. */
#include "source/kprobe/events.h"

#define KERNEL_FETCH_MAX 63
#define KERNEL_LOADS_MAX 10
#define KERNEL_FIELDS_TEXT_MAX 3072

struct translation {
	const struct plan *plan;
	bool plain;
	int loads;
	struct text *out;
	bool failed; /* the kernel cannot express the value */
};

static void source_print(struct translation *t, const struct node *n);

static void memory_print(struct translation *t, const struct node *address, bool user)
{
	s64 offset;

	address = node_base(address, &offset);
	text_printf(t->out, "%c%s%llu(", offset < 0 ? '-' : '+', user ? "u" : "",
		    offset < 0 ? -(u64)offset : (u64)offset);
	/* Within a fetch, the kernel reads only whole words. */
	t->failed |= address->kind == NODE_LOAD && address->size != 8;
	t->loads++;
	source_print(t, address);
	text_putc(t->out, ')');
}

static void source_print(struct translation *t, const struct node *n)
{
	if (n->kind == NODE_LOAD)
		memory_print(t, n->left, n->space == SPACE_USER);
	else if (n->kind == NODE_CONTEXT_WORD)
		text_printf(t->out, "%%%s", arch_register_name(n->number));
	else if (n->kind == NODE_CONSTANT)
		text_printf(t->out, "\\0x%llx", n->number);
	else if (n->kind == NODE_SAVED && !t->plain &&
		 t->plan->saved[n->number].slot < ARCH_EVENT_ARGS)
		text_printf(t->out, "$arg%u", t->plan->saved[n->number].slot + 1);
	else
		t->failed = true;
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

static void number_print(struct translation *t, const struct value *v)
{
	const struct node *n = node_uncast(v->node, v->field.size);

	if (n->kind == NODE_BITS) {
		t->failed |= n->is_signed;
		source_print(t, n->left);
		text_printf(t->out, ":b%u@%u/%u", n->bit_width, n->bit_offset,
			    (n->left->size ?: 8) * 8);
	} else {
		t->failed |= n->kind == NODE_LOAD && n->size < v->field.size;
		source_print(t, n);
		integer_type_print(t, &v->field);
	}
}

/* Prints a string or an array, which the value's node gives the address of. */
static void contents_print(struct translation *t, const struct value *v)
{
	const struct field *f = &v->field;
	bool user = v->space == SPACE_USER;

	memory_print(t, v->node, user && !f->count);
	if (f->shape == SHAPE_INTEGER)
		integer_type_print(t, f);
	else
		text_puts(t->out, user || v->user_strings ? ":ustring" : ":string");
	if (f->count && f->shape != SHAPE_CHARS)
		text_printf(t->out, "[%u]", f->count);
}

void kprobe_fields_print(const struct plan *plan, enum kprobe_fields fields, struct text *out)
{
	for (size_t i = 0; fields != FIELDS_NONE && i < plan->field_count; i++) {
		struct text fetch __cleanup(text_free) = {};
		struct translation t = { plan, fields == FIELDS_PLAIN, .out = &fetch };
		const struct value *v = &plan->fields[i];
		const struct field *f = &v->field;

		if (field_is_number(f))
			number_print(&t, v);
		else if (v->node->kind == NODE_COMM)
			text_puts(&fetch, "$comm:string");
		else if (f->shape == SHAPE_STRING || f->shape == SHAPE_CHARS ||
			 (f->shape == SHAPE_INTEGER && !f->bit_width))
			contents_print(&t, v);
		if (fetch.length && !t.failed && t.loads <= KERNEL_LOADS_MAX &&
		    fetch.length <= KERNEL_FETCH_MAX && out->length < KERNEL_FIELDS_TEXT_MAX)
			text_printf(out, " %s=%s", f->name, text_string(&fetch));
	}
}
