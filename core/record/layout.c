// SPDX-License-Identifier: GPL-2.0-only
#include "process/usyms.h"
#include "record/aggregate.h"
#include "record/layout.h"

int field_from_ctype(struct field *f, struct ctype type, struct arena *arena)
{
	const struct btf_type *t = ctype_bare(type);
	const struct type *integer = NULL;
	struct names names = { .count = btf_vlen(t) };

	if (btf_is_ptr(t))
		integer = type_hex(ctype_size(type));
	else if (btf_is_int(t) || btf_is_any_enum(t))
		integer = type_decimal(t->size, ctype_is_signed(type));
	if (!integer)
		return 0;
	f->type = integer;
	f->shape = SHAPE_INTEGER;
	f->size = integer->size;
	f->is_signed = integer->flags & TYPE_SIGNED;
	f->names = NULL;
	if (!btf_is_any_enum(t))
		return 1;

	names.items = arena_alloc(arena, names.count * sizeof(*names.items));
	for (size_t i = 0; names.items && i < names.count; i++)
		names.items[i].name = ctype_enumerator_at(type, (int)i, &names.items[i].value);
	f->names = names.items ? names_copy(&names, arena) : NULL;
	return f->names ? 1 : -ENOMEM;
}

size_t field_string_count(const struct field *f)
{
	return f->shape == SHAPE_STRING && f->count ? f->count : 1;
}

size_t field_fixed_size(const struct field *f)
{
	if (f->shape == SHAPE_INTEGER || f->shape == SHAPE_COPY)
		return f->size * max(f->count, 1);
	if (f->shape == SHAPE_CHARS)
		return f->count;
	return sizeof(struct locator) * field_string_count(f);
}

u64 field_integer(const struct field *f, const void *at)
{
	u32 width = f->bit_width ?: f->size * 8;
	unsigned __int128 bits = 0; /* a packed bitfield may touch nine bytes */
	u64 value;

	memcpy(&bits, at, ALIGN(f->bit_offset + width, 8) / 8);
	value = (u64)(bits >> f->bit_offset) << (64 - width);
	return f->is_signed ? (u64)((s64)value >> (64 - width)) : value >> (64 - width);
}

/* Appends a word to the fixed part, and returns its offset. */
static size_t word_add(size_t *size)
{
	*size += sizeof(u64);
	return *size - sizeof(u64);
}

int layout_arrange(struct layout *l)
{
	size_t size = 0;

	for (struct field *f = l->fields; f != fields_end(l); f++) {
		size_t unit = shape_is_located(f->shape) ? sizeof(struct locator) : sizeof(u64);

		size = ALIGN(size, f->shape == SHAPE_INTEGER ? f->size : unit);
		f->offset = size;
		size += field_fixed_size(f);
	}
	for (struct field *f = l->fields; f != fields_end(l); f++) {
		if (!f->can_fail)
			continue;
		f->status = size;
		size += field_string_count(f);
	}
	size = ALIGN(size, sizeof(u64));
	l->may_wait = false;
	for (struct field *f = l->fields; f != fields_end(l); f++) {
		if (f->type->flags & TYPE_USER_SYMBOL)
			f->process = word_add(&size);
		if (f->type->flags & TYPE_DESCRIPTOR)
			f->path = word_add(&size);
		l->has_lines |= f->frame_style == FRAME_LINE;
		l->may_wait |= l->has_lines || (f->type->flags & TYPE_CGROUP_NAME);
	}
	l->has_user_addresses = layout_has_user_addresses(l);
	l->may_wait |= l->has_user_addresses;
	if (l->has_caller)
		l->caller = word_add(&size);
	if (l->has_latency)
		l->start = word_add(&size);
	if (l->span)
		l->since = word_add(&size);
	if (l->has_time)
		l->time = word_add(&size);
	/* The last word says where the extra data starts. */
	if (l->takes_extra)
		word_add(&size);
	l->size = size;
	return size > TRACEFS_RECORD_MAX - sizeof(struct tracefs_record) ? -E2BIG : 0;
}

bool layout_same_sites(const struct layout *a, const struct layout *b)
{
	if (!streq(a->site, b->site) || !streq(a->site_qualifier ?: "", b->site_qualifier ?: "") ||
	    a->site_address != b->site_address || a->site_name_count != b->site_name_count)
		return false;
	for (size_t i = 0; i < a->site_name_count; i++)
		if (!streq(a->site_names[i], b->site_names[i]))
			return false;
	return true;
}

struct layout *layout_copy(const struct layout *l, struct arena *arena)
{
	struct layout c = *l;

	c.fields = arena_copy(arena, l->fields, l->field_count * sizeof(*l->fields));
	if (l->site_names)
		c.site_names =
			arena_copy(arena, l->site_names, l->site_name_count * sizeof(char *));
	if (!c.fields || !arena_keep(arena, &c.probe) || !arena_keep(arena, &c.site) ||
	    !arena_keep(arena, &c.site_qualifier) || !arena_keep(arena, &c.span))
		return NULL;
	for (size_t i = 0; i < l->site_name_count; i++)
		if (!c.site_names || !arena_keep(arena, &c.site_names[i]))
			return NULL;
	for (struct field *f = c.fields; f < c.fields + l->field_count; f++) {
		if (!arena_keep(arena, &f->name))
			return NULL;
		if (f->names && !(f->names = names_copy(f->names, arena)))
			return NULL;
		if (f->parts && !(f->parts = layout_copy(f->parts, arena)))
			return NULL;
	}
	return arena_copy(arena, &c, sizeof(c));
}

