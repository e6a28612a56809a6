// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include "bpf/maps.h"
#include "state/user_map.h"

/* Every leaf's name starts with this stem, which is not shown. */
#define STEM "_"

struct listing {
	const struct user_map *map;
	size_t cpu_count; /* 0, or a key has so many values, each padded to 8 bytes */
	size_t values_size, value_at, entry_size;
	struct text entries; /* each is a key and its values, both padded to 8 bytes */
	struct sink sink;
	struct arena arena;
	struct layout key, value;
};

bool map_type_is_per_cpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

bool map_type_can_be_listed(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_HASH ||
	       type == BPF_MAP_TYPE_LRU_HASH || type == BPF_MAP_TYPE_LPM_TRIE ||
	       type == BPF_MAP_TYPE_STACK_TRACE || map_type_is_per_cpu(type);
}

int user_map_copy(const struct user_map *map, struct user_map *out)
{
	u32 size;
	const void *raw = map->btf ? btf__raw_data(map->btf, &size) : NULL;

	*out = *map;
	out->name = NULL;
	out->btf = raw ? btf__new(raw, size) : NULL;
	out->fd = fcntl(map->fd, F_DUPFD_CLOEXEC, 0);
	if (out->fd < 0)
		return -errno;
	return map->btf && !out->btf ? -ENOMEM : 0;
}

void user_map_free(struct user_map *copy)
{
	fd_close(&copy->fd);
	btf__free(copy->btf);
}

static int entry_add(void *listing, int map_fd, const void *key, const void *values)
{
	struct listing *l = listing;
	char *to = text_reserve(&l->entries, l->entry_size);

	if (!to)
		return -ENOMEM;
	memcpy(to, key, l->map->key_size);
	memcpy(to + l->value_at, values, l->values_size);
	text_commit(&l->entries, to + l->entry_size);
	return 0;
}

/* A map of stacks has no batch operations, but gives its ids in rising order. */
static int stacks_read(struct listing *l)
{
	u32 id = UINT32_MAX; /* no stack has this id, so the first stack comes next */
	char *to;

	for (u64 next = 0; (to = text_reserve(&l->entries, l->entry_size)); next = id + 1ULL) {
		/* After a stack that has just been deleted, the kernel starts again. */
		do {
			if (bpf_map_get_next_key(l->map->fd, &id, &id))
				return errno == ENOENT ? 0 : -errno;
		} while (id < next);
		memcpy(to, &id, sizeof(id));
		if (!bpf_map_lookup_elem(l->map->fd, &id, to + l->value_at))
			text_commit(&l->entries, to + l->entry_size);
	}
	return -ENOMEM;
}

static int leaves_find(struct listing *l, u32 type_id, size_t size, struct layout *out)
{
	const struct ctype type = { .btf = l->map->btf, .id = type_id };
	const struct type *number = type_decimal(size, false);
	struct diag d;
	int ret = -EINVAL;

	if (type.btf && type_id && ctype_size(type) == size)
		ret = layout_of_type(out, type, STEM, &l->arena, &d);
	if (!ret || ret == -ENOMEM)
		return ret;

	/* Data with no type shows as a number if it has the size of one, and otherwise as bytes. */
	*out = (struct layout){};
	for (size_t at = 0; at < size; at += UINT16_MAX) {
		struct field *leaf = arena_push(&l->arena, out->fields, out->field_count);

		if (!leaf)
			return -ENOMEM;
		*leaf = field_of_type(number ?: type_hex(1), 0);
		leaf->offset = (int)at;
		leaf->count = number ? 0 : min(size - at, UINT16_MAX);
		leaf->name = at ? arena_printf(&l->arena, STEM ".%zu", at) : STEM;
	}
	return l->arena.failed ? -ENOMEM : 0;
}

/* Prints NAME.MEMBER=VALUE for each leaf, or in JSON one value or an object of them. */
static void leaves_print(struct sink *sink, const char *name, const struct layout *leaves,
			 const u8 *data)
{
	bool json = sink_is_json(sink);
	bool is_object = json && (leaves->field_count != 1 || !streq(leaves->fields->name, STEM));

	text_puts(sink->out, is_object ? "{" : "");
	for (size_t i = 0; i < leaves->field_count; i++) {
		const struct field *leaf = &leaves->fields[i];
		const char *member = leaf->name + strlen(STEM);

		if (is_object)
			text_printf(sink->out, "%s\"%s\":", i ? "," : "",
				    member + (*member == '.'));
		else if (!json)
			text_printf(sink->out, "%s%s%s=", i ? " " : "", name, member);
		field_print(sink, leaf, data, leaf->offset + field_fixed_size(leaf));
	}
	text_puts(sink->out, is_object ? "}" : "");
}

