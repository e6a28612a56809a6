// SPDX-License-Identifier: GPL-2.0-only
/* Turns a type in a user's BTF into fields: one for each member, however deep it lies. */
#include <stdint.h>

#include "record/layout.h"

struct flattening {
	struct layout *flat;
	size_t size, most_fields;
	struct arena *arena;
	struct diag *d;
};

static int member_flatten(struct flattening *f, const char *name, struct member m, int depth);

bool is_plain_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((u8)*c) && *c != '_' && *c != '.')
			return false;
	return *name && !isdigit((u8)*name);
}

/* Flattens the members of a struct or a union, or the elements of an array. */
static int inner_flatten(struct flattening *f, const char *outer, struct member whole, int depth)
{
	const struct btf_type *t = ctype_bare(whole.type);
	struct ctype element = ctype_element(whole.type);
	u32 count = element.btf ? btf_array(t)->nelems : btf_vlen(t);
	int ret = 0;

	for (u32 i = 0; !ret && i < count; i++) {
		struct member m = { element, .bit_offset = i * ctype_size(element) * 8 };
		const char *own = element.btf ? "" : ctype_member_at(whole.type, (int)i, &m), *name;

		if (*own && (!is_plain_name(own) || strchr(own, '.')))
			return diag_fail(f->d, EINVAL, 0, "\"%s\" cannot name a field", own);
		if (element.btf)
			name = arena_printf(f->arena, "%s.%u", outer, i);
		else
			name = arena_printf(f->arena, "%s%s%s", outer, *outer && *own ? "." : "",
					    own);
		m.bit_offset += whole.bit_offset;
		if (*own || element.btf || btf_is_composite(ctype_bare(m.type)))
			ret = name ? member_flatten(f, name, m, depth + 1) : diag_no_memory(f->d);
	}
	return ret;
}

static int member_flatten(struct flattening *f, const char *name, struct member m, int depth)
{
	struct ctype element = ctype_element(m.type), type = element.btf ? element : m.type;
	const struct btf_type *bare = ctype_bare(type);
	struct field field = { .name = *name ? name : "value" };
	size_t size = ctype_size(m.type);
	int integer;

	if (depth > LIMIT_NESTING)
		return diag_fail(f->d, E2BIG, 0, "a struct is nested deeper than the limit of %d",
				 LIMIT_NESTING);
	if (!size)
		return 0;
	if (btf_is_composite(ctype_bare(m.type)))
		return inner_flatten(f, name, m, depth);
	integer = field_from_ctype(&field, type, f->arena);
	if (integer < 0)
		return diag_no_memory(f->d);
	/* A field's count has 16 bits, so a larger array needs a field for each element. */
	if (element.btf && (!integer || size > UINT16_MAX))
		return inner_flatten(f, field.name, m, depth);

	/* Floats and 128-bit integers are shown as their bytes. */
	if (!integer)
		field = (struct field){ field.name, type_hex(1), .size = 1 };
	field.count = integer && !element.btf ? 0 : size / field.size;
	if (ctype_is_char(element) && streq(ctype_name(element), "char"))
		field = (struct field){ field.name, &type_chars, .shape = SHAPE_CHARS,
					.count = size };
	field.is_bool = btf_is_int(bare) && (btf_int_encoding(bare) & BTF_INT_BOOL);
	field.offset = (int)(m.bit_offset / 8);
	if (m.bit_width) {
		field.bit_offset = m.bit_offset % 8;
		field.bit_width = m.bit_width;
		field.size = ALIGN(field.bit_offset + m.bit_width, 8) / 8;
	}

	if (f->flat->field_count == f->most_fields)
		return diag_fail(f->d, E2BIG, 0, "a struct has more fields than the limit of %zu",
				 f->most_fields);
	if (field.size > sizeof(u64) || field.offset + field_fixed_size(&field) > f->size)
		return diag_fail(f->d, EINVAL, 0, "the member \"%s\" cannot be decoded",
				 field.name);
	if (!arena_push(f->arena, f->flat->fields, f->flat->field_count))
		return diag_no_memory(f->d);
	f->flat->fields[f->flat->field_count - 1] = field;
	return 0;
}

int layout_of_type(struct layout *l, struct ctype type, const char *name, struct arena *arena,
		   struct diag *d)
{
	struct flattening f = { l, ctype_size(type), *name ? SIZE_MAX : LIMIT_FIELDS, arena, d };

	l->fields = NULL;
	l->field_count = 0;
	l->size = *name ? 0 : f.size;
	/* In a larger type, a member's offset in bits would overflow. */
	if (f.size > UINT32_MAX / 8)
		return diag_fail(d, E2BIG, 0, "%s is too large to be decoded", name);
	return member_flatten(&f, name, (struct member){ .type = type }, 0);
}
