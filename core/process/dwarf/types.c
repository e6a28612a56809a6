// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>

#include "process/dwarf/file.h"
#include "process/dwarf/spots.h"

#define TYPES_MAX (1 << 20)
#define MEMBERS_MAX 0xffff
/* This many definitions of one name are compared. */
#define DEFINITIONS_TRIED 8

struct known_type {
	const void *entry;
	bool follows;
	int id;
};

/* This sets the file's error if it fails. The functions that it calls return an id or -errno. */
static int type_add(struct converter *c, Dwarf_Die *type, bool follows, int depth);

static int inner_add(struct converter *c, Dwarf_Die *entry, bool follows, int depth)
{
	return type_add(c, entry_at(entry, DW_AT_type, &(Dwarf_Die){}), follows, depth + 1);
}

Dwarf_Die *bare_type_of(Dwarf_Die *entry, Dwarf_Die *out)
{
	Dwarf_Die whole;

	if (!entry_at(entry, DW_AT_type, out) || dwarf_peel_type(out, out))
		return NULL;
	if (entry_at(out, DW_AT_signature, &whole))
		*out = whole;
	return out;
}

/* What BTF cannot describe is so many bytes. */
static int bytes_add(struct converter *c, Dwarf_Die *type)
{
	int byte = btf__add_int(c->btf, "u8", 1, 0);

	return btf__add_array(c->btf, byte, byte, entry_number(type, DW_AT_byte_size));
}

