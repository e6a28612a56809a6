// SPDX-License-Identifier: GPL-2.0-only
/*
 * BTF has only the types that something global uses, and the struct that a program sends is often
 * not among them. This makes BTF for it from the object's DWARF. The DWARF needs no relocation,
 * because clang puts each offset in place.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "source/object/internal.h"

/* A type that is used twice is made twice, so a few nested ones could make very many. */
#define TYPES_MAX 65536

/* Each function that adds a type returns its id, or a negative errno. */
static int type_add(struct btf *btf, Dwarf_Die *die, int depth);

static u64 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static int inner_type_add(struct btf *btf, Dwarf_Die *die, int depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Die inner;

	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), &inner))
		return -EINVAL;
	return type_add(btf, &inner, depth + 1);
}

static int base_add(struct btf *btf, Dwarf_Die *die)
{
	u64 encoding = number_of(die, DW_AT_encoding);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;

	if (encoding == DW_ATE_float)
		return btf__add_float(btf, dwarf_diename(die), dwarf_bytesize(die));
	return btf__add_int(btf, dwarf_diename(die), dwarf_bytesize(die),
			    is_signed ? BTF_INT_SIGNED : 0);
}

static int enum_add(struct btf *btf, Dwarf_Die *die, int depth)
{
	int base = inner_type_add(btf, die, depth);
	bool is_signed = base > 0 && ctype_is_signed((struct ctype){ .btf = btf, .id = base });
	int id = btf__add_enum64(btf, dwarf_diename(die), dwarf_bytesize(die), is_signed);
	Dwarf_Die child;

	for (int end = dwarf_child(die, &child); id > 0 && !end;
	     end = dwarf_siblingof(&child, &child))
		if (btf__add_enum64_value(btf, dwarf_diename(&child),
					  number_of(&child, DW_AT_const_value)))
			return -EINVAL;
	return id;
}

/* Adds an array type for this dimension and for each one inside it. */
static int dimensions_add(struct btf *btf, Dwarf_Die *dimension, int element, int depth)
{
	int index = btf__add_int(btf, "int", sizeof(int), 0);
	Dwarf_Die next;

	if (depth > LIMIT_NESTING)
		return -E2BIG;
	if (!dwarf_siblingof(dimension, &next))
		element = dimensions_add(btf, &next, element, depth + 1);
	if (element < 0 || index < 0)
		return min(element, index);
	return btf__add_array(btf, index, element, number_of(dimension, DW_AT_count));
}

/* DW_AT_bit_offset, the older form, counts from the high end of a bitfield's storage unit. */
static u32 member_bit_offset(Dwarf_Die *member)
{
	u64 offset = 8 * number_of(member, DW_AT_data_member_location);

	if (!dwarf_hasattr(member, DW_AT_bit_offset))
		return offset + number_of(member, DW_AT_data_bit_offset);
	return offset + 8 * number_of(member, DW_AT_byte_size) -
	       number_of(member, DW_AT_bit_offset) - number_of(member, DW_AT_bit_size);
}

struct member_die {
	Dwarf_Die die;
	int type;
};

/* In BTF a struct's members must follow it at once, so their types are added first. */
static int composite_add(struct btf *btf, Dwarf_Die *die, int depth)
{
	vec(struct member_die) members = {};
	Dwarf_Die child;
	int id = 0;

	for (int end = dwarf_child(die, &child); id >= 0 && !end;
	     end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) != DW_TAG_member)
			continue;
		id = inner_type_add(btf, &child, depth);
		if (vec_add(&members, (struct member_die){ child, id }))
			id = -ENOMEM;
	}
	/* BTF's struct takes any offsets, and so serves for a union too. */
	if (id >= 0)
		id = btf__add_struct(btf, dwarf_diename(die), number_of(die, DW_AT_byte_size));
	vec_for_each(m, &members)
		if (id > 0 &&
		    btf__add_field(btf, dwarf_diename(&m->die), m->type, member_bit_offset(&m->die),
				   number_of(&m->die, DW_AT_bit_size)))
			id = -EINVAL;
	vec_free(&members);
	return id;
}

static int type_add(struct btf *btf, Dwarf_Die *die, int depth)
{
	Dwarf_Die dimension;
	int inner;

	if (depth > LIMIT_NESTING || btf__type_cnt(btf) > TYPES_MAX)
		return -E2BIG;
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return base_add(btf, die);
	case DW_TAG_pointer_type:
		return btf__add_ptr(btf, 0);
	case DW_TAG_enumeration_type:
		return enum_add(btf, die, depth);
	case DW_TAG_array_type:
		if (dwarf_child(die, &dimension))
			return -EINVAL;
		return dimensions_add(btf, &dimension, inner_type_add(btf, die, depth), depth);
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return composite_add(btf, die, depth);
	case DW_TAG_typedef:
		inner = inner_type_add(btf, die, depth);
		return inner < 0 ? inner : btf__add_typedef(btf, dwarf_diename(die), inner);
	default:
		return inner_type_add(btf, die, depth);
	}
}

struct search {
	struct suggestion *near;
	struct arena *arena;
	Dwarf_Die found;
};

static bool is_composite(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_structure_type || dwarf_tag(die) == DW_TAG_union_type;
}

static bool is_named_struct(Dwarf_Die *die)
{
	Dwarf_Die bare;

	if ((!is_composite(die) && dwarf_tag(die) != DW_TAG_typedef) || !dwarf_diename(die))
		return false;
	return !dwarf_peel_type(die, &bare) && is_composite(&bare) && dwarf_bytesize(&bare) > 0;
}

static bool search_under(struct search *s, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const char *best = s->near->best;

		if (depth < LIMIT_NESTING && search_under(s, &die, depth + 1))
			return true;
		if (!is_named_struct(&die))
			continue;
		s->found = die;
		if (streq(dwarf_diename(&die), s->near->wrong))
			return true;
		suggestion_offer(s->near, dwarf_diename(&die));
		if (s->near->best != best)
			s->near->best = arena_strdup(s->arena, s->near->best);
	}
	return false;
}

int dwarf_struct_add(struct object *o, struct suggestion *near, struct btf *to)
{
	Dwarf *dwarf = dwarf_begin(o->original_fd, DWARF_C_READ);
	struct search s = { near, .arena = o->arena };
	Dwarf_CU *unit = NULL;
	int id = -ENOENT;
	Dwarf_Die top;

	btf__set_pointer_size(to, sizeof(u64));
	while (dwarf && id == -ENOENT &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL))
		if (search_under(&s, &top, 0))
			id = type_add(to, &s.found, 0);
	dwarf_end(dwarf);
	return id;
}
