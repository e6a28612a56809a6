// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/ctype.h"
#include "record/field.h"
#include "record/flatten.h"
#include "record/stack.h"
#include "state/entries.h"

/* Every leaf's name starts with this stem, which is not shown. */
#define STEM "_"

struct listing {
	const struct user_map *map;
	struct sink sink;
	struct arena arena;
	struct leaves key, value;
};

/* Data with no type shows as a number if it has the size of one, and otherwise as bytes. */
static int leaves_by_size(struct listing *l, size_t size, struct leaves *out)
{
	const struct type *number = type_decimal(size, false);

	*out = (struct leaves){};
	for (size_t at = 0; at < size; at += UINT16_MAX) {
		struct leaf *leaf = arena_push(&l->arena, out->items, out->count);

		if (!leaf)
			return -ENOMEM;
		leaf->field = field_of_type(number ?: type_hex(1), 0);
		leaf->field.count = number ? 0 : min(size - at, UINT16_MAX);
		leaf->field.name = at ? arena_printf(&l->arena, STEM ".%zu", at) : STEM;
		leaf->offset = at;
	}
	return l->arena.failed ? -ENOMEM : 0;
}

static int leaves_find(struct listing *l, u32 type_id, size_t size, struct leaves *out)
{
	const struct ctype type = { .btf = l->map->btf, .id = type_id };
	struct diag d;
	int ret = -EINVAL;

	if (type.btf && type_id && ctype_size(type) == size)
		ret = type_flatten(type, STEM, &l->arena, out, &d);
	return !ret || ret == -ENOMEM ? ret : leaves_by_size(l, size, out);
}

/* Prints NAME.MEMBER=VALUE for each leaf, or in JSON one value or an object of them. */
static void leaves_print(struct sink *sink, const char *name, const struct leaves *leaves,
			 const u8 *data)
{
	bool json = sink_is_json(sink);
	bool is_object = json && (leaves->count != 1 || !streq(leaves->items->field.name, STEM));

	text_puts(sink->out, is_object ? "{" : "");
	for (size_t i = 0; i < leaves->count; i++) {
		const struct leaf *leaf = &leaves->items[i];
		const char *member = leaf->field.name + strlen(STEM);

		if (is_object)
			text_printf(sink->out, "%s\"%s\":", i ? "," : "",
				    member + (*member == '.'));
		else if (!json)
			text_printf(sink->out, "%s%s%s=", i ? " " : "", name, member);
		field_print(sink, &leaf->field, data + leaf->offset,
			    field_fixed_size(&leaf->field));
	}
	text_puts(sink->out, is_object ? "}" : "");
}

/* Prints a stack, which ends at its first 0. A stack that fills the value may have been cut. */
static void frames_print(struct listing *l, const u8 *value)
{
	const struct field f = field_of_type(&type_kstack, 0);
	const u64 *frames = (const u64 *)value;
	size_t room = l->map->value_size / sizeof(u64), count = 0;

	while (count < room && frames[count])
		count++;
	text_puts(l->sink.out, sink_is_json(&l->sink) ? "" : "value=");
	stack_print(&l->sink, &f, value, count * sizeof(u64), count == room);
}

static void values_print(struct listing *l, const u8 *values)
{
	bool json = sink_is_json(&l->sink);
	struct text *out = l->sink.out;

	text_puts(out, json ? ",\"values\":[" : "");
	for (size_t cpu = 0; cpu < user_map_value_count(l->map); cpu++) {
		char name[32];

		snprintf(name, sizeof(name), "cpu%zu", cpu);
		if (cpu || !json)
			text_putc(out, json ? ',' : ' ');
		leaves_print(&l->sink, name, &l->value,
			     values + cpu * ALIGN(l->map->value_size, 8));
	}
	text_puts(out, json ? "]" : "");
}

static void entry_print(struct listing *l, const u8 *entry)
{
	const u8 *value = entry + ALIGN(l->map->key_size, 8);
	bool json = sink_is_json(&l->sink);
	struct text *out = l->sink.out;

	text_puts(out, json ? "{\"key\":" : "");
	leaves_print(&l->sink, "key", &l->key, entry);
	if (map_type_is_per_cpu(l->map->type)) {
		values_print(l, value);
	} else {
		text_puts(out, json ? ",\"value\":" : " ");
		if (l->map->has_frames)
			frames_print(l, value);
		else
			leaves_print(&l->sink, "value", &l->value, value);
	}
	text_puts(out, json ? "}\n" : "\n");
}

static int leaf_order(const struct leaf *leaf, const u8 *a, const u8 *b)
{
	const struct field *f = &leaf->field;
	u64 sign = f->is_signed ? 1ULL << 63 : 0;

	if (!field_is_number(f))
		return memcmp(a, b, field_fixed_size(f));
	return compare(field_integer(f, a) ^ sign, field_integer(f, b) ^ sign);
}

static int by_key(const void *a, const void *b, void *key)
{
	const struct leaves *leaves = key;
	int order = 0;

	for (const struct leaf *leaf = leaves->items;
	     !order && leaf < leaves->items + leaves->count; leaf++)
		order = leaf_order(leaf, (const u8 *)a + leaf->offset,
				   (const u8 *)b + leaf->offset);
	return order;
}

static int keys_print(struct listing *l, struct text *entries)
{
	const struct user_map *map = l->map;
	size_t size = user_map_entry_size(map);

	if (leaves_find(l, map->key_id, map->key_size, &l->key) ||
	    leaves_find(l, map->value_id, map->value_size, &l->value))
		return -ENOMEM;
	qsort_r(entries->data, entries->length / size, size, by_key, &l->key);
	for (size_t at = 0; at < entries->length && !l->sink.out->failed; at += size)
		entry_print(l, (const u8 *)entries->data + at);
	return 0;
}

static int variable_print(struct listing *l, const struct btf_var_secinfo *place, const u8 *data)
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
	leaves_print(&l->sink, name, &l->value, data + place->offset);
	text_puts(out, json ? "}\n" : "\n");
	return 0;
}

int entries_print(const struct user_map *map, enum style style, const struct ksyms *ksyms,
		  struct text *out)
{
	const struct btf_type *value = map->btf ? btf__type_by_id(map->btf, map->value_id) : NULL;
	struct listing l = { map,
			     .sink = { out, style, ksyms, .when = { map->loaded_ns, FOREVER } } };
	struct text entries = {};
	int ret = user_map_read(map, &entries);

	if (!ret && entries.length && value && btf_is_datasec(value)) {
		/* Global data is one entry, and each of its variables gets a line. */
		const u8 *data = (const u8 *)entries.data + ALIGN(map->key_size, 8);

		for (int i = 0; !ret && i < btf_vlen(value); i++)
			ret = variable_print(&l, btf_var_secinfos(value) + i, data);
	} else if (!ret && entries.length) {
		ret = keys_print(&l, &entries);
	}
	text_free(&entries);
	text_free(&l.sink.scratch);
	arena_free(&l.arena);
	return ret;
}
