// SPDX-License-Identifier: GPL-2.0-only
/* Makes a layout for each call of the header's macros, from the BTF of the call's variable. */
#include <tracefs/tracefs.bpf.h>

#include "record/flatten.h"
#include "source/object/internal.h"

#define VALUE_OFFSET sizeof(struct tracefs_call)
#define MISMATCH "the BTF of %s does not match its data"

/* A call outside any program is named for the section that all the programs in use share. */
static char *site_name(struct object *o, const struct bpf_program *program)
{
	const char *section = program ? bpf_program__section_name(program) : NULL, *target;
	struct bpf_program *other;
	char *site;

	bpf_object__for_each_program(other, o->bpf) {
		const char *own = bpf_program__section_name(other);

		if (!program && bpf_program__autoload(other))
			section = !section || streq(section, own) ? own : "";
	}
	target = strchr(section ?: "", '/');
	site = arena_strdup(o->arena, target ? target + 1 : "");
	if (site && site[0] != '/' && strchr(site, '/'))
		*strchr(site, '/') = ':';
	return site;
}

static int call_add(struct object *o, const struct btf_var_secinfo *variable, const u8 *data,
		    size_t size, struct diag *d)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	const struct btf_type *declared = btf__type_by_id(btf, variable->type);
	const char *name = declared_name(btf, declared);
	const struct bpf_program *program;
	struct tracefs_call call;
	struct member value;
	struct layout *l;

	/* clang names it FUNCTION.NAME. BPF_PROG() and its kin give the function this prefix. */
	name = skip_prefix(name, "____") ?: name;
	name = arena_strndup(o->arena, name, strcspn(name, "."));
	program = name ? bpf_object__find_program_by_name(o->bpf, name) : NULL;
	if (program && !bpf_program__autoload(program))
		return 0;
	if ((size_t)variable->offset + variable->size > size || variable->size <= VALUE_OFFSET)
		return diag_fail(d, EINVAL, 0, MISMATCH, o->use.path);
	memcpy(&call, data + variable->offset, sizeof(call));

	o->offsets[o->call_count++] = variable->offset;
	l = arena_push(o->arena, o->layouts, o->layout_count);
	if (!l || !(l->site = site_name(o, program)))
		return diag_no_memory(d);
	if (!ctype_member((struct ctype){ .btf = btf, .id = declared->type }, "value", &value,
			  NULL) ||
	    value.bit_offset != VALUE_OFFSET * 8 || !call.kind ||
	    call.kind > TRACEFS_BPF_CALL_EXTRA || ctype_size(value.type) > TRACEFS_BPF_OUTPUT_MAX)
		return diag_fail(
			d, EINVAL, 0,
			"%s outputs a type that is aligned to more than 8 bytes, or has a newer tracefs.bpf.h",
			o->use.path);
	l->probe = o->use.probe;
	l->is_raw = call.kind == TRACEFS_BPF_CALL_RAW;
	l->is_extra = call.kind == TRACEFS_BPF_CALL_EXTRA;
	if (!l->is_raw && layout_of_type(l, value.type, o->arena, d))
		return diag_code(d);
	return VALUE_OFFSET + l->size > variable->size ?
		       diag_fail(d, EINVAL, 0, MISMATCH, o->use.path) :
		       0;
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
	for (int i = 0; !ret && i < btf_vlen(section); i++)
		ret = call_add(o, btf_var_secinfos(section) + i, data, size, d);
	return ret;
}

void calls_prepare(struct object *o)
{
	size_t size;
	u8 *data = section_data(o, &size);

	for (size_t i = 0; data && i < o->call_count; i++) {
		u8 *call = data + o->offsets[i], *mask = call + VALUE_OFFSET;
		const struct layout *l = &o->layouts[i];
		u32 id = l->id;

		memcpy(call + offsetof(struct tracefs_call, id), &id, sizeof(id));
		/* The mask has the bits that belong to a field, and not those of the padding. */
		memset(mask, 0, l->size);
		for (const struct field *f = l->fields; f < l->fields + l->field_count; f++) {
			if (!f->bit_width)
				memset(mask + f->offset, 0xff, field_fixed_size(f));
			for (int bit = f->bit_offset; bit < f->bit_offset + f->bit_width; bit++)
				mask[f->offset + bit / 8] |= 1 << bit % 8;
		}
	}
}
