// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a layout for each of an object's outputs: for a call of the header's macros from the BTF of
 * its variable, and for a ring buffer or a perf event array from the struct that it carries.
 */
#include <tracefs/tracefs.bpf.h>

#include "base/escape.h"
#include "process/dwarf/file.h"
#include "source/object/object.h"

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
	struct layout *l = &o->result->outputs[o->call_count];

	/* clang names it FUNCTION.NAME. BPF_PROG() and its kin give the function this prefix. */
	name = skip_prefix(name, "____") ?: name;
	name = arena_strndup(o->arena, name, strcspn(name, "."));
	program = name ? bpf_object__find_program_by_name(o->bpf, name) : NULL;
	if (program && !bpf_program__autoload(program))
		return 0;
	if ((size_t)variable->offset + variable->size > size || variable->size <= VALUE_OFFSET)
		return diag_fail(d, EINVAL, 0, MISMATCH, o->path);
	memcpy(&call, data + variable->offset, sizeof(call));

	o->offsets[o->call_count++] = variable->offset;
	o->result->output_count++;
	l->site = site_name(o, program);
	if (!l->site)
		return diag_no_memory(d);
	if (!ctype_member((struct ctype){ .btf = btf, .id = declared->type }, "value", &value,
			  NULL) ||
	    value.bit_offset != VALUE_OFFSET * 8 || !call.kind ||
	    call.kind > TRACEFS_BPF_CALL_EXTRA || ctype_size(value.type) > TRACEFS_BPF_OUTPUT_MAX)
		return diag_fail(
			d, EINVAL, 0,
			"%s outputs a type that is aligned to more than 8 bytes, or has a newer tracefs.bpf.h",
			o->path);
	l->probe = o->def->name;
	l->is_raw = call.kind == TRACEFS_BPF_CALL_RAW;
	l->is_extra = call.kind == TRACEFS_BPF_CALL_EXTRA;
	if (!l->is_raw && layout_of_type(l, value.type, "", o->arena, d))
		return diag_code(d);
	if (VALUE_OFFSET + l->size > variable->size)
		return diag_fail(d, EINVAL, 0, MISMATCH, o->path);
	return 0;
}

static u8 *section_data(const struct object *o, size_t *size)
{
	struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, TRACEFS_BPF_SECTION);

	return map ? (u8 *)bpf_map__initial_value(map, size) : NULL;
}

void calls_prepare(struct object *o)
{
	size_t size;
	u8 *data = section_data(o, &size);

	for (size_t i = 0; data && i < o->call_count; i++) {
		u8 *call = data + o->offsets[i], *mask = call + VALUE_OFFSET;
		const struct layout *l = &o->result->outputs[i];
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

static bool is_struct(struct ctype type)
{
	return btf_is_composite(ctype_bare(type)) && ctype_size(type);
}

/* Looks under an entry of the DWARF for the struct near->wrong, and offers the others' names. */
static bool die_search(struct object *o, struct suggestion *near, Dwarf_Die *parent, int depth,
		       Dwarf_Die *out)
{
	Dwarf_Die die, bare;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const char *best = near->best;

		if (depth < LIMIT_NESTING && die_search(o, near, &die, depth + 1, out))
			return true;
		if ((!entry_is_composite(&die) && dwarf_tag(&die) != DW_TAG_typedef) ||
		    !dwarf_diename(&die) || dwarf_peel_type(&die, &bare) ||
		    !entry_is_composite(&bare) || dwarf_bytesize(&bare) <= 0)
			continue;
		*out = die;
		if (streq(dwarf_diename(&die), near->wrong))
			return true;
		suggestion_offer(near, dwarf_diename(&die));
		if (near->best != best)
			near->best = arena_strdup(o->arena, near->best);
	}
	return false;
}

/*
 * BTF has only the types that something global uses, and the struct that a program sends is often
 * not among them. This makes BTF for it from the object's DWARF, which needs no relocation because
 * clang puts each offset in place. Returns the struct's id, or a negative errno.
 */
static int dwarf_struct_add(struct object *o, struct suggestion *near, struct btf *to)
{
	struct dwarf_file f = { dwarf_begin(o->original_fd, DWARF_C_READ), .steps_left = ~0U };
	struct converter converter = { &f, to, .words = "" };
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, found;
	u32 id = 0;

	btf__set_pointer_size(to, sizeof(u64));
	while (f.dwarf && !id && unit_step(&f, &unit, &top))
		if (die_search(o, near, &top, 0, &found))
			id = type_convert(&converter, &found);
	converter_end(&converter);
	dwarf_end(f.dwarf);
	return f.error ?: (int)id ?: -ENOENT;
}

/* Finds the struct that a word names. One that only the DWARF has is added to the spare BTF. */
static int struct_find(struct object *o, const struct object_word *word, struct btf *spare,
		       struct ctype *out, struct diag *d)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	struct suggestion near = suggestion_for(word->value);
	int made;

	for (u32 id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *t = btf__type_by_id(btf, id);

		*out = (struct ctype){ .btf = btf, .id = id };
		if ((!btf_is_composite(t) && !btf_is_typedef(t)) || !is_struct(*out))
			continue;
		if (streq(declared_name(btf, t), word->value))
			return 0;
		suggestion_offer(&near, declared_name(btf, t));
	}
	made = dwarf_struct_add(o, &near, spare);
	*out = (struct ctype){ .btf = spare, .id = max(made, 0) };
	if (made > 0)
		return 0;
	if (made != -ENOENT)
		return diag_fail(d, -made, word->value_column, "%s cannot be decoded", word->value);
	diag_set(d, ENOENT, word->value_column, "the object has no struct \"%s\"", word->value);
	if (!near.best)
		diag_append(d,
			    "; if it was stripped, use it as compiled, "
			    "or add a global: struct %s *unused;",
			    word->value);
	return suggestion_add(&near, d);
}

