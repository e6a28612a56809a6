// SPDX-License-Identifier: GPL-2.0-only
/* Makes a layout for each call of the header's macros, from the BTF of the call's variable. */
#include <tracefs/tracefs.bpf.h>

#include "record/flatten.h"
#include "source/object/internal.h"

#define VALUE_OFFSET sizeof(struct tracefs_call)

/* Returns the section that all the programs in use share, or "". */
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

/* Returns the program that declares a variable, or NULL. clang names it FUNCTION.NAME. */
static const struct bpf_program *program_of(const struct object *o, struct ctype variable)
{
	const char *name = declared_name(variable.btf, btf__type_by_id(variable.btf, variable.id));

	/* BPF_PROG() and its kin put the body in a function with this prefix. */
	name = skip_prefix(name, "____") ?: name;
	name = arena_strndup(o->arena, name, strcspn(name, "."));
	return name ? bpf_object__find_program_by_name(o->bpf, name) : NULL;
}

static char *site_name(struct object *o, const struct bpf_program *program)
{
	const char *section = program ? bpf_program__section_name(program) : section_shared(o);
	const char *target = strchr(section, '/');
	char *site = arena_strdup(o->arena, target ? target + 1 : "");

	if (site && site[0] != '/' && strchr(site, '/'))
		*strchr(site, '/') = ':';
	return site;
}

static int call_add(struct object *o, struct ctype variable, u32 offset, u32 kind, struct diag *d)
{
	const struct btf_type *declared = btf__type_by_id(variable.btf, variable.id);
	struct layout *l = arena_push(o->arena, o->layouts, o->layout_count);
	struct member value;

	o->offsets[o->call_count++] = offset;
	if (!l || !(l->site = site_name(o, program_of(o, variable))))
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
	return l->is_raw ? 0 : layout_of_type(l, value.type, o->arena, d);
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
	o->offsets = arena_alloc(o->arena, btf_vlen(section) * sizeof(*o->offsets));
	if (!o->offsets)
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

/* Sets the bits that belong to a field, and clears those of the padding. */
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
