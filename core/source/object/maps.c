// SPDX-License-Identifier: GPL-2.0-only
/*
 * An object's maps: whether they can be made here, what they take, and which have files. Some hold
 * global variables, whose first value VARIABLE=VALUE sets and checks against the type.
 */
#include <tracefs/tracefs.bpf.h>

#include "base/number.h"
#include "source/object/object.h"

#define STACK_HEAD_BYTES 32
/* These types are newer than the headers of some systems. */
#define MAP_TYPE_CGRP_STORAGE 32
#define MAP_TYPE_ARENA 33

/* A storage map has no max_entries: its entries are kept with tasks, sockets and so on. */
static bool is_storage(u32 type)
{
	return type == BPF_MAP_TYPE_SK_STORAGE || type == BPF_MAP_TYPE_INODE_STORAGE ||
	       type == BPF_MAP_TYPE_TASK_STORAGE || type == BPF_MAP_TYPE_CGROUP_STORAGE ||
	       type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE || type == MAP_TYPE_CGRP_STORAGE;
}

/* Returns the section of global variables that a map holds, or NULL if it holds none. */
static const struct btf_type *map_section(const struct btf *btf, const struct bpf_map *map)
{
	u32 id = bpf_map__is_internal(map) ? bpf_map__btf_value_type_id(map) : 0;
	const struct btf_type *t = id ? btf__type_by_id(btf, id) : NULL;
	const char *name = t && btf_is_datasec(t) ? declared_name(btf, t) : "";
	bool is_data = skip_prefix(name, ".bss") || skip_prefix(name, ".data") ||
		       skip_prefix(name, ".rodata");

	return is_data && !streq(name, TRACEFS_BPF_SECTION) ? t : NULL;
}

static int listed_add(struct object *o, const struct bpf_map *map)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	const struct btf_type *section = map_section(btf, map);
	const char *name = section ? declared_name(btf, section) : bpf_map__name(map);
	struct user_map *listed;

	/* Global data loses its dot, which would hide the file, unless a map has that name. */
	if (section && !bpf_object__find_map_by_name(o->bpf, name + 1))
		name++;
	if (!map_type_can_be_listed(bpf_map__type(map)) ||
	    (bpf_map__is_internal(map) && !section) || !is_plain_name(name) ||
	    strlen(name) + strlen(".json") > NAME_MAX)
		return 0;
	listed = arena_push(o->arena, o->result->maps, o->result->map_count);
	if (!listed)
		return -ENOMEM;
	*listed = (struct user_map){
		.name = arena_strdup(o->arena, name),
		.fd = -1,
		.type = bpf_map__type(map),
		.key_size = bpf_map__key_size(map),
		.value_size = bpf_map__value_size(map),
		.key_id = bpf_map__btf_key_type_id(map),
		.value_id = bpf_map__btf_value_type_id(map),
		.has_frames = bpf_map__type(map) == BPF_MAP_TYPE_STACK_TRACE &&
			      !(bpf_map__map_flags(map) & BPF_F_STACK_BUILD_ID),
	};
	return listed->name ? 0 : -ENOMEM;
}

int maps_find(struct object *o, struct diag *d)
{
	struct bpf_map *map;
	size_t count = 0;

	bpf_object__for_each_map(map, o->bpf) {
		enum bpf_map_type type = bpf_map__type(map);
		const char *lacking = NULL;

		if (++count > LIMIT_OBJECT_MAPS)
			return diag_fail(d, E2BIG, 0, "%s has more maps than the limit of %d",
					 o->path, LIMIT_OBJECT_MAPS);
		if (map_type_can_be_listed(type) && !bpf_map__value_size(map))
			lacking = "value_size";
		if (!bpf_map__max_entries(map) && type != BPF_MAP_TYPE_PERF_EVENT_ARRAY &&
		    !is_storage(type))
			lacking = "max_entries";
		if (lacking && !bpf_map__is_internal(map))
			return diag_fail(d, EINVAL, 0,
					 "the map %s has no size, which its own loader must set; "
					 "add __uint(%s, N) to it",
					 bpf_map__name(map), lacking);
		if (!o->program && listed_add(o, map))
			return diag_no_memory(d);
	}
	return 0;
}

/* Returns what a map takes when it is full, since its programs do not ask the budget. */
static size_t map_bytes(const struct bpf_map *map, size_t cpu_count)
{
	size_t entries = bpf_map__max_entries(map), key = bpf_map__key_size(map);
	size_t value = ALIGN((size_t)bpf_map__value_size(map), 8), each;
	size_t copies = map_type_is_per_cpu(bpf_map__type(map)) ? cpu_count : 0;
	size_t fixed = 4UL * getpagesize();

	switch ((u32)bpf_map__type(map)) {
	case BPF_MAP_TYPE_RINGBUF:
	case BPF_MAP_TYPE_USER_RINGBUF:
		each = 1;
		break;
	case MAP_TYPE_ARENA:
		each = getpagesize();
		break;
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_LPM_TRIE:
		each = hash_element_bytes(key, copies ? sizeof(u64) : value);
		if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC)
			each = allocation_size(each);
		each += copies * value;
		fixed += hash_map_bytes(entries);
		break;
	case BPF_MAP_TYPE_STACK_TRACE:
		each = STACK_HEAD_BYTES + 2 * sizeof(u64) + value;
		break;
	default:
		each = copies ? sizeof(u64) + copies * value : value;
	}
	/* The cap keeps a size that is beyond any budget from wrapping around. */
	return fixed + min(entries, SIZE_MAX / 4 / max(each, 1)) * each;
}