static bool fields_decode_alike(const struct field *x, const struct field *y)
{
	/* A struct's parts print their own names, and lie where their C type has them. */
	if ((x->is_part || x->bracket) &&
	    (x->bracket != y->bracket || !streq(x->name ?: "", y->name ?: "") ||
	     x->offset != y->offset || x->bit_offset != y->bit_offset ||
	     x->bit_width != y->bit_width))
		return false;
	return x->type == y->type && x->shape == y->shape && x->size == y->size &&
	       x->count == y->count && x->status == y->status && x->demangles == y->demangles &&
	       x->frame_style == y->frame_style && names_same(x->names, y->names) &&
	       parts_same(x->parts, y->parts);
}

bool parts_same(const struct layout *a, const struct layout *b)
{
	return a && b ? a->is_cut == b->is_cut && layout_same(a, b) : a == b;
}

bool layout_same(const struct layout *a, const struct layout *b)
{
	for (size_t i = 0; i < a->field_count && i < b->field_count; i++)
		if (!fields_decode_alike(&a->fields[i], &b->fields[i]))
			return false;
	return a->field_count == b->field_count;
}

size_t layout_kept_size(const struct layout *l)
{
	size_t size = l->size;

	for (const struct field *f = l->fields; f != fields_end(l); f++) {
		if (shape_is_stack(f->shape))
			size += (size_t)STACK_BYTES_MAX;
		else if (shape_is_located(f->shape) || f->path)
			size += (LIMIT_KEY_STRING + 1UL) * field_string_count(f);
	}
	return size;
}

struct key_shape key_shape_of(const struct layout *keys, enum aggregate aggregate,
			      bool has_intervals)
{
	struct key_shape shape = {};

	for (size_t i = 0; i < keys->field_count; i++)
		shape.stack_count += shape_is_stack(keys->fields[i].shape);
	shape.pieces = (int)layout_kept_size(keys) - shape.stack_count * STACK_BYTES_MAX;
	shape.phase = shape.pieces + shape.stack_count * (int)sizeof(struct stack_piece);
	shape.bucket = shape.phase + (has_intervals ? 8 : 0);
	shape.size = shape.bucket + (aggregate_has_buckets(aggregate) ? 8 : 0);
	return shape;
}

const struct field *layout_field(const struct layout *l, const char *name)
{
	for (size_t i = 0; i < l->field_count; i++)
		if (streq(l->fields[i].name, name))
			return &l->fields[i];
	return NULL;
}

bool layout_has_alike(const struct layout *l, const struct field *f)
{
	const struct field *own = layout_field(l, f->name);

	return own && fields_decode_alike(own, f) && own->offset == f->offset &&
	       own->process == f->process && own->path == f->path;
}

bool layout_has_user_addresses(const struct layout *l)
{
	for (size_t i = 0; i < l->field_count; i++)
		if (l->fields[i].process || l->fields[i].shape == SHAPE_USTACK)
			return true;
	return false;
}

void layout_narrow(struct layout *l, const struct layout *other)
{
	size_t kept = 0;

	for (size_t i = 0; i < l->field_count; i++)
		if (layout_has_alike(other, &l->fields[i]))
			l->fields[kept++] = l->fields[i];
	l->field_count = kept;
}

bool layout_has_kernel_addresses(const struct layout *l)
{
	for (const struct field *f = l->fields; f != fields_end(l); f++)
		if (f->shape == SHAPE_KSTACK || (f->type->flags & TYPE_KERNEL_SYMBOL))
			return true;
	return l->has_caller;
}

void layout_print(const struct layout *l, struct text *out)
{
	text_printf(out, "name: %s\nID: %u\nformat:\n", l->probe, l->id);
	if (l->is_raw)
		text_printf(out, "\tfield:u64 raw_data[%zu];\toffset:0;\tsize:%d;\tsigned:0;\n",
			    TRACEFS_RAW_MAX / sizeof(u64), TRACEFS_RAW_MAX);
	for (const struct field *f = l->fields; f != fields_end(l); f++) {
		bool located = shape_is_located(f->shape);

		text_puts(out, located ? "\tfield:__data_loc " : "\tfield:");
		if (f->shape == SHAPE_INTEGER || f->shape == SHAPE_LIST || f->shape == SHAPE_COPY)
			text_printf(out, "%c%d", f->is_signed ? 's' : 'u', f->size * 8);
		else
			text_puts(out, shape_is_stack(f->shape) ? "u64" : "char");
		text_printf(out, "%s %s", located ? "[]" : "", f->name);
		if (f->count)
			text_printf(out, "[%u]", f->count);
		text_printf(out, ";\toffset:%u;\tsize:%zu;\tsigned:%d;\n", f->offset,
			    field_fixed_size(f), f->is_signed);
	}
	text_puts(out, "\nprint fmt: \"");
	for (const struct field *f = l->fields; f != fields_end(l); f++) {
		const char *if_unsigned = f->type->flags & TYPE_HEX ? "%#Lx" : "%Lu";
		const char *if_number = f->is_signed ? "%Ld" : if_unsigned;

		text_printf(out, "%s%s=%s", f == l->fields ? "" : " ", f->name,
			    field_is_number(f) ? if_number : "%s");
	}
	text_putc(out, '"');
	for (const struct field *f = l->fields; f != fields_end(l); f++)
		text_printf(out, shape_is_located(f->shape) ? ", __get_str(%s)" : ", REC->%s",
			    f->name);
	text_putc(out, '\n');
}
