// SPDX-License-Identifier: GPL-2.0-only
/* An object's maps: whether they can be made here, what they take, and which have files. */
#include "record/flatten.h"
#include "source/object/internal.h"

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

static int listed_add(struct object *o, const struct bpf_map *map)
{
	const struct btf *btf = bpf_object__btf(o->bpf);
	u32 section = map_section_id(o, map);
	const char *name = section ? declared_name(btf, btf__type_by_id(btf, section)) :
				     bpf_map__name(map);
	struct user_map *listed;

	/* Global data loses its dot, which would hide the file, unless a map has that name. */
	if (section && !bpf_object__find_map_by_name(o->bpf, name + 1))
		name++;
	if (!map_type_can_be_listed(bpf_map__type(map)) ||
	    (bpf_map__is_internal(map) && !section) || !is_plain_name(name) ||
	    strlen(name) + strlen(".json") > NAME_MAX)
		return 0;
	listed = arena_push(o->arena, o->listed, o->listed_count);
	if (!listed)
		return -ENOMEM;
	*listed = (struct user_map){
		.name = arena_strdup(o->arena, name),
		.fd = -1,
		.type = bpf_map__type(map),
		.key_size = bpf_map__key_size(map),
		.value_size = bpf_map__value_size(map),
		.key_id = bpf_map__btf_key_type_id(map),
		.value_id = section ?: bpf_map__btf_value_type_id(map),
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
					 o->use.path, LIMIT_OBJECT_MAPS);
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
		if (!o->use.program && listed_add(o, map))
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
	size_t cpu_count = o->maps->host->cpu_count;
	struct bpf_map *map;

	bpf_object__for_each_map(map, o->bpf) {
		const char *what = arena_printf(o->arena, "the map %s", bpf_map__name(map));
		bool is_perf = bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
		u32 size = is_perf ? sizeof(u32) : 0;
		/* A pinned map would outlast the mount. */
		int ret = bpf_map__set_pin_path(map, NULL);

		if (!ret && is_perf)
			ret = bpf_map__set_max_entries(map,
						       max(bpf_map__max_entries(map), cpu_count));
		/* A buffer may declare the type that it carries, which the kernel would refuse. */
		if (!ret && (is_perf || bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF))
			ret = bpf_map__set_key_size(map, size) ?:
								 bpf_map__set_value_size(map, size);
		if (ret || !what)
			return diag_errno(d, ret ?: ENOMEM, "cannot prepare the object's maps");
		if (charge_add(&o->charge, map_bytes(map, cpu_count), what, d))
			return diag_code(d);
	}
	return 0;
}

void maps_loaded(struct object *o)
{
	for (struct buffer *b = o->buffers; b && b < o->buffers + o->buffer_count; b++) {
		const struct bpf_map *map = bpf_object__find_map_by_name(o->bpf, b->name);

		b->fd = bpf_map__fd(map);
		b->ring_size = bpf_map__max_entries(map);
	}
	for (struct user_map *m = o->listed; m && m < o->listed + o->listed_count; m++) {
		char section[NAME_MAX + 1];

		snprintf(section, sizeof(section), ".%s", m->name);
		m->fd = bpf_map__fd(bpf_object__find_map_by_name(o->bpf, m->name) ?:
					    bpf_object__find_map_by_name(o->bpf, section));
		m->btf = bpf_object__btf(o->bpf);
		m->loaded_ns = now_ns();
	}
}