int maps_prepare(struct object *o, struct diag *d)
{
	size_t cpu_count = o->attacher->maps->host->cpu_count;
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf) {
		const char *what = path_format("the map %s", bpf_map__name(map));
		bool is_perf = bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY;

		/* A pinned map would outlast the mount. No setter here can fail before the load. */
		bpf_map__set_pin_path(map, NULL);
		if (is_perf)
			bpf_map__set_max_entries(map, max(bpf_map__max_entries(map), cpu_count));
		/* A buffer may declare the type that it carries, which the kernel would refuse. */
		if (is_perf || bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF) {
			bpf_map__set_key_size(map, is_perf ? sizeof(u32) : 0);
			bpf_map__set_value_size(map, is_perf ? sizeof(u32) : 0);
		}
		if (charge_add(&o->charge, map_bytes(map, cpu_count), what, d))
			return diag_code(d);
	}
	return 0;
}

void maps_loaded(struct object *o)
{
	const struct resolution *r = o->result;

	for (struct buffer *b = r->buffers; b && b < r->buffers + r->buffer_count; b++) {
		const struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, b->name);

		b->fd = bpf_map__fd(map);
		b->ring_size = bpf_map__max_entries(map);
	}
	for (struct user_map *m = r->maps; m && m < r->maps + r->map_count; m++) {
		const char *section = path_format(".%s", m->name);

		m->fd = bpf_map__fd(bpf_object__find_map_by_name(o->bpf, m->name) ?:
					    bpf_object__find_map_by_name(o->bpf, section));
		m->btf = bpf_object__btf(o->bpf);
		m->loaded_ns = now_ns();
	}
}

/* Finds the variable of that name, and returns where its first value is kept; or else NULL. */
static u8 *variable_find(const struct object *o, struct suggestion *near, struct ctype *out)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf) {
		const struct btf_type *section = map_section(btf, map);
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

static int number_read(const struct field *f, const char *text, int column, u64 *out,
		       struct diag *d)
{
	int bits = f->bit_width ?: f->size * 8;
	u64 highest = ~0ULL >> (64 - bits) >> f->is_signed;
	s64 lowest = f->is_signed ? (s64)~highest : 0;

	if (f->is_bool) {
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

static int number_set(const struct field *f, const char *text, int column, u8 *to, struct diag *d)
{
	u64 mask = ~0ULL >> (64 - (f->bit_width ?: f->size * 8)) << f->bit_offset;
	u64 value, word = 0;

	if (number_read(f, text, column, &value, d))
		return diag_code(d);
	memcpy(&word, to, f->size);
	word = (word & ~mask) | (value << f->bit_offset & mask);
	memcpy(to, &word, f->size);
	return 0;
}

static int leaf_set(const struct field *f, char *text, int column, u8 *to, struct diag *d)
{
	size_t length = strlen(text), count = 0;
	char *rest = text;

	if (field_is_number(f))
		return number_set(f, text, column, to, d);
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
		if (number_set(f, item, item_column, to + count * f->size, d))
			return diag_code(d);
	}
	return 0;
}

int variable_set(struct object *o, const struct object_word *word, struct diag *d)
{
	const char *name = arena_strndup(o->arena, word->name, strcspn(word->name, "."));
	char *text = arena_strdup(o->arena, word->value);
	struct suggestion near = suggestion_for(name ?: "");
	struct layout leaves;
	struct ctype type;
	u8 *data;

	if (!name || !text)
		return diag_no_memory(d);
	data = variable_find(o, &near, &type);
	if (!data) {
		diag_set(d, ENOENT, word->column, "the object has no global variable \"%s\"", name);
		return suggestion_add(&near, d);
	}
	if (layout_of_type(&leaves, type, name, o->arena, d))
		return diag_code(d);
	if (may_be_folded(type))
		return diag_fail(d, EINVAL, word->column,
				 "the compiler has put the value of %s into the code; "
				 "declare it const volatile",
				 name);
	near = suggestion_for(word->name);
	for (const struct field *leaf = leaves.fields; leaf != fields_end(&leaves); leaf++) {
		if (streq(leaf->name, word->name))
			return leaf_set(leaf, text, word->value_column, data + leaf->offset, d);
		suggestion_offer(&near, leaf->name);
	}
	if (leaves.field_count && streq(word->name, name))
		return diag_fail(d, EINVAL, word->column, "set each member of %s, as in %s=VALUE",
				 name, leaves.fields->name);
	diag_set(d, ENOENT, word->column, "the object has no \"%s\"", word->name);
	return suggestion_add(&near, d);
}
