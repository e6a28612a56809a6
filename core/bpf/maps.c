// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/mman.h>

#include "bpf/cgroups.h"
#include "bpf/maps.h"
#include "kernel/system.h"
#include "base/limits.h"

/* The kernel skips probes on a CPU that is in a map's system call, so batches are kept small. */
#define BATCH 256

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

int map_visit(int fd, size_t key_size, size_t value_size, map_visitor *visit, void *context)
{
	u8 *keys = malloc(BATCH * (key_size + value_size));
	int ret = keys ? 0 : -ENOMEM, status = 0;
	u64 batch;

	for (void *from = NULL; !ret && !status; from = &batch) {
		u8 *values = keys + BATCH * key_size;
		int policy = preemption_hold();
		u32 count = BATCH;

		status = (visit ? bpf_map_lookup_batch : bpf_map_lookup_and_delete_batch)(
			fd, from, &batch, keys, values, &count, NULL);
		preemption_release(policy);
		ret = status == -ENOENT ? 0 : status;
		for (u32 i = 0; visit && !ret && i < count; i++)
			ret = visit(context, fd, keys + i * key_size, values + i * value_size);
	}
	free(keys);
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
	struct shared fresh = { .size = size };
	size_t page = getpagesize();

	if (charge_add(&fresh.charge, ALIGN(size, page) + page, "its state", d))
		return diag_code(d);
	fresh.fd = map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(u32), size, 1, BPF_F_MMAPABLE, d);
	if (fresh.fd < 0)
		goto err_release;
	fresh.memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fresh.fd, 0);
	if (fresh.memory != MAP_FAILED) {
		*s = fresh;
		return 0;
	}
	diag_set_errno(d, errno, "cannot map a BPF array");
	close(fresh.fd);
err_release:
	charge_release(&fresh.charge);
	return diag_code(d);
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

static bool btf_is_named(int fd, const char *module)
{
	char name[64] = "";
	struct bpf_btf_info info = { .name = (u64)name, .name_len = sizeof(name) };
	u32 size = sizeof(info);

	return !bpf_obj_get_info_by_fd(fd, &info, &size) && info.kernel_btf && streq(name, module);
}

int module_btf_open(const char *module)
{
	u32 id = 0;
	int ret;

	while (!(ret = bpf_btf_get_next_id(id, &id))) {
		int fd = bpf_btf_get_fd_by_id(id);

		if (fd < 0 && fd != -ENOENT)
			return fd;
		if (fd >= 0 && btf_is_named(fd, module))
			return fd;
		fd_close(&fd);
	}
	return ret;
}

int span_map_open(struct span_maps *maps, int type, size_t room, struct charge *charge,
		  const char *what, struct diag *d)
{
	size_t each = hash_element_bytes(maps->key_size, maps->value_size);
	bool is_ahead = maps->slot_size || (room * each <= SPAN_AHEAD_MAX &&
					    budget_allows(2 * room * each, CLAIM_LASTING));

	if (!is_ahead)
		room = hash_map_room(room, allocation_size(each));
	maps->entry_bytes = is_ahead ? 0 : allocation_size(each);
	if (charge_add(charge, hash_map_bytes(room) + is_ahead * room * each, what, d))
		return diag_code(d);
	maps->fd = map_create(type, "tracefs_span", maps->key_size, maps->value_size, room,
			      is_ahead ? 0 : BPF_F_NO_PREALLOC, d);
	return min(maps->fd, 0);
}

int scope_maps_open(struct scope_maps *m, struct diag *d)
{
	int ret;

	if (m->pids.memory)
		return 0;
	ret = shared_open(&m->pids, "tracefs_scope", sizeof(struct scope_state), d);
	if (ret)
		return ret;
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
	int own = map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(u32), size, 1, 0, d);

	for (u32 id = 0; own >= 0 && !bpf_map_get_next_id(id, &id);) {
		struct bpf_map_info info = {};
		int fd = bpf_map_get_fd_by_id(id);

		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) &&
		    streq(info.name, name) && info.value_size == size) {
			close(own);
			return fd;
		}
		fd_close(&fd);
	}
	return own;
}

int host_maps_open(struct host_maps *m, int cpu_count, struct diag *d)
{
	long frames = system_number("/proc/sys/kernel/perf_event_max_stack");
	int ret;

	m->cpu_count = cpu_count;
	m->memory_ceiling = budget_ceiling(CLAIM_LASTING);
	m->stack_frames = LIMIT_FRAMES;
	if (frames >= 0 && frames < LIMIT_FRAMES)
		m->stack_frames = (int)frames;
	ret = shared_open(&m->excluded, "tracefs_exclude", sizeof(struct pid_set), d);
	if (ret)
		return ret;
	m->scratch_fd = m->alarm_fd = m->guards_fd = m->cgroups_fd = m->orc.unloads_fd = -1;
	ret = shared_open(&m->state, "tracefs_host",
			  sizeof(struct host_state) + cpu_count * sizeof(u64), d);
	if (ret)
		return ret;
	ret = charge_add(&m->charge,
			 (sizeof(struct scratch) * SCRATCH_COUNT + GUARD_BYTES) * cpu_count,
			 "each CPU's room for a record", d);
	if (ret)
		return ret;
	m->guards_fd = guards_open(cpu_count, d);
	if (m->guards_fd < 0)
		return m->guards_fd;
	m->alarm_fd = map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_alarm", 0, 0, getpagesize(), 0, d);
	if (m->alarm_fd < 0)
		return m->alarm_fd;
	if (charge_add(&m->charge, hash_map_bytes(LIMIT_CGROUPS), "the names of cgroups", d))
		return diag_code(d);
	m->cgroups_fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_names", sizeof(u64),
				   sizeof(struct cgroup_entry), LIMIT_CGROUPS, BPF_F_NO_PREALLOC,
				   d);
	if (m->cgroups_fd < 0)
		return m->cgroups_fd;
	m->scratch_fd = map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "tracefs_scratch", sizeof(u32),
				   sizeof(struct scratch), SCRATCH_COUNT, 0, d);
	return min(m->scratch_fd, 0);
}

void host_maps_close(struct host_maps *m)
{
	if (!m->excluded.memory)
		return;
	fd_close(&m->scratch_fd);
	fd_close(&m->alarm_fd);
	fd_close(&m->guards_fd);
	fd_close(&m->cgroups_fd);
	fd_close(&m->orc.unloads_fd);
	shared_close(&m->orc.shared);
	charge_release(&m->charge);
	shared_close(&m->state);
	shared_close(&m->excluded);
}