/*
 * BTF has only the types that something global uses, so people add an unused variable of the struct
 * that they send. Returns that struct, if there is exactly one.
 */
static struct ctype unused_struct(struct object *o)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	struct ctype found = {};

	for (u32 id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *t = btf__type_by_id(btf, id);
		struct ctype type = { .btf = btf, .id = t->type };
		const char *name = declared_name(btf, t);

		if (!btf_is_var(t) || btf_var(t)->linkage != BTF_VAR_GLOBAL_ALLOCATED)
			continue;
		if (ctype_pointee(type).btf)
			type = ctype_pointee(type);
		if (!is_struct(type) || bpf_object__find_map_by_name(o->bpf, name) ||
		    strstr(text_string(&o->used), path_format("<%s>", name)))
			continue;
		if (found.btf && ctype_bare(found) != ctype_bare(type))
			return (struct ctype){};
		found = type;
	}
	return found;
}

/* The struct comes from the ctl line, else from __type(value, ...), else an unused variable. */
static int buffer_decode(struct object *o, struct buffer *b, struct btf *spare, struct diag *d)
{
	const struct object_word *word = NULL;
	const struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, b->name);
	struct ctype type = { .btf = bpf_object__btf(o->bpf),
			      .id = bpf_map__btf_value_type_id(map) };
	struct text name __cleanup(text_free) = {};
	int ret;

	for (size_t i = 0; !word && i < o->def->word_count; i++)
		if (!o->def->words[i].is_variable && streq(o->def->words[i].name, b->name))
			word = &o->def->words[i];
	if (word && struct_find(o, word, spare, &type, d))
		return diag_code(d);
	b->is_inferred = !is_struct(type);
	if (b->is_inferred)
		type = o->result->buffer_count == 1 ? unused_struct(o) : (struct ctype){};
	if (!type.btf)
		return 0;
	escape_word(&name, ctype_name(type), strlen(ctype_name(type)));
	b->struct_name = arena_strdup(o->arena, text_string(&name));
	b->typed = &o->result->outputs[o->result->output_count];
	ret = b->struct_name ? buffer_type_set(b, type, o->arena, d) : diag_no_memory(d);
	if (ret) {
		b->typed = NULL;
		if (word)
			d->column = word->value_column;
		return word || ret == -ENOMEM ? ret : 0;
	}
	b->typed->probe = o->def->name;
	b->typed->site = b->name;
	o->result->output_count++;
	return 0;
}

bool map_is_buffer(const struct object *o, const struct bpf_map *map)
{
	if (bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY)
		return o->sends_to_perf;
	return bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF;
}

static int buffers_find(struct object *o, struct diag *d)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf) {
		struct buffer *b;

		if (o->program || !map_is_buffer(o, map))
			continue;
		b = arena_push(o->arena, o->result->buffers, o->result->buffer_count);
		if (!b || !(b->name = arena_strdup(o->arena, bpf_map__name(map))))
			return diag_no_memory(d);
		if (!is_plain_name(b->name))
			return diag_fail(d, EINVAL, 0, "\"%s\" cannot name a map", b->name);
		b->is_perf = bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
		b->fd = -1;
	}
	for (size_t i = 0; i < o->def->word_count; i++) {
		const struct object_word *word = &o->def->words[i];
		struct suggestion near = suggestion_for(word->name);

		map = bpf_object__find_map_by_name(o->bpf, word->name);
		if (word->is_variable || (map && map_is_buffer(o, map)))
			continue;
		for (size_t n = 0; n < o->result->buffer_count; n++)
			suggestion_offer(&near, o->result->buffers[n].name);
		diag_set(d, ENOENT, word->column,
			 "the object sends to no ring buffer or perf event array \"%s\"",
			 word->name);
		return suggestion_add(&near, d);
	}
	return 0;
}

int outputs_find(struct object *o, struct diag *d)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	int id = btf ? btf__find_by_name_kind(btf, TRACEFS_BPF_SECTION, BTF_KIND_DATASEC) : -1;
	const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;
	size_t size = 0, count;
	const u8 *data = section_data(o, &size);
	struct resolution *r = o->result;
	struct btf *spare;
	int ret = 0;

	if (data && !section)
		return diag_fail(d, EINVAL, 0, "%s has no BTF; compile it with -g", o->path);
	if (buffers_find(o, d))
		return diag_code(d);
	count = data ? btf_vlen(section) : 0;
	o->offsets = arena_alloc(o->arena, count * sizeof(*o->offsets));
	o->plans = arena_alloc(o->arena, count * sizeof(struct plan *));
	r->outputs = arena_alloc(o->arena, (count + 2 * r->buffer_count) * sizeof(*r->outputs));
	spare = o->offsets && o->plans && r->outputs ? btf__new_empty() : NULL;
	if (!spare)
		return diag_no_memory(d);
	for (size_t i = 0; !ret && i < count; i++)
		ret = call_add(o, btf_var_secinfos(section) + i, data, size, d);
	for (size_t i = 0; !ret && i < r->buffer_count; i++) {
		struct buffer *b = &r->buffers[i];

		ret = buffer_decode(o, b, spare, d);
		b->raw = &r->outputs[r->output_count++];
		*b->raw = (struct layout){ .probe = o->def->name, .site = b->name, .is_raw = true };
	}
	btf__free(spare);
	return ret;
}
