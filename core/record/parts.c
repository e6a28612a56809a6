// SPDX-License-Identifier: GPL-2.0-only
/* Describes values by their C types. */
#include "base/escape.h"
#include "record/layout.h"

/*
 * Unions can give a few bytes any number of members, and names can have any length. So each member
 * costs about the bytes that it takes in memory and in print, and a type may cost this much.
 */
#define COST_MAX (256 << 10)

struct listing {
	struct layout *whole;
	size_t cost;
	struct arena *arena;
};

int field_from_scalar(struct field *f, struct ctype type, bool is_bitfield, struct arena *arena)
{
	size_t size = ctype_size(type);
	int ret = field_from_ctype(f, type, arena);

	if (btf_is_float(ctype_bare(type)) && (size == sizeof(float) || size == sizeof(double))) {
		*f = field_of_type(type_find(size == sizeof(float) ? "float" : "double"), 0);
		return 1;
	}
	for (int i = 0; ret > 0 && !type.stars && i < LIMIT_NESTING; i++) {
		const struct btf_type *t = btf__type_by_id(type.btf, type.id);
		const struct type *declared = type_declared(declared_name(type.btf, t));

		if (!btf_is_mod(t) && !btf_is_typedef(t))
			break;
		if (declared && declared->size == size && !is_bitfield)
			f->type = declared;
		f->is_time |= streq(declared_name(type.btf, t), "ktime_t");
		type.id = t->type;
	}
	return ret;
}

/* Returns whether a member is listed. One that is not makes the list a cut one. */
static bool is_listed(struct listing *l, bool is_decodable, size_t cost)
{
	l->cost += cost;
	l->whole->is_cut |= !is_decodable || l->cost > COST_MAX;
	return is_decodable && l->cost <= COST_MAX;
}

static void part_add(struct listing *l, const char *name, struct field f)
{
	struct text word __cleanup(text_free) = {};

	escape_word(&word, name, strlen(name ?: ""));
	f.name = name ? arena_strdup(l->arena, text_string(&word)) : NULL;
	l->arena->failed |= word.failed;
	if (arena_push(l->arena, l->whole->fields, l->whole->field_count))
		l->whole->fields[l->whole->field_count - 1] = f;
}

/* Adds a number or an array of them. Any other type, such as a 128-bit one, shows its bytes. */
static void value_add(struct listing *l, const char *name, struct member m)
{
	struct ctype element = ctype_element(m.type), type = element.btf ? element : m.type;
	size_t size = ctype_size(m.type), room = l->whole->size - m.bit_offset / 8;
	size_t longest = sizeof(u64);
	bool is_array = element.btf, fits;
	bool is_name = name && (strstr(name, "name") || strstr(name, "string"));
	struct field f = {};

	/* Unsigned chars are as often an address as a name, and a zero must not end an address. */
	if (ctype_is_char(element) && (is_name || streq(ctype_name(element), "char"))) {
		f = (struct field){ .type = &type_chars, .shape = SHAPE_CHARS, .size = 1 };
	} else if (field_from_scalar(&f, type, m.bit_width, l->arena) <= 0) {
		f = field_of_type(type_hex(1), 0);
		is_array = true;
	}
	f.is_part = true;
	f.offset = m.bit_offset / 8;
	f.bit_offset = m.bit_offset % 8;
	f.bit_width = m.bit_width;
	f.count = is_array ? min(size, room) / f.size : 0;
	if (m.bit_width)
		fits = !is_array && m.bit_width <= f.size * 8U &&
		       f.bit_offset + m.bit_width <= room * 8;
	else
		fits = !f.bit_offset && f.size <= min(size, room);
	for (size_t i = 0; f.names && i < f.names->count; i++) {
		l->cost += sizeof(struct named) + strlen(f.names->items[i].name);
		longest = max(longest, strlen(f.names->items[i].name));
	}
	if (is_listed(l, fits, longest * f.count))
		part_add(l, name, f);
	l->whole->is_cut |= is_array && size > room;
}

/* The name is NULL for an element or the whole, and empty for an anonymous member. */
static void member_add(struct listing *l, const char *name, struct member m, int depth)
{
	const struct btf_type *element = ctype_bare(ctype_element(m.type));
	const struct btf_type *type = ctype_bare(m.type);
	bool is_struct = btf_is_composite(type), is_anonymous = name && !*name;
	bool is_near = m.bit_offset / 8 + !!ctype_size(m.type) <= l->whole->size;
	u32 count = btf_is_array(type) ? btf_array(type)->nelems : btf_vlen(type);

	if (!is_listed(l, is_near && depth <= LIMIT_NESTING,
		       sizeof(struct field) + strlen(name ?: "")))
		return;
	/* These are unnamed padding, and arrays that only mark a place. */
	if ((is_anonymous && !is_struct) || (btf_is_array(type) && !count))
		return;
	if (!is_struct && !btf_is_composite(element) && !btf_is_array(element)) {
		value_add(l, name, m);
		return;
	}
	/* As in C, the members of an anonymous struct or union are those of its owner. */
	if (!is_anonymous)
		part_add(l, name, (struct field){ .bracket = is_struct ? '{' : '[' });
	for (u32 i = 0; i < count && is_listed(l, true, 0); i++) {
		struct member inner = { .type = ctype_element(m.type) };

		inner.bit_offset = i * ctype_size(inner.type) * 8;
		name = is_struct ? ctype_member_at(m.type, (int)i, &inner) : NULL;
		inner.bit_offset += m.bit_offset;
		member_add(l, name, inner, depth + 1);
	}
	if (!is_anonymous)
		part_add(l, NULL, (struct field){ .bracket = is_struct ? '}' : ']' });
}

const struct layout *parts_of(struct ctype type, size_t most_bytes, struct arena *arena)
{
	struct listing l = { arena_new(arena, struct layout), .arena = arena };

	if (!l.whole)
		return NULL;
	l.whole->size = min(ctype_size(type), most_bytes);
	member_add(&l, NULL, (struct member){ .type = type }, 0);
	return arena->failed ? NULL : l.whole;
}
