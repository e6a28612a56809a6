// SPDX-License-Identifier: GPL-2.0-only
/* From the BTF of each call in an object to a layout. */
#include <tracefs/tracefs.bpf.h>

#include "base/limits.h"
#include "lang/scan.h"
#include "source/object/internal.h"

#define VALUE_OFFSET sizeof(struct tracefs_call)

struct flattening {
	struct object *object;
	struct layout *layout;
	struct diag *d;
};

static int member_flatten(struct flattening *f, const char *name, struct member m, int depth);

static bool is_member_name(const char *name)
{
	return !*name || is_identifier(name);
}

static int members_flatten(struct flattening *f, const char *outer, struct member whole, int depth)
{
	int ret = 0;

	for (int i = 0; !ret && i < btf_vlen(ctype_bare(whole.type)); i++) {
		struct member m;
		const char *own = ctype_member_at(whole.type, i, &m);
		const char *name = arena_printf(f->object->arena, "%s%s%s", outer,
						*outer && *own ? "." : "", own);

		if (!is_member_name(own))
			return diag_fail(f->d, EINVAL, 0, "\"%s\" cannot name a field", own);
		m.bit_offset += whole.bit_offset;
		if (*own || btf_is_composite(ctype_bare(m.type)))
			ret = name ? member_flatten(f, name, m, depth + 1) : diag_no_memory(f->d);
	}
	return ret;
}

static int elements_flatten(struct flattening *f, const char *outer, struct member array, int depth)
{
	struct member m = { .type = ctype_element(array.type), .bit_offset = array.bit_offset };
	int ret = 0;

	for (u32 i = 0; !ret && ctype_size(m.type) && i < btf_array(ctype_bare(array.type))->nelems;
	     i++) {
		const char *name = arena_printf(f->object->arena, "%s.%u", outer, i);

		ret = name ? member_flatten(f, name, m, depth + 1) : diag_no_memory(f->d);
		m.bit_offset += ctype_size(m.type) * 8;
	}
	return ret;
}

static int field_add(struct flattening *f, struct field field, struct member m)
{
	struct layout *l = f->layout;
	struct field *slot;

	field.offset = m.bit_offset / 8;
	if (m.bit_width) {
		field.bit_offset = m.bit_offset % 8;
		field.bit_width = m.bit_width;
		field.size = ALIGN(field.bit_offset + m.bit_width, 8) / 8;
	}
	if (l->field_count == LIMIT_FIELDS)
		return diag_fail(f->d, E2BIG, 0, "a struct has more fields than the limit of %d",
				 LIMIT_FIELDS);
	if (field.size > sizeof(u64) || m.bit_offset / 8 + field_fixed_size(&field) > l->size)
		return diag_fail(f->d, EINVAL, 0, "the member \"%s\" cannot be decoded",
				 field.name);
	slot = arena_push(f->object->arena, l->fields, l->field_count);
	if (!slot)
		return diag_no_memory(f->d);
	*slot = field;
	return 0;
}

static int member_flatten(struct flattening *f, const char *name, struct member m, int depth)
{
	struct ctype element = ctype_element(m.type);
	struct field field = { .name = *name ? name : "value" };
	size_t size = ctype_size(m.type);
	int integer;

	if (depth > LIMIT_NESTING)
		return diag_fail(f->d, E2BIG, 0, "a struct is nested deeper than the limit of %d",
				 LIMIT_NESTING);
	if (!size)
		return 0;
	if (btf_is_composite(ctype_bare(m.type)))
		return members_flatten(f, name, m, depth);
	if (ctype_is_char(element) && streq(ctype_name(element), "char"))
		return field_add(f,
				 (struct field){ field.name, &type_chars, .shape = SHAPE_CHARS,
						 .count = size },
				 m);
	integer = field_from_ctype(&field, element.btf ? element : m.type, f->object->arena);
	if (integer < 0)
		return diag_no_memory(f->d);
	if (!integer && element.btf)
		return elements_flatten(f, field.name, m, depth);
	/* Floats and 128-bit integers are shown as their bytes. */
	if (!integer)
		field = (struct field){ field.name, type_find("x8"), .size = 1 };
	field.count = integer && !element.btf ? 0 : size / field.size;
	return field_add(f, field, m);
}

/* The section that all the programs in use are in, or "". */
static const char *section_shared(const struct object *o)
{
	const char *shared = NULL;
	struct bpf_program *program;

	bpf_object__for_each_program(program, o->bpf) {
		const char *own = bpf_program__section_name(program);

		if (bpf_program__autoload(program))
			shared = !shared || streq(shared, own) ? own : "";
	}
	return shared ?: "";
}