static bool has_sign(Dwarf_Die *base)
{
	u64 encoding = base ? entry_number(base, DW_AT_encoding) : 0;

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static int base_add(struct converter *c, Dwarf_Die *type)
{
	u64 encoding = entry_number(type, DW_AT_encoding);
	u64 size = entry_number(type, DW_AT_byte_size);
	const char *name = entry_name(type);
	int id = -EINVAL;

	/* A name with "char" in it makes a string of an array, which suits only bytes. */
	if (size != 1 && strstr(name, "char"))
		name = "wide";
	if (encoding == DW_ATE_float)
		id = btf__add_float(c->btf, name, size);
	else if (encoding == DW_ATE_boolean)
		id = btf__add_int(c->btf, name, size, BTF_INT_BOOL);
	else if (encoding != DW_ATE_complex_float && encoding != DW_ATE_decimal_float)
		id = btf__add_int(c->btf, name, size, has_sign(type) ? BTF_INT_SIGNED : 0);
	return id == -EINVAL ? bytes_add(c, type) : id;
}

static int enum_add(struct converter *c, Dwarf_Die *type)
{
	Dwarf_Die base;
	bool is_signed = has_sign(type) || has_sign(bare_type_of(type, &base));
	int id = btf__add_enum64(c->btf, entry_name(type), entry_number(type, DW_AT_byte_size),
				 is_signed);
	size_t count = 0;

	if (id == -EINVAL)
		return bytes_add(c, type);
	for_each_child(c->file, child, type)
		if (id > 0 && dwarf_tag(&child) == DW_TAG_enumerator && count++ < MEMBERS_MAX &&
		    btf__add_enum64_value(c->btf, entry_name(&child),
					  entry_number(&child, DW_AT_const_value)) == -ENOMEM)
			return -ENOMEM;
	return id;
}

/* Adds an array type for this dimension and for each one inside it. */
static int dimensions_add(struct converter *c, Dwarf_Die *dimension, int element, int depth)
{
	int index = btf__add_int(c->btf, "int", sizeof(int), 0);
	Dwarf_Attribute bound;
	Dwarf_Word last;
	Dwarf_Die next;

	if (depth > ENTRY_DEPTH_MAX)
		return -EINVAL;
	if (!dwarf_siblingof(dimension, &next))
		element = dimensions_add(c, &next, element, depth + 1);
	if (element < 0 || index < 0)
		return min(element, index);
	if (dwarf_formudata(dwarf_attr(dimension, DW_AT_upper_bound, &bound), &last))
		last = entry_number(dimension, DW_AT_count) - 1;
	return btf__add_array(c->btf, index, element, last + 1);
}

/* DW_AT_bit_offset, the older form, counts from the high end of a bitfield's storage unit. */
s64 member_bit_offset(Dwarf_Die *member)
{
	Dwarf_Attribute place;
	Dwarf_Word bytes = 0;

	if (dwarf_tag(member) != DW_TAG_member && dwarf_tag(member) != DW_TAG_inheritance)
		return -1;
	if (dwarf_hasattr(member, DW_AT_declaration) ||
	    (dwarf_attr(member, DW_AT_data_member_location, &place) &&
	     dwarf_formudata(&place, &bytes)))
		return -1;
	if (!dwarf_hasattr(member, DW_AT_bit_offset))
		return (s64)(8 * bytes + entry_number(member, DW_AT_data_bit_offset));
	return (s64)(8 * (bytes + entry_number(member, DW_AT_byte_size)) -
		     entry_number(member, DW_AT_bit_offset) - entry_number(member, DW_AT_bit_size));
}

/*
 * In BTF a struct's members must follow it at once, so their types are added first. A base class
 * is a member with no name, and comes last since the class's own names hide its names.
 */
static int composite_add(struct converter *c, Dwarf_Die *type, int depth)
{
	static const int tags[] = { DW_TAG_member, DW_TAG_inheritance };
	vec(struct field {
		Dwarf_Die entry;
		int type;
	}) fields __cleanup(vec_free) = {};
	u64 size = entry_number(type, DW_AT_byte_size);
	int id;

	if (dwarf_hasattr(type, DW_AT_declaration))
		return btf__add_fwd(c->btf, dwarf_diename(type) ?: "?", BTF_FWD_STRUCT);
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		for_each_child(c->file, child, type) {
			if (dwarf_tag(&child) != tags[i] || member_bit_offset(&child) < 0 ||
			    fields.count == MEMBERS_MAX)
				continue;
			id = inner_add(c, &child,
				       words_have(c->words, ASK_MEMBER, entry_name(&child)), depth);
			dwarf_fail(c->file, vec_add(&fields, (struct field){ child, id }));
		}
	}
	id = dwarf_tag(type) == DW_TAG_union_type ? btf__add_union(c->btf, entry_name(type), size) :
						    btf__add_struct(c->btf, entry_name(type), size);
	vec_for_each(m, &fields)
		if (id > 0 && btf__add_field(c->btf, entry_name(&m->entry), m->type,
					     member_bit_offset(&m->entry),
					     entry_number(&m->entry, DW_AT_bit_size)) == -ENOMEM)
			return -ENOMEM;
	return id;
}

static int pointer_add(struct converter *c, Dwarf_Die *type, bool follows, int depth)
{
	Dwarf_Die to;
	int id;

	if (!bare_type_of(type, &to) || !entry_is_composite(&to))
		return btf__add_ptr(c->btf, inner_add(c, type, follows, depth));
	id = btf__add_fwd(c->btf, dwarf_diename(&to) ?: "?", BTF_FWD_STRUCT);
	id = id < 0 ? id : btf__add_ptr(c->btf, id);
	if (id < 0 || !follows)
		return id;
	return vec_add(&c->pointers, (struct open_pointer){ id, to }) ?: id;
}

