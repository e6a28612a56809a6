// SPDX-License-Identifier: GPL-2.0-only
/* An object's ring buffers and perf event arrays, and the struct that each carries. */
#include "base/escape.h"
#include "record/flatten.h"
#include "source/object/internal.h"

static bool is_struct(struct ctype type)
{
	return btf_is_composite(ctype_bare(type)) && ctype_size(type);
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

static bool is_used(const struct object *o, const char *symbol)
{
	for (size_t i = 0; i < o->usage.used_count; i++)
		if (streq(o->usage.used[i], symbol))
			return true;
	return false;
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

		if (!btf_is_var(t) || btf_var(t)->linkage != BTF_VAR_GLOBAL_ALLOCATED)
			continue;
		if (ctype_pointee(type).btf)
			type = ctype_pointee(type);
		if (!is_struct(type) ||
		    bpf_object__find_map_by_name(o->bpf, declared_name(btf, t)) ||
		    is_used(o, declared_name(btf, t)))
			continue;
		if (found.btf && ctype_bare(found) != ctype_bare(type))
			return (struct ctype){};
		found = type;
	}
	return found;
}

static int word_check(const struct object *o, const struct object_word *word, struct diag *d)
{
	struct suggestion near = suggestion_for(word->name);

	for (size_t i = 0; i < o->buffer_count; i++) {
		if (streq(o->buffers[i].name, word->name))
			return 0;
		suggestion_offer(&near, o->buffers[i].name);
	}
	diag_set(d, ENOENT, word->column,
		 "the object sends to no ring buffer or perf event array \"%s\"", word->name);
	return suggestion_add(&near, d);
}

/* The struct comes from the ctl line, else from __type(value, ...), else an unused variable. */
static int buffer_decode(struct object *o, struct buffer *b, struct btf *spare, struct diag *d)
{
	const struct object_word *word = NULL;
	const struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, b->name);
	struct ctype type = { .btf = bpf_object__btf(o->bpf),
			      .id = bpf_map__btf_value_type_id(map) };
	struct text name = {};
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
	text_free(&name);
	b->typed = arena_new(o->arena, struct layout);
	ret = b->struct_name && b->typed ? buffer_type_set(b, type, o->arena, d) :
					   diag_no_memory(d);
	if (!ret)
		return 0;
	b->typed = NULL;
	if (word)
		d->column = word->value_column;
	return word || ret == -ENOMEM ? ret : 0;
}

/* Adds the map to the object's buffers, if the object sends records to it. */
static int buffer_add(struct object *o, const struct bpf_map *map, struct diag *d)
{
	bool is_perf = bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
	struct buffer *b;

	if (is_perf ? !o->usage.sends_to_perf : bpf_map__type(map) != BPF_MAP_TYPE_RINGBUF)
		return 0;
	b = arena_push(o->arena, o->buffers, o->buffer_count);
	if (!b || !(b->name = arena_strdup(o->arena, bpf_map__name(map))))
		return diag_no_memory(d);
	if (!is_plain_name(b->name))
		return diag_fail(d, EINVAL, 0, "\"%s\" cannot name a map", b->name);
	b->is_perf = is_perf;
	b->fd = -1;
	return 0;
}

/* Moves the buffers' layouts into the object's array, where they get their ids. */
static int layouts_add(struct object *o, struct diag *d)
{
	size_t count = o->layout_count;
	struct layout *all = arena_alloc(o->arena, (count + 2 * o->buffer_count) * sizeof(*all));

	if (!all)
		return diag_no_memory(d);
	for (size_t i = 0; i < count; i++)
		all[i] = o->layouts[i];
	for (struct buffer *b = o->buffers; b < o->buffers + o->buffer_count; b++) {
		if (b->typed) {
			all[count] = *b->typed;
			b->typed = &all[count++];
			b->typed->probe = o->use.probe;
			b->typed->site = b->name;
		}
		b->raw = &all[count++];
		*b->raw = (struct layout){ .probe = o->use.probe, .site = b->name, .is_raw = true };
	}
	o->layouts = all;
	o->layout_count = count;
	return 0;
}

static int buffers_decode(struct object *o, struct diag *d)
{
	struct btf *spare = btf__new_empty();
	int ret = spare ? 0 : diag_no_memory(d);

	for (size_t i = 0; !ret && i < o->buffer_count; i++)
		ret = buffer_decode(o, &o->buffers[i], spare, d);
	btf__free(spare);
	return ret ?: layouts_add(o, d);
}

int buffers_find(struct object *o, struct diag *d)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf)
		if (!o->use.program && buffer_add(o, map, d))
			return diag_code(d);
	for (size_t i = 0; i < o->use.word_count; i++)
		if (!o->use.words[i].is_variable && word_check(o, &o->use.words[i], d))
			return diag_code(d);
	return o->buffer_count ? buffers_decode(o, d) : 0;
}
