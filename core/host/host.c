// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <sys/sysinfo.h>

#include "bpf/ksyms.h"
#include "host/host.h"
#include "host/pids.h"
#include "kernel/system.h"
#include "stream/history.h"

#define DEFAULT_RING (4UL << 20)
#define DEFAULT_RINGS_TOTAL (256UL << 20)
#define DEFAULT_HISTORY (16UL << 20)
#define DEFAULT_HISTORY_TOTAL (1UL << 30)

static size_t default_size(size_t each, size_t total, size_t cpus)
{
	while (each * cpus > total && each > HISTORY_MIN)
		each /= 2;
	return each;
}

static void sizes_settle(struct settings *s)
{
	size_t cpus = get_nprocs(), ring = getpagesize();

	while (ring < s->ring_size)
		ring *= 2;
	s->ring_size = s->ring_size ? ring : default_size(DEFAULT_RING, DEFAULT_RINGS_TOTAL, cpus);
	if (!s->history_size)
		s->history_size = default_size(DEFAULT_HISTORY, DEFAULT_HISTORY_TOTAL, cpus);
	/* A snapshot goes through the history, whose chunks may be half empty. */
	if (s->overwrite)
		s->history_size = max(s->history_size, 2 * s->ring_size + HISTORY_MIN);
	s->history_size = ALIGN(max(s->history_size, HISTORY_MIN), CHUNK_SIZE);
}

int host_rings_reserve(struct host *h, size_t count, struct diag *d)
{
	size_t size = h->settings.ring_size, total = h->ring_bytes + count * size;
	struct sysinfo memory;

	assert_baton();
	if (sysinfo(&memory) || total <= memory.totalram * memory.mem_unit / 2) {
		h->ring_bytes = total;
		return 0;
	}
	diag_set(d, ENOMEM, 0,
		 "%zu rings of %zu bytes are past the limit of half this machine's memory",
		 total / size, size);
	diag_append(d, h->ring_bytes ? "; remove another instance's probes" : "; lower bufsize");
	return -ENOMEM;
}

void host_rings_release(struct host *h, size_t count)
{
	assert_baton();
	h->ring_bytes -= count * h->settings.ring_size;
}

/* The kernel's lock is held throughout, so that an older table cannot replace a newer one. */
int host_symbols_load(struct host *h, struct diag *d)
{
	struct ksyms *fresh, *old = NULL;
	int ret;

	kernel_lock(h->kernel);
	ret = kernel_symbols(h->kernel, &fresh, d);
	if (!ret && fresh != h->ksyms) {
		baton_take(&h->baton);
		old = h->ksyms;
		h->ksyms = ksyms_get(fresh);
		baton_give(&h->baton);
	}
	kernel_unlock(h->kernel);
	ksyms_put(old);
	return ret;
}

void host_modules_refresh(struct host *h)
{
	struct diag ignored;

	kernel_lock(h->kernel);
	if (kernel_refresh(h->kernel) && h->ksyms)
		host_symbols_load(h, &ignored);
	kernel_unlock(h->kernel);
}

static void task_offsets_find(struct host *h)
{
	struct diag ignored;
	int pid = kernel_offset(h->kernel, "task_struct", "pid", &ignored);
	int tgid = kernel_offset(h->kernel, "task_struct", "tgid", &ignored);
	int comm = kernel_offset(h->kernel, "task_struct", "comm", &ignored);

	/* An instruction's offset has 16 bits. */
	if (pid <= 0 || tgid <= 0 || comm <= 0 || comm % 8 || comm > 32000)
		return;
	h->maps.task.pid = pid;
	h->maps.task.tgid = tgid;
	h->maps.task.comm = comm;
}

static int basics_open(struct host *h)
{
	int ret = baton_init(&h->baton);

	if (ret)
		return ret;
	h->usyms = usyms_new();
	h->kernel = kernel_new("");
	if (!h->usyms || !h->kernel)
		return -ENOMEM;
	kernel_use_opener(h->kernel, ksyms_iterator_open);
	h->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (h->epoll_fd < 0)
		return -errno;
	ret = worker_new(&h->baton, "tracefs-render", &h->render);
	if (ret)
		return ret;
	return worker_new(&h->baton, "tracefs-chores", &h->chores);
}

static int mount_scope_open(struct host *h, struct diag *d)
{
	const struct settings *s = &h->settings;
	int ret = 0;

	if (s->pid)
		ret = scope_set_pid(h, &h->scope, s->pid, d);
	else if (s->cgroup)
		ret = scope_set_cgroup(h, &h->scope, s->cgroup, d);
	if (ret && s->pid)
		diag_append(d, " (pid=%d)", s->pid);
	h->maps.mount_scope_kind = h->scope.kind;
	if (h->scope.kind != SCOPE_ALL)
		h->maps.mount_scope = &h->scope.maps;
	return ret;
}

int host_open(struct host *h, const struct settings *settings, struct diag *d)
{
	int cpu_count = cpus_possible();
	int ret;

	*h = (struct host){ .settings = *settings,
			    .epoll_fd = -1,
			    .scope = SCOPE_INIT,
			    .global_pid_fd = -1,
			    .uevent_fd = -1 };
	libbpf_set_print(NULL);
	sizes_settle(&h->settings);
	ret = basics_open(h);
	if (ret || cpu_count < 0)
		return system_refused(d, ret ?: cpu_count, "cannot start");
	ret = host_maps_open(&h->maps, cpu_count, d);
	if (ret)
		return ret;
	task_offsets_find(h);
	ret = hotplug_open(h, d);
	if (ret)
		return ret;
	ret = pids_open(h, d);
	if (ret)
		return ret;
	return mount_scope_open(h, d);
}

void host_close(struct host *h)
{
	worker_free(h->render);
	worker_free(h->chores);
	scope_close(&h->scope);
	pids_close(h);
	host_maps_close(&h->maps);
	ksyms_put(h->ksyms);
	usyms_free(h->usyms);
	kernel_free(h->kernel);
	fd_close(&h->uevent_fd);
	free(h->offlinings);
	fd_close(&h->epoll_fd);
	baton_destroy(&h->baton);
}
