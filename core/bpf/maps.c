// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/mman.h>

#include "bpf/maps.h"
#include "kernel/system.h"
#include "base/limits.h"

int map_create(int type, const char *name, size_t key_size, size_t value_size, size_t entries,
	       u32 flags, struct diag *d)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
	int fd = bpf_map_create(type, name, key_size, value_size, entries, &options);

	return fd < 0 ? system_refused(d, fd, "cannot create a BPF map") : fd;
}

int shared_open(struct shared *s, const char *name, size_t size, struct diag *d)
{
	int fd = map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(u32), size, 1, BPF_F_MMAPABLE, d);
	void *memory;

	if (fd < 0)
		return fd;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		diag_set_errno(d, errno, "cannot map a BPF array");
		close(fd);
		return diag_code(d);
	}
	*s = (struct shared){ fd, memory, size };
	return 0;
}

void shared_close(struct shared *s)
{
	if (!s->memory)
		return;
	munmap(s->memory, s->size);
	close(s->fd);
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

int scope_maps_open(struct scope_maps *m, struct diag *d)
{
	int ret;

	if (m->pids.memory)
		return 0;
	ret = shared_open(&m->pids, "tracefs_scope", sizeof(struct pid_set), d);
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

int host_maps_open(struct host_maps *m, int cpu_count, struct diag *d)
{
	long frames = system_number("/proc/sys/kernel/perf_event_max_stack");
	int ret;

	*m = (struct host_maps){ .cpu_count = cpu_count, .stack_frames = LIMIT_FRAMES };
	if (frames >= 0 && frames < LIMIT_FRAMES)
		m->stack_frames = (int)frames;
	ret = shared_open(&m->excluded, "tracefs_exclude", sizeof(struct pid_set), d);
	if (ret)
		return ret;
	m->scratch_fd = map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "tracefs_scratch", sizeof(u32),
				   sizeof(struct scratch), SCRATCH_COUNT, 0, d);
	return min(m->scratch_fd, 0);
}

void host_maps_close(struct host_maps *m)
{
	if (m->excluded.memory)
		fd_close(&m->scratch_fd);
	shared_close(&m->excluded);
}
