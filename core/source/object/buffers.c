// SPDX-License-Identifier: GPL-2.0-only
/* An object's ring buffers and perf event arrays, and the struct that each carries. */
#include <argz.h>

#include "base/escape.h"
#include "process/dwarf/types.h"
#include "record/flatten.h"
#include "source/object/internal.h"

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
static struct ctype unused_struct(const struct object *o)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	struct ctype found = {};

	for (u32 id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *t = btf__type_by_id(btf, id);
		struct ctype type = { .btf = btf, .id = t->type };
		const char *name = declared_name(btf, t), *used = NULL;

		if (!btf_is_var(t) || btf_var(t)->linkage != BTF_VAR_GLOBAL_ALLOCATED)
			continue;
		if (ctype_pointee(type).btf)
			type = ctype_pointee(type);
		if (!is_struct(type) || bpf_object__find_map_by_name(o->bpf, name))
			continue;
		while ((used = argz_next(o->used.data, o->used.length, used)) && !streq(used, name))
			;
		if (used)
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

	for (size_t i = 0; !word && i < o->use.word_count; i++)
		if (!o->use.words[i].is_variable && streq(o->use.words[i].name, b->name))
			word = &o->use.words[i];
	if (word && struct_find(o, word, spare, &type, d))
		return diag_code(d);
	b->is_inferred = !is_struct(type);
	if (b->is_inferred)
		type = o->buffer_count == 1 ? unused_struct(o) : (struct ctype){};
	if (!type.btf)
		return 0;
	escape_word(&name, ctype_name(type), strlen(ctype_name(type)));
	b->struct_name = arena_strdup(o->arena, text_string(&name));
	b->typed = &o->layouts[o->layout_count];
	ret = b->struct_name ? buffer_type_set(b, type, o->arena, d) : diag_no_memory(d);
	if (ret) {
		b->typed = NULL;
		if (word)
			d->column = word->value_column;
		return word || ret == -ENOMEM ? ret : 0;
	}
	b->typed->probe = o->use.probe;
	b->typed->site = b->name;
	o->layout_count++;
	return 0;
}

/* The buffers' layouts follow those of the calls in the object's array, where they get their ids. */
static int buffers_decode(struct object *o, struct diag *d)
{
	struct layout *all =
		arena_alloc(o->arena, (o->call_count + 2 * o->buffer_count) * sizeof(*all));
	struct btf *spare = all ? btf__new_empty() : NULL;
	int ret = 0;

	if (!spare)
		return diag_no_memory(d);
	for (size_t i = 0; i < o->call_count; i++)
		all[i] = o->layouts[i];
	o->layouts = all;
	for (struct buffer *b = o->buffers; !ret && b < o->buffers + o->buffer_count; b++) {
		ret = buffer_decode(o, b, spare, d);
		b->raw = &all[o->layout_count++];
		*b->raw = (struct layout){ .probe = o->use.probe, .site = b->name, .is_raw = true };
	}
	btf__free(spare);
	return ret;
}

bool buffer_exists(const struct object *o, const char *name)
{
	for (size_t i = 0; i < o->buffer_count; i++)
		if (streq(o->buffers[i].name, name))
			return true;
	return false;
}

int buffers_find(struct object *o, struct diag *d)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf) {
		bool is_perf = bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
		struct buffer *b;

		if (o->use.program ||
		    (is_perf ? !o->sends_to_perf : bpf_map__type(map) != BPF_MAP_TYPE_RINGBUF))
			continue;
		b = arena_push(o->arena, o->buffers, o->buffer_count);
		if (!b || !(b->name = arena_strdup(o->arena, bpf_map__name(map))))
			return diag_no_memory(d);
		if (!is_plain_name(b->name))
			return diag_fail(d, EINVAL, 0, "\"%s\" cannot name a map", b->name);
		b->is_perf = is_perf;
		b->fd = -1;
	}
	for (size_t i = 0; i < o->use.word_count; i++) {
		const struct object_word *word = &o->use.words[i];
		struct suggestion near = suggestion_for(word->name);

		if (word->is_variable || buffer_exists(o, word->name))
			continue;
		for (size_t n = 0; n < o->buffer_count; n++)
			suggestion_offer(&near, o->buffers[n].name);
		diag_set(d, ENOENT, word->column,
			 "the object sends to no ring buffer or perf event array \"%s\"",
			 word->name);
		return suggestion_add(&near, d);
	}
	return o->buffer_count ? buffers_decode(o, d) : 0;
}