/* clang names a static variable FUNCTION.NAME. NULL if that is not a program. */
static const struct bpf_program *program_of(const struct object *o, struct ctype variable)
{
	const char *name =
		btf__name_by_offset(variable.btf, btf__type_by_id(variable.btf, variable.id)->name_off) ?:
			"";

	/* BPF_PROG() and its kin put the body in a function with this prefix. */
	name = skip_prefix(name, "____") ?: name;
	name = arena_strndup(o->arena, name, strcspn(name, "."));
	return name ? bpf_object__find_program_by_name(o->bpf, name) : NULL;
}

static int site_set(struct object *o, struct layout *l, const struct bpf_program *program)
{
	const char *target =
		strchr(program ? bpf_program__section_name(program) : section_shared(o), '/');
	char *site = arena_strdup(o->arena, target ? target + 1 : "");

	if (site && site[0] != '/' && strchr(site, '/'))
		*strchr(site, '/') = ':';
	l->site = site;
	return site ? 0 : -ENOMEM;
}

static int call_add(struct object *o, struct ctype variable, u32 offset, u32 kind, struct diag *d)
{
	const struct btf_type *declared = btf__type_by_id(variable.btf, variable.id);
	struct layout *l = &o->layouts[o->call_count];
	struct member value;

	o->offsets[o->call_count++] = offset;
	if (site_set(o, l, program_of(o, variable)))
		return diag_no_memory(d);
	if (!ctype_member(ctype_at(variable, declared->type), "value", &value, NULL) ||
	    value.bit_offset != VALUE_OFFSET * 8 || !kind || kind > TRACEFS_BPF_CALL_EXTRA ||
	    ctype_size(value.type) > TRACEFS_BPF_OUTPUT_MAX)
		return diag_fail(
			d, EINVAL, 0,
			"%s outputs a type that is aligned to more than 8 bytes, or has a newer tracefs.bpf.h",
			o->use.path);
	l->probe = o->use.probe;
	l->is_raw = kind == TRACEFS_BPF_CALL_RAW;
	l->is_extra = kind == TRACEFS_BPF_CALL_EXTRA;
	if (l->is_raw)
		return 0;
	l->size = ctype_size(value.type);
	value.bit_offset = 0;
	return member_flatten(&(struct flattening){ o, l, d }, "", value, 0);
}

static u8 *section_data(const struct object *o, size_t *size)
{
	struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, TRACEFS_BPF_SECTION);

	*size = 0;
	return map ? (u8 *)bpf_map__initial_value(map, size) : NULL;
}

int calls_find(struct object *o, struct diag *d)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	int id = btf ? btf__find_by_name_kind(btf, TRACEFS_BPF_SECTION, BTF_KIND_DATASEC) : -1;
	const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;
	size_t size;
	const u8 *data = section_data(o, &size);
	int ret = 0;

	if (data && !section)
		return diag_fail(d, EINVAL, 0, "%s has no BTF; compile it with -g", o->use.path);
	if (!data)
		return 0;
	o->layouts = arena_alloc(o->arena, btf_vlen(section) * sizeof(*o->layouts));
	o->offsets = arena_alloc(o->arena, btf_vlen(section) * sizeof(*o->offsets));
	if (!o->layouts || !o->offsets)
		return diag_no_memory(d);
	for (int i = 0; !ret && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *variable = btf_var_secinfos(section) + i;
		struct ctype type = { .btf = btf, .id = variable->type };
		const struct bpf_program *program = program_of(o, type);
		struct tracefs_call call;

		if (program && !bpf_program__autoload(program))
			continue;
		if ((size_t)variable->offset + variable->size > size ||
		    variable->size <= VALUE_OFFSET)
			return diag_fail(d, EINVAL, 0, "the BTF of %s does not match its data",
					 o->use.path);
		memcpy(&call, data + variable->offset, sizeof(call));
		ret = call_add(o, type, variable->offset, call.kind, d);
		if (!ret && VALUE_OFFSET + o->layouts[o->call_count - 1].size > variable->size)
			return diag_fail(d, EINVAL, 0, "the BTF of %s does not match its data",
					 o->use.path);
	}
	return ret;
}

static void mask_fill(const struct layout *l, u8 *mask)
{
	memset(mask, 0, l->size);
	for (const struct field *f = l->fields; f < l->fields + l->field_count; f++) {
		if (!f->bit_width)
			memset(mask + f->offset, 0xff, field_fixed_size(f));
		for (int bit = f->bit_offset; bit < f->bit_offset + f->bit_width; bit++)
			mask[f->offset + bit / 8] |= 1 << bit % 8;
	}
}

void calls_prepare(struct object *o)
{
	size_t size;
	u8 *data = section_data(o, &size);

	for (size_t i = 0; data && i < o->call_count; i++) {
		u8 *call = data + o->offsets[i];
		u32 id = o->layouts[i].id;

		memcpy(call + offsetof(struct tracefs_call, id), &id, sizeof(id));
		mask_fill(&o->layouts[i], call + VALUE_OFFSET);
	}
}
