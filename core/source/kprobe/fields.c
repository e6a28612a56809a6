// SPDX-License-Identifier: GPL-2.0-only
/* A plan's fields in the kernel's own syntax, for those who use perf on its event. */
#include "kernel/arch.h"
#include "source/kprobe/events.h"

#define KERNEL_FETCH_MAX 63
#define KERNEL_STEPS_MAX 10
#define KERNEL_FIELDS_TEXT_MAX 3072

static bool source_print(const struct plan *plan, const struct value *v, bool plain,
			 struct text *out)
{
	if (v->source == SOURCE_CONTEXT_WORD)
		text_printf(out, "%%%s", arch_register_name(v->constant));
	else if (v->source == SOURCE_RETVAL)
		text_printf(out, "%%%s", arch_register_name(ARCH_RETVAL));
	else if (v->source == SOURCE_CONSTANT)
		text_printf(out, "\\0x%llx", v->constant);
	else if (v->source == SOURCE_COMM)
		text_puts(out, "$comm");
	else if (v->source != SOURCE_ARGUMENT || (plan->def->is_return && plain))
		return false;
	else if (plan->def->is_return)
		text_printf(out, "$arg%llu", v->constant + 1);
	else if (v->constant < ARCH_REGISTER_ARGS)
		text_printf(out, "%%%s", arch_register_name(arch_argument_offset(v->constant)));
	else
		text_printf(out, "$stack%u", arch_argument_stack_offset(v->constant) / 8);
	return true;
}

static bool type_print(const struct value *v, bool plain, struct text *out)
{
	const struct field *f = &v->field;
	const char *name = f->type->name;

	if (f->shape == SHAPE_STRING || f->shape == SHAPE_CHARS)
		text_puts(out, v->step_count && v->steps[v->step_count - 1].space == SPACE_USER ?
				       ":ustring" :
				       ":string");
	else if (f->shape != SHAPE_INTEGER || v->big_endian || f->bit_width ||
		 (v->bit_width && v->bits_signed))
		return false;
	else if (v->bit_width)
		text_printf(out, ":b%u@%u/%u", v->bit_width, v->bit_offset, v->load_size * 8);
	else if (streq(name, "symbol") || (streq(name, "char") && !plain))
		text_printf(out, ":%s", name);
	else
		text_printf(out, ":%c%u",
			    f->is_signed   ? 's' :
			    name[0] == 'u' ? 'u' :
					     'x',
			    f->size * 8);
	if (f->count && f->shape != SHAPE_CHARS)
		text_printf(out, "[%u]", f->count);
	return true;
}

static bool fetch_print(const struct plan *plan, const struct value *v, bool plain,
			struct text *out)
{
	for (size_t i = v->step_count; i--;) {
		s64 offset = v->steps[i].offset;

		text_printf(out, "%c%s%llu(", offset < 0 ? '-' : '+',
			    v->steps[i].space == SPACE_USER && !v->field.count ? "u" : "",
			    offset < 0 ? -(u64)offset : (u64)offset);
	}
	if (!source_print(plan, v, plain, out))
		return false;
	for (size_t i = 0; i < v->step_count; i++)
		text_putc(out, ')');
	return type_print(v, plain, out) && out->length <= KERNEL_FETCH_MAX &&
	       v->step_count <= KERNEL_STEPS_MAX;
}

void kprobe_fields_print(const struct plan *plan, enum kprobe_fields fields, struct text *out)
{
	struct text fetch = {};

	for (size_t i = 0; fields != FIELDS_NONE && i < plan->field_count; i++) {
		const struct value *v = &plan->fields[i];

		fetch.length = 0;
		if (fetch_print(plan, v, fields == FIELDS_PLAIN, &fetch) &&
		    out->length < KERNEL_FIELDS_TEXT_MAX)
			text_printf(out, " %s=%s", v->field.name, text_string(&fetch));
	}
	text_free(&fetch);
}
