// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/mman.h>

#include "bpf/maps.h"
#include "kernel/system.h"

/* The kernel skips probes on a CPU that is in a map's system call, so batches are kept small. */
#define BATCH 256
#define BATCH_BYTES (64 << 10)
/* The place between two batches is a bucket's number, or a key of an array or a trie. */
#define PLACE_WORDS 33

/* A span's map of up to this size is preallocated. */
#define SPAN_AHEAD_MAX (16 << 20)

/* A map that allocates as it goes keeps room for this many, however full the budget is. */
#define ROOM_MIN 4096

/* These are the sizes of the kernel's struct bucket, and of a struct htab_elem with its link. */
#define HASH_BUCKET_BYTES 16
#define HASH_ELEMENT_HEAD 56

int map_create(int type, const char *name, size_t key_size, size_t value_size, size_t entries,
	       u32 flags, struct diag *d)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
	int fd = bpf_map_create(type, name, key_size, value_size, entries, &options);

	return fd < 0 ? system_refused(d, fd, "cannot create a BPF map") : fd;
}

/* Unlike a walk from key to key, batches give no entry twice while a program deletes some. */
int map_visit(int fd, size_t key_size, size_t value_size, map_visitor *visit, void *context)
{
	size_t each = key_size + value_size, wanted = min(BATCH_BYTES / each + 1, BATCH);
	u64 place[PLACE_WORDS], *from = NULL;
	int ret = 0, status = 0;

	while (!ret && status != -ENOENT) {
		size_t size = wanted * each;
		u8 *keys = budget_malloc(size, each > BATCH_BYTES ? CLAIM_PASSING : CLAIM_NEEDED);
		u32 count = wanted;
		u8 *values;
		int policy;

		if (!keys)
			return -ENOMEM;
		values = keys + wanted * key_size;
		policy = preemption_hold();
		status = (visit ? bpf_map_lookup_batch : bpf_map_lookup_and_delete_batch)(
			fd, from, place, keys, values, &count, NULL);
		preemption_release(policy);
		/* A bucket of a hash map comes whole or not at all. */
		if (status == -ENOSPC)
			wanted *= 2;
		else if (status != -ENOENT)
			ret = status;
		for (u32 i = 0; visit && !ret && i < count; i++)
			ret = visit(context, fd, keys + i * key_size, values + i * value_size);
		from = place;
		budget_free(keys, size);
	}
	return ret;
}

size_t hash_map_bytes(size_t entries)
{
	size_t buckets = 1;

	while (buckets < entries)
		buckets *= 2;
	return getpagesize() + buckets * HASH_BUCKET_BYTES;
}

/* Buckets for more keys than the budget can hold would be of no use, and would crowd them out. */
size_t hash_map_room(size_t wanted, size_t element_bytes)
{
	size_t room = min(wanted, budget_ceiling(CLAIM_LASTING) / element_bytes);

	while (room > ROOM_MIN && !budget_allows(2 * hash_map_bytes(room), CLAIM_LASTING))
		room /= 2;
	return room;
}

size_t hash_element_bytes(size_t key_size, size_t value_size)
{
	return HASH_ELEMENT_HEAD + ALIGN(key_size, 8) + ALIGN(value_size, 8);
}

/* The kernel's allocator has sizes of a power of two, and of 96 and 192. */
size_t allocation_size(size_t size)
{
	size_t rounded = 64;

	while (rounded < size)
		rounded *= 2;
	return rounded <= 256 && size <= rounded / 4 * 3 ? rounded / 4 * 3 : rounded;
}

int shared_open(struct shared *s, const char *name, size_t size, struct diag *d)
{
	struct charge charge __cleanup(charge_release) = {};
	int fd __cleanup(fd_close) = -1;
	size_t page = getpagesize();
	void *memory;

	if (charge_add(&charge, ALIGN(size, page) + page, "its state", d))
		return diag_code(d);
	fd = map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(u32), size, 1, BPF_F_MMAPABLE, d);
	if (fd < 0)
		return fd;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return diag_errno(d, errno, "cannot map a BPF array");
	*s = (struct shared){ fd_take(&fd), memory, size, charge };
	charge.bytes = 0;
	return 0;
}

void shared_close(struct shared *s)
{
	if (!s->memory)
		return;
	munmap(s->memory, s->size);
	close(s->fd);
	charge_release(&s->charge);
	*s = (struct shared){};
}