static void entry_print(struct listing *l, const u8 *entry)
{
	const u8 *value = entry + l->value_at;
	bool json = sink_is_json(&l->sink);
	struct text *out = l->sink.out;

	text_puts(out, json ? "{\"key\":" : "");
	leaves_print(&l->sink, "key", &l->key, entry);
	if (l->cpu_count) {
		text_puts(out, json ? ",\"values\":[" : " ");
		for (size_t cpu = 0; cpu < l->cpu_count; cpu++) {
			char name[32];

			snprintf(name, sizeof(name), "cpu%zu", cpu);
			if (cpu)
				text_putc(out, json ? ',' : ' ');
			leaves_print(&l->sink, name, &l->value,
				     value + cpu * ALIGN(l->map->value_size, 8));
		}
		text_puts(out, json ? "]" : "");
	} else if (l->map->has_frames) {
		const struct field f = field_of_type(&type_kstack, 0);
		struct bytes stack = { (const char *)value, 0 };
		size_t room = l->values_size / sizeof(u64) * sizeof(u64);

		/* A stack ends at its first 0. One that fills the value may have been cut. */
		while (stack.size < room && *(const u64 *)(value + stack.size))
			stack.size += sizeof(u64);
		text_puts(out, json ? ",\"value\":" : " value=");
		stack_print(&l->sink, &f, stack, stack.size == room);
	} else {
		text_puts(out, json ? ",\"value\":" : " ");
		leaves_print(&l->sink, "value", &l->value, value);
	}
	text_puts(out, json ? "}\n" : "\n");
}

static int by_key(const void *left, const void *right, void *key)
{
	const struct layout *leaves = key;
	int order = 0;

	for (size_t i = 0; !order && i < leaves->field_count; i++) {
		const struct field *f = &leaves->fields[i];
		const void *a = left + f->offset, *b = right + f->offset;
		u64 sign = f->is_signed ? 1ULL << 63 : 0;

		if (field_is_number(f))
			order = compare(field_integer(f, a) ^ sign, field_integer(f, b) ^ sign);
		else
			order = memcmp(a, b, field_fixed_size(f));
	}
	return order;
}

static int variable_print(struct listing *l, const struct btf_var_secinfo *place)
{
	const struct btf_type *variable = btf__type_by_id(l->map->btf, place->type);
	bool json = sink_is_json(&l->sink);
	struct text *out = l->sink.out;
	const char *name;

	if (!variable || !btf_is_var(variable) || !place->size ||
	    (size_t)place->offset + place->size > l->map->value_size)
		return 0;
	name = declared_name(l->map->btf, variable);
	if (!is_plain_name(name))
		return 0;
	if (leaves_find(l, variable->type, place->size, &l->value))
		return -ENOMEM;
	if (json)
		text_printf(out, "{\"key\":\"%s\",\"value\":", name);
	leaves_print(&l->sink, name, &l->value,
		     (const u8 *)l->entries.data + l->value_at + place->offset);
	text_puts(out, json ? "}\n" : "\n");
	return 0;
}

static void listing_free(struct listing *l)
{
	text_free(&l->entries);
	text_free(&l->sink.scratch);
	arena_free(&l->arena);
}

int entries_print(const struct user_map *map, enum style style, const struct ksyms *ksyms,
		  struct text *out)
{
	const struct btf_type *value = map->btf ? btf__type_by_id(map->btf, map->value_id) : NULL;
	struct listing l __cleanup(listing_free) = { map, .values_size = map->value_size };
	int ret;

	if (map_type_is_per_cpu(map->type)) {
		l.cpu_count = max(libbpf_num_possible_cpus(), 1);
		l.values_size = ALIGN(l.values_size, 8) * l.cpu_count;
	}
	l.value_at = ALIGN((size_t)map->key_size, 8);
	l.entry_size = l.value_at + ALIGN(l.values_size, 8);
	l.sink = (struct sink){ out, style, ksyms, .when = { map->loaded_ns, FOREVER } };
	if (map->type == BPF_MAP_TYPE_STACK_TRACE)
		ret = stacks_read(&l);
	else
		ret = map_visit(map->fd, map->key_size, l.values_size, entry_add, &l);
	if (ret || !l.entries.length)
		return ret;

	/* Global data is one entry, and each of its variables gets a line. */
	if (value && btf_is_datasec(value)) {
		for (int i = 0; !ret && i < btf_vlen(value); i++)
			ret = variable_print(&l, btf_var_secinfos(value) + i);
		return ret;
	}
	if (leaves_find(&l, map->key_id, map->key_size, &l.key) ||
	    leaves_find(&l, map->value_id, map->value_size, &l.value))
		return -ENOMEM;
	qsort_r(l.entries.data, l.entries.length / l.entry_size, l.entry_size, by_key, &l.key);
	for (size_t at = 0; at < l.entries.length && !out->failed; at += l.entry_size)
		entry_print(&l, (const u8 *)l.entries.data + at);
	return 0;
}