static int type_make(struct converter *c, Dwarf_Die *type, bool follows, int depth)
{
	Dwarf_Die other;

	if (entry_at(type, DW_AT_signature, &other))
		return type_add(c, &other, follows, depth + 1);
	if (entry_is_composite(type))
		return composite_add(c, type, depth);
	switch (dwarf_tag(type)) {
	case DW_TAG_base_type:
		return base_add(c, type);
	case DW_TAG_enumeration_type:
		return enum_add(c, type);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return pointer_add(c, type, follows, depth);
	case DW_TAG_array_type:
		if (dwarf_child(type, &other))
			return -EINVAL;
		return dimensions_add(c, &other, inner_add(c, type, follows, depth), depth);
	case DW_TAG_typedef:
		return btf__add_typedef(c->btf, dwarf_diename(type) ?: "?",
					inner_add(c, type, follows, depth));
	case DW_TAG_const_type:
		return btf__add_const(c->btf, inner_add(c, type, follows, depth));
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return inner_add(c, type, follows, depth);
	case DW_TAG_subroutine_type:
		return 0;
	default:
		return bytes_add(c, type);
	}
}

static int by_entry(const void *left, const void *right)
{
	const struct known_type *a = left, *b = right;

	return compare(a->entry, b->entry) ?: compare(a->follows, b->follows);
}

static int type_add(struct converter *c, Dwarf_Die *type, bool follows, int depth)
{
	struct known_type key, *kept, **found;

	if (!type)
		return 0;
	key = (struct known_type){ type->addr, .follows = follows && !entry_is_composite(type) };
	found = tfind(&key, &c->known, by_entry);
	if (found)
		return (*found)->id;
	if (c->file->error || depth > ENTRY_DEPTH_MAX || btf__type_cnt(c->btf) > TYPES_MAX)
		key.id = -EINVAL;
	else
		key.id = type_make(c, type, follows, depth);
	kept = key.id < 0 ? NULL : malloc(sizeof(*kept));
	if (!kept) {
		dwarf_fail(c->file, key.id >= 0 || key.id == -ENOMEM ? -ENOMEM : -EINVAL);
		return 0;
	}
	found = tsearch(memcpy(kept, &key, sizeof(key)), &c->known, by_entry);
	if (!found || *found != kept)
		free(kept);
	return key.id;
}

u32 type_convert(struct converter *c, Dwarf_Die *type)
{
	return type_add(c, type, true, 0);
}

static bool is_definition(Dwarf_Die *type)
{
	if (dwarf_tag(type) == DW_TAG_typedef && !bare_type_of(type, type))
		return false;
	return entry_is_composite(type) && !dwarf_hasattr(type, DW_AT_declaration);
}

Dwarf_Die composite_find(struct dwarf_file *f, Dwarf_Die *unit, const char *name)
{
	Dwarf_Die all[DEFINITIONS_TRIED] = {};
	size_t count = declarations_find(f, unit, name, is_definition, all, ARRAY_SIZE(all));

	for (Dwarf_Die *other = all + 1; other < all + count; other++)
		if (dwarf_bytesize(other) != dwarf_bytesize(all) ||
		    entry_number(other, DW_AT_decl_line) != entry_number(all, DW_AT_decl_line))
			return (Dwarf_Die){};
	return *all;
}

/* A unit may only declare a struct that another defines. Each name is looked for once. */
static u32 target_convert(struct converter *c, size_t i)
{
	Dwarf_Die to = c->pointers.items[i].to, whole = {};

	if (!dwarf_hasattr(&to, DW_AT_declaration))
		return type_convert(c, &to);
	for (struct open_pointer *p = c->pointers.items; p < c->pointers.items + i; p++)
		if (dwarf_hasattr(&p->to, DW_AT_declaration) &&
		    streq(entry_name(&p->to), entry_name(&to)))
			return btf__type_by_id(c->btf, p->id)->type;
	if (strstr(c->words, ASK_FOLLOWS))
		whole = composite_find(c->file, NULL, entry_name(&to));
	return type_convert(c, whole.addr ? &whole : &to);
}

void converter_end(struct converter *c)
{
	for (size_t i = 0; !c->file->error && i < c->pointers.count; i++) {
		u32 id = target_convert(c, i);

		((struct btf_type *)btf__type_by_id(c->btf, c->pointers.items[i].id))->type = id;
	}
	vec_free(&c->pointers);
	tdestroy(c->known, free);
}
