// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/mman.h>

#include "bpf/maps.h"
#include "kernel/system.h"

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

int mount_maps_open(struct mount_maps *m, int cpu_count, struct diag *d)
{
	int ret;

	*m = (struct mount_maps){ .cpu_count = cpu_count, .slots_fd = -1, .cgroup_fd = -1 };
	ret = shared_open(&m->shared, "tracefs_mount",
			  sizeof(*m->state) + cpu_count * sizeof(*m->state->cpus), d);
	if (ret)
		return ret;
	m->state = m->shared.memory;
	m->slots_fd = map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "tracefs_slots", sizeof(u32),
				 sizeof(struct slot), SLOTS, 0, d);
	if (m->slots_fd < 0)
		return m->slots_fd;
	m->cgroup_fd = map_create(BPF_MAP_TYPE_CGROUP_ARRAY, "tracefs_cgroup", sizeof(u32),
				  sizeof(u32), 1, 0, d);
	return min(m->cgroup_fd, 0);
}

void mount_maps_close(struct mount_maps *m)
{
	if (!m->state)
		return;
	shared_close(&m->shared);
	fd_close(&m->slots_fd);
	fd_close(&m->cgroup_fd);
	m->state = NULL;
}