int module_btf_open(const char *module)
{
	int ret;

	for (u32 id = 0; !(ret = bpf_btf_get_next_id(id, &id));) {
		int fd __cleanup(fd_close) = bpf_btf_get_fd_by_id(id);
		char name[64] = "";
		struct bpf_btf_info info = { .name = (u64)name, .name_len = sizeof(name) };

		if (fd < 0 && fd != -ENOENT)
			return fd;
		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) &&
		    info.kernel_btf && streq(name, module))
			return fd_take(&fd);
	}
	return ret;
}

int span_map_open(struct span_maps *maps, int type, size_t room, const char *what, struct diag *d)
{
	size_t each = hash_element_bytes(maps->key_size, maps->value_size);
	bool is_ahead = maps->slot_size || (room * each <= SPAN_AHEAD_MAX &&
					    budget_allows(2 * room * each, CLAIM_LASTING));

	if (!is_ahead)
		room = hash_map_room(room, allocation_size(each));
	maps->entry_bytes = is_ahead ? 0 : allocation_size(each);
	if (charge_add(&maps->charge, hash_map_bytes(room) + is_ahead * room * each, what, d))
		return diag_code(d);
	maps->fd = map_create(type, "tracefs_span", maps->key_size, maps->value_size, room,
			      is_ahead ? 0 : BPF_F_NO_PREALLOC, d);
	return min(maps->fd, 0);
}

void span_map_close(struct span_maps *maps)
{
	fd_close(&maps->fd);
	shared_close(&maps->slots);
	charge_release(&maps->charge);
}

int scope_maps_open(struct scope_maps *m, struct diag *d)
{
	if (m->pids.memory)
		return 0;
	if (shared_open(&m->pids, "tracefs_scope", sizeof(struct scope_state), d))
		return diag_code(d);
	m->cgroup_fd = map_create(BPF_MAP_TYPE_CGROUP_ARRAY, "tracefs_cgroup", sizeof(u32),
				  sizeof(u32), 1, 0, d);
	if (m->cgroup_fd < 0)
		shared_close(&m->pids);
	return min(m->cgroup_fd, 0);
}

void scope_maps_close(struct scope_maps *m)
{
	if (m->pids.memory)
		fd_close(&m->cgroup_fd);
	shared_close(&m->pids);
}

/* Creates a map and then takes the oldest of its name, so mounts that start together agree. */
static int guards_open(int cpu_count, struct diag *d)
{
	static const char name[] = "tracefs_locks";
	size_t size = (size_t)GUARD_BYTES * cpu_count;
	int own __cleanup(fd_close) =
		map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(u32), size, 1, 0, d);

	for (u32 id = 0; own >= 0 && !bpf_map_get_next_id(id, &id);) {
		struct bpf_map_info info = {};
		int fd __cleanup(fd_close) = bpf_map_get_fd_by_id(id);

		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) &&
		    streq(info.name, name) && info.value_size == size)
			return fd_take(&fd);
	}
	return fd_take(&own);
}

int host_maps_open(struct host_maps *m, int cpu_count, struct diag *d)
{
	long frames = system_number("/proc/sys/kernel/perf_event_max_stack");
	size_t cpu_bytes = sizeof(struct scratch) * SCRATCH_COUNT + GUARD_BYTES;

	m->cpu_count = cpu_count;
	m->memory_ceiling = budget_ceiling(CLAIM_LASTING);
	m->stack_frames = frames < 0 ? LIMIT_FRAMES : (int)min(frames, LIMIT_FRAMES);
	m->orc.unloads_fd = -1;
	if (shared_open(&m->excluded, "tracefs_exclude", sizeof(struct pid_set), d) ||
	    shared_open(&m->state, "tracefs_host",
			sizeof(struct host_state) + cpu_count * sizeof(u64), d) ||
	    charge_add(&m->charge, cpu_bytes * cpu_count, "each CPU's room for a record", d) ||
	    charge_add(&m->charge, hash_map_bytes(LIMIT_CGROUPS), "the names of cgroups", d))
		return diag_code(d);

	m->guards_fd = guards_open(cpu_count, d);
	m->alarm_fd = map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_alarm", 0, 0, getpagesize(), 0, d);
	m->cgroups_fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_names", sizeof(u64),
				   sizeof(struct cgroup_entry), LIMIT_CGROUPS, BPF_F_NO_PREALLOC,
				   d);
	m->scratch_fd = map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "tracefs_scratch", sizeof(u32),
				   sizeof(struct scratch), SCRATCH_COUNT, 0, d);
	if (m->guards_fd < 0 || m->alarm_fd < 0 || m->cgroups_fd < 0 || m->scratch_fd < 0)
		return diag_code(d);
	return 0;
}
