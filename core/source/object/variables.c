// SPDX-License-Identifier: GPL-2.0-only
/* VARIABLE=VALUE sets a global variable's first value, which is checked against its type. */
#include <tracefs/tracefs.bpf.h>

#include "base/number.h"
#include "record/flatten.h"
#include "source/object/internal.h"

u32 map_section_id(const struct object *o, const struct bpf_map *map)
{
	const struct btf *btf = bpf_object__btf(o->bpf);

	for (u32 id = 1; btf && bpf_map__is_internal(map) && id < btf__type_cnt(btf); id++) {
		const struct btf_type *t = btf__type_by_id(btf, id);
		const char *name = btf_is_datasec(t) ? declared_name(btf, t) : "";
		bool is_data = skip_prefix(name, ".bss") || skip_prefix(name, ".data") ||
			       skip_prefix(name, ".rodata");

		if (is_data && !streq(name, TRACEFS_BPF_SECTION) &&
		    bpf_object__find_map_by_name(o->bpf, name) == map)
			return id;
	}
	return 0;
}

/* Finds the variable of that name, and returns where its first value is kept; or else NULL. */
static u8 *variable_find(const struct object *o, struct suggestion *near, struct ctype *out)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf) {
		u32 id = map_section_id(o, map);
		const struct btf_type *section = id ? btf__type_by_id(btf, id) : NULL;
		size_t size = 0;
		u8 *data = section ? (u8 *)bpf_map__initial_value(map, &size) : NULL;

		for (int i = 0; data && i < btf_vlen(section); i++) {
			const struct btf_var_secinfo *place = btf_var_secinfos(section) + i;
			const struct btf_type *t = btf__type_by_id(btf, place->type);

			if (!t || !btf_is_var(t))
				continue;
			*out = (struct ctype){ .btf = btf, .id = t->type };
			suggestion_offer(near, declared_name(btf, t));
			if (streq(declared_name(btf, t), near->wrong) &&
			    place->offset + ctype_size(*out) <= size)
				return data + place->offset;
		}
	}
	return NULL;
}

/* Returns whether the type is const but not volatile, so that the code may have the value. */
static bool may_be_folded(struct ctype type)
{
	bool is_const = false;

	for (int depth = 0; depth < LIMIT_NESTING; depth++) {
		const struct btf_type *t = btf__type_by_id(type.btf, type.id);

		if (!t || btf_is_volatile(t))
			return false;
		is_const |= btf_is_const(t);
		if (!btf_is_array(t) && !btf_is_mod(t) && !btf_is_typedef(t))
			break;
		type.id = btf_is_array(t) ? btf_array(t)->type : t->type;
	}
	return is_const;
}

static int number_read(const struct leaf *leaf, const char *text, int column, u64 *out,
		       struct diag *d)
{
	const struct field *f = &leaf->field;
	const struct btf_type *type = ctype_bare(leaf->type);
	int bits = f->bit_width ?: f->size * 8;
	u64 highest = ~0ULL >> (64 - bits) >> f->is_signed;
	s64 lowest = f->is_signed ? (s64)~highest : 0;

	if (btf_is_int(type) && (btf_int_encoding(type) & BTF_INT_BOOL)) {
		*out = streq(text, "true") || streq(text, "1");
		if (*out || streq(text, "false") || streq(text, "0"))
			return 0;
		return diag_fail(d, EINVAL, column, "%s takes true or false, not \"%s\"", f->name,
				 text);
	}
	if (names_parse(f->names, text, out))
		return 0;
	if (!number_parse(text, out)) {
		struct suggestion near = suggestion_for(text);

		diag_set(d, EINVAL, column, "%s takes %sa number, not \"%s\"", f->name,
			 f->names ? "a name of its enum or " : "", text);
		for (size_t i = 0; f->names && i < f->names->count; i++)
			suggestion_offer(&near, f->names->items[i].name);
		return suggestion_add(&near, d);
	}
	if (*text == '-' ? (s64)*out >= lowest && (s64)*out <= 0 : *out <= highest)
		return 0;
	return diag_fail(d, ERANGE, column, "%s takes a number from %lld to %llu", f->name, lowest,
			 highest);
}

static int number_set(const struct leaf *leaf, const char *text, int column, u8 *to, struct diag *d)
{
	const struct field *f = &leaf->field;
	u64 mask = ~0ULL >> (64 - (f->bit_width ?: f->size * 8)) << f->bit_offset;
	u64 value, word = 0;

	if (number_read(leaf, text, column, &value, d))
		return diag_code(d);
	memcpy(&word, to, f->size);
	word = (word & ~mask) | (value << f->bit_offset & mask);
	memcpy(to, &word, f->size);
	return 0;
}

static int leaf_set(const struct leaf *leaf, char *text, int column, u8 *to, struct diag *d)
{
	const struct field *f = &leaf->field;
	size_t length = strlen(text), count = 0;
	char *rest = text;

	if (field_is_number(f))
		return number_set(leaf, text, column, to, d);
	if (f->shape == SHAPE_CHARS) {
		if (length >= f->count)
			return diag_fail(d, E2BIG, column, "%s has room for %d bytes", f->name,
					 f->count - 1);
		memset(mempcpy(to, text, length), 0, f->count - length);
		return 0;
	}

	/* An array is {1,2}, as it is printed, or 1,2, which a shell leaves alone. The rest is 0. */
	if (length > 1 && text[0] == '{' && text[length - 1] == '}') {
		text[length - 1] = '\0';
		rest++;
	}
	memset(to, 0, field_fixed_size(f));
	for (char *item; (item = strsep(&rest, ",")); count++) {
		int item_column = column + (int)(item - text);

		if (count == f->count)
			return diag_fail(d, E2BIG, item_column, "%s has room for %u numbers",
					 f->name, f->count);
		if (number_set(leaf, item, item_column, to + count * f->size, d))
			return diag_code(d);
	}
	return 0;
}

int variable_set(struct object *o, const struct object_word *word, struct diag *d)
{
	const char *name = arena_strndup(o->arena, word->name, strcspn(word->name, "."));
	char *text = arena_strdup(o->arena, word->value);
	struct suggestion near = suggestion_for(name ?: "");
	struct leaves leaves;
	struct ctype type;
	u8 *data;

	if (!name || !text)
		return diag_no_memory(d);
	data = variable_find(o, &near, &type);
	if (!data) {
		diag_set(d, ENOENT, word->column, "the object has no global variable \"%s\"", name);
		return suggestion_add(&near, d);
	}
	if (type_flatten(type, name, o->arena, &leaves, d))
		return diag_code(d);
	if (may_be_folded(type))
		return diag_fail(d, EINVAL, word->column,
				 "the compiler has put the value of %s into the code; "
				 "declare it const volatile",
				 name);
	near = suggestion_for(word->name);
	for (const struct leaf *leaf = leaves.items; leaf < leaves.items + leaves.count; leaf++) {
		if (streq(leaf->field.name, word->name))
			return leaf_set(leaf, text, word->value_column, data + leaf->offset, d);
		suggestion_offer(&near, leaf->field.name);
	}
	if (leaves.count && streq(word->name, name))
		return diag_fail(d, EINVAL, word->column, "set each member of %s, as in %s=VALUE",
				 name, leaves.items->field.name);
	diag_set(d, ENOENT, word->column, "the object has no \"%s\"", word->name);
	return suggestion_add(&near, d);
}
