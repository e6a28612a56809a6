// SPDX-License-Identifier: GPL-2.0-only
#include "record/layout.h"

size_t field_fixed_size(const struct field *f)
{
	size_t count = f->count ?: 1;

	if (f->shape == SHAPE_INTEGER)
		return f->size * count;
	if (f->shape == SHAPE_CHARS)
		return f->count;
	return sizeof(struct locator) * (f->shape == SHAPE_STRING ? count : 1);
}

static size_t field_alignment(const struct field *f)
{
	return f->shape == SHAPE_INTEGER ? f->size :
	       f->shape == SHAPE_CHARS	 ? sizeof(u64) :
					   sizeof(struct locator);
}

int layout_arrange(struct layout *l, const bool *can_fail)
{
	size_t size = 0;

	for (size_t i = 0; i < l->field_count; i++) {
		struct field *f = &l->fields[i];

		size = ALIGN(size, field_alignment(f));
		f->offset = size;
		size += field_fixed_size(f);
	}
	for (size_t i = 0; i < l->field_count; i++) {
		struct field *f = &l->fields[i];

		if (!can_fail[i])
			continue;
		f->status = size;
		size += f->shape == SHAPE_STRING ? f->count ?: 1 : 1;
	}
	size = ALIGN(size, sizeof(u64));
	l->caller = size;
	size += l->has_caller ? sizeof(u64) : 0;
	size += l->takes_extra ? sizeof(u64) : 0;
	l->size = size;
	return size > TRACEFS_RECORD_MAX - sizeof(struct tracefs_record) ? -E2BIG : 0;
}

bool layout_same(const struct layout *a, const struct layout *b)
{
	for (size_t i = 0; i < a->field_count && i < b->field_count; i++) {
		const struct field *x = &a->fields[i], *y = &b->fields[i];

		if (x->type != y->type || x->shape != y->shape || x->size != y->size ||
		    x->count != y->count || x->status != y->status)
			return false;
	}
	return a->field_count == b->field_count;
}

bool field_is_symbolic(const struct field *f)
{
	return f->type == &type_function || skip_prefix(f->type->name, "sym");
}

u64 field_integer(const struct field *f, const void *at)
{
	u32 width = f->bit_width ?: f->size * 8;
	u64 value = 0;

	memcpy(&value, at, f->size);
	value <<= 64 - width - f->bit_offset;
	return f->is_signed ? (u64)((s64)value >> (64 - width)) : value >> (64 - width);
}

static void field_declare(const struct field *f, struct text *out)
{
	bool integer = f->shape == SHAPE_INTEGER || f->shape == SHAPE_LIST;
	bool located = f->shape > SHAPE_CHARS;

	text_puts(out, located ? "\tfield:__data_loc " : "\tfield:");
	if (integer)
		text_printf(out, "%c%d", f->is_signed ? 's' : 'u', f->size * 8);
	else
		text_puts(out, f->shape >= SHAPE_KSTACK ? "u64" : "char");
	text_printf(out, "%s %s", located ? "[]" : "", f->name);
	if (f->count)
		text_printf(out, "[%u]", f->count);
	text_printf(out, ";\toffset:%u;\tsize:%zu;\tsigned:%d;\n", f->offset, field_fixed_size(f),
		    f->is_signed);
}

void layout_print(const struct layout *l, struct text *out)
{
	text_printf(out, "name: %s\nID: %u\nformat:\n", l->probe, l->id);
	if (l->is_raw)
		text_printf(out, "\tfield:u64 raw_data[%zu];\toffset:0;\tsize:%d;\tsigned:0;\n",
			    TRACEFS_RAW_MAX / sizeof(u64), TRACEFS_RAW_MAX);
	for (size_t i = 0; i < l->field_count; i++)
		field_declare(&l->fields[i], out);
	text_puts(out, "\nprint fmt: \"");
	for (size_t i = 0; i < l->field_count; i++) {
		const struct field *f = &l->fields[i];
		bool number = f->shape == SHAPE_INTEGER && !f->count;

		text_printf(out, "%s%s=%%%s", i ? " " : "", f->name,
			    !number		    ? "s" :
			    f->is_signed	    ? "Ld" :
			    f->type->name[0] == 'x' ? "#Lx" :
						      "Lu");
	}
	text_putc(out, '"');
	for (size_t i = 0; i < l->field_count; i++)
		text_printf(out, l->fields[i].shape > SHAPE_CHARS ? ", __get_str(%s)" : ", REC->%s",
			    l->fields[i].name);
	text_putc(out, '\n');
}
