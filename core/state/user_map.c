// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include "kernel/system.h"
#include "state/user_map.h"

/* The kernel skips probes on a CPU that is in a map's system call, so batches are kept small. */
#define BATCH_BYTES (64 << 10)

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
	const void *types;
	u32 size;

	*out = *map;
	out->name = NULL;
	out->btf = NULL;
	out->fd = fcntl(map->fd, F_DUPFD_CLOEXEC, 0);
	if (out->fd < 0)
		return -errno;
	if (!map->btf)
		return 0;
	types = btf__raw_data(map->btf, &size);
	out->btf = types ? btf__new(types, size) : NULL;
	return out->btf ? 0 : -ENOMEM;
}

void user_map_free(struct user_map *copy)
{
	fd_close(&copy->fd);
	btf__free(copy->btf);
}

size_t user_map_value_count(const struct user_map *map)
{
	return map_type_is_per_cpu(map->type) ? max(libbpf_num_possible_cpus(), 1) : 1;
}

static size_t values_size(const struct user_map *map)
{
	if (!map_type_is_per_cpu(map->type))
		return map->value_size;
	return ALIGN((size_t)map->value_size, 8) * user_map_value_count(map);
}

size_t user_map_entry_size(const struct user_map *map)
{
	return ALIGN((size_t)map->key_size, 8) + ALIGN(values_size(map), 8);
}

static void entry_add(const struct user_map *map, const void *key, const void *values,
		      struct text *out)
{
	char *to = text_reserve(out, user_map_entry_size(map));

	if (!to)
		return;
	memcpy(to, key, map->key_size);
	memcpy(to + ALIGN(map->key_size, 8), values, values_size(map));
	text_commit(out, to + user_map_entry_size(map));
}

/* A map of stacks has no batch operations, but gives its ids in rising order. */
static int stacks_read(const struct user_map *map, struct text *frames, struct text *out)
{
	u32 id = UINT32_MAX; /* no stack has this id, so the first stack comes next */

	if (!text_reserve(frames, map->value_size))
		return -ENOMEM;
	for (u64 next = 0; !out->failed; next = id + 1ULL) {
		/* After a stack that has just been deleted, the kernel starts again. */
		do {
			if (bpf_map_get_next_key(map->fd, &id, &id))
				return errno == ENOENT ? 0 : -errno;
		} while (id < next);
		if (!bpf_map_lookup_elem(map->fd, &id, frames->data))
			entry_add(map, &id, frames->data, out);
	}
	return 0;
}

/* Unlike a walk from key to key, batches give no entry twice while a program deletes some. */
static int batches_read(const struct user_map *map, struct text *room, struct text *out)
{
	size_t wanted = max(BATCH_BYTES / user_map_entry_size(map), 1);
	size_t place_size = ALIGN(map->key_size + sizeof(u64), 8);
	bool has_begun = false;

	while (!out->failed) {
		char *place, *keys, *values;
		u32 count = wanted;
		int policy, ret;

		room->length = place_size * has_begun;
		if (!text_reserve(room, place_size + wanted * user_map_entry_size(map)))
			return -ENOMEM;
		place = room->data;
		keys = place + place_size;
		values = keys + wanted * map->key_size;
		policy = preemption_hold();
		ret = bpf_map_lookup_batch(map->fd, has_begun ? place : NULL, place, keys, values,
					   &count, NULL);
		preemption_release(policy);
		/* A bucket of a hash map comes whole or not at all. */
		if (ret == -ENOSPC) {
			wanted *= 2;
			continue;
		}
		if (ret && ret != -ENOENT)
			return ret;
		for (size_t i = 0; i < count; i++)
			entry_add(map, keys + i * map->key_size, values + i * values_size(map),
				  out);
		if (ret)
			break;
		has_begun = true;
	}
	return 0;
}

int user_map_read(const struct user_map *map, struct text *out)
{
	struct text room = {};
	int ret = (map->type == BPF_MAP_TYPE_STACK_TRACE ? stacks_read : batches_read)(map, &room,
										       out);

	text_free(&room);
	return out->failed ? -ENOMEM : ret;
}
