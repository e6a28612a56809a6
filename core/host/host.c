// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <sys/auxv.h>
#include <sys/sysinfo.h>

#include "bpf/features.h"
#include "bpf/programs.h"
#include "host/pids.h"
#include "kernel/system.h"
#include "stream/history.h"

/* The budget is charged this much for the daemon's code, stacks and small allocations. */
#define DAEMON_BYTES (4UL << 20)
#define INIT_WAIT_MS 200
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

static int budget_settle(struct settings *s, struct diag *d)
{
	size_t cpus = get_nprocs(), ring = getpagesize();
	u64 memory = system_memory();

	if (s->memory_limit > memory)
		return diag_fail(
			d, E2BIG, 0,
			"memory=%zuk is past the limit of the %lluk that this machine or cgroup has",
			s->memory_limit >> 10, memory >> 10);
	s->memory_limit = s->memory_limit ?: memory / 4;
	budget_set_limit(s->memory_limit);

	while (ring < s->ring_size)
		ring *= 2;
	if (!s->ring_size)
		ring = default_size(DEFAULT_RING, min(DEFAULT_RINGS_TOTAL, s->memory_limit / 8),
				    cpus);
	s->ring_size = ring;
	if (!s->history_size)
		s->history_size = default_size(
			DEFAULT_HISTORY, min(DEFAULT_HISTORY_TOTAL, s->memory_limit / 4), cpus);
	/* A snapshot goes through the history, whose chunks may be half empty. */
	if (s->overwrite)
		s->history_size = max(s->history_size, 2 * s->ring_size + HISTORY_MIN);
	s->history_size = ALIGN(max(s->history_size, HISTORY_MIN), CHUNK_SIZE);
	return 0;
}

/* A history takes its memory as records come, but a size that it can never reach is a mistake. */
static int sizes_check(const struct settings *s, struct diag *d)
{
	size_t cpus = get_nprocs(), bytes = cpus * (s->ring_size + s->history_size);

	if (budget_allows(bytes, CLAIM_LASTING))
		return 0;
	return diag_fail(
		d, ENOMEM, 0,
		"bufsize=%zuk and history=%zuk for %zu CPUs, with the daemon's own %lluk, are past "
		"the limit of three quarters of memory=%zuk; lower them, or raise that",
		s->ring_size >> 10, s->history_size >> 10, cpus, budget_used() >> 10,
		s->memory_limit >> 10);
}

/* Makes fresh the host's symbols, unless the modules have changed meanwhile. Says which. */
static bool symbols_adopt(struct host *h, struct ksyms *fresh)
{
	struct ksyms *old = NULL;
	bool is_current;

	mount_lock(&h->lock);
	hotplug_read(h);
	is_current = h->module_events_handled == h->module_events;
	if (is_current && fresh != h->ksyms) {
		old = h->ksyms;
		if (old)
			ksyms_inherit(fresh, old, h->last_module_event_ns, h->arrivals.items,
				      h->arrivals.count);
		h->arrivals.count = 0;
		h->ksyms = ksyms_get(fresh);
	}
	mount_unlock(&h->lock);
	ksyms_put(old);
	return is_current;
}

static bool arrivals_are_settled(const struct host *h)
{
	vec_for_each(arrival, &h->arrivals)
		if (*arrival->module && module_has_init_memory(arrival->module))
			return false;
	return true;
}

/* For a moment after its uevent, a module's __init functions still look like its others. */
static bool modules_changed(struct host *h)
{
	bool any_event;

	mount_lock(&h->lock);
	hotplug_read(h);
	any_event = h->module_events_handled != h->module_events;
	for (int ms = 0; any_event && ms < INIT_WAIT_MS && !arrivals_are_settled(h); ms++) {
		mount_unlock(&h->lock);
		usleep(1000);
		mount_lock(&h->lock);
	}
	h->module_events_handled = h->module_events;
	if (!h->ksyms)
		h->arrivals.count = 0;
	mount_unlock(&h->lock);
	if (!kernel_refresh(h->kernel, any_event))
		return false;
	h->modules_version++;
	return true;
}

/* The kernel's lock is held throughout, so that an older table cannot replace a newer one. */
int host_symbols_load(struct host *h, struct diag *d)
{
	struct ksyms *fresh;
	int ret;

	hold_kernel(h->kernel);
	while (!(ret = kernel_symbols(h->kernel, &fresh, d)) && !symbols_adopt(h, fresh))
		modules_changed(h);
	return ret;
}

u64 host_modules_refresh(struct host *h)
{
	struct diag ignored;

	hold_kernel(h->kernel);
	if (modules_changed(h) && h->ksyms)
		host_symbols_load(h, &ignored);
	return h->modules_version;
}

/* Finds members of task_struct. The programs use all of these offsets or none. */
static void task_offsets_find(struct host *h)
{
	typeof(h->maps.task) task;
	const struct wanted_offset wanted[] = {
		{ &task.pid, "task_struct", "pid" },
		{ &task.tgid, "task_struct", "tgid" },
		{ &task.comm, "task_struct", "comm" },
		{ &task.stack, "task_struct", "stack" },
		{ &task.leader, "task_struct", "group_leader" },
		{ &task.start_time, "task_struct", "start_time" },
		{ &task.exec_count, "task_struct", "self_exec_id" },
	};
	struct diag ignored;

	if (kernel_offsets(h->kernel, wanted, ARRAY_SIZE(wanted), &ignored) || task.comm % 8)
		return;
	/* An instruction's offset has 16 bits. */
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (*wanted[i].offset <= 0 || *wanted[i].offset > 32000)
			return;
	/* A task starts with its thread_info. */
	task.preempt_count =
		max(kernel_offset(h->kernel, "thread_info", "preempt_count", &ignored), 0);
	task.softirq_count =
		max(kernel_offset(h->kernel, "task_struct", "softirq_disable_cnt", &ignored), 0);
	h->maps.task = task;
}

void host_prepare_probes(struct host *h)
{
	struct kernel *k = h->kernel;

	hold_kernel(k);
	if (!h->is_prepared) {
		preempt_counts_find(&h->maps);
		h->maps.hardirq_shift = feature_exists(k, FEATURE_COUNTED_INTERRUPTS) ? 24 : 16;
		h->maps.preempt_enable_id = feature_value(k, FEATURE_PREEMPT_ENABLE);
		h->maps.preempt_disable_id = feature_value(k, FEATURE_PREEMPT_DISABLE);
		h->maps.cast_type = kernel_struct(k, "timespec64").id;
		h->maps.cast_id = feature_value(k, FEATURE_CAST);
	}
	h->is_prepared = true;
	host_modules_refresh(h);
}

static int mount_scope_open(struct host *h, struct diag *d)
{
	const struct settings *s = &h->settings;
	int ret = 0;

	if (s->pid)
		ret = scope_set_pid(h, &h->scope, s->pid, d);
	else if (s->cgroup)
		ret = scope_set_cgroup(h, &h->scope, s->cgroup, d);
	else if (s->container || s->unit)
		ret = scope_set_name(h, &h->scope, s->unit, s->unit ?: s->container, d);
	if (ret && s->pid)
		diag_append(d, " (pid=%d)", s->pid);
	h->maps.mount_scope_kind = h->scope.kind;
	if (h->scope.kind != SCOPE_ALL)
		h->maps.mount_scope = &h->scope.maps;
	return ret;
}

int host_open(struct host *h, const struct settings *settings, struct diag *d)
{
	struct worker_options pool = { "tracefs-pool", &h->lock, .max_threads = JOB_KINDS - 1 };
	struct worker_options prompt = { "tracefs-prompt", &h->lock, 1, hotplug_check_resume, h };
	int cpu_count = cpus_possible();
	int ret;

	*h = (struct host){ .settings = *settings,
			    .epoll_fd = -1,
			    .scope = SCOPE_INIT,
			    .cgroups = { PTHREAD_MUTEX_INITIALIZER, .top_fd = -1, .ring_fd = -1,
					 .links = { -1, -1 } },
			    .unwinder_start_lock = PTHREAD_MUTEX_INITIALIZER,
			    .dicts = { PTHREAD_MUTEX_INITIALIZER, .cpu_count = cpu_count },
			    .global_pid_fd = -1,
			    .spawns_fd = -1,
			    .uevent_fd = -1,
			    .lease_fd = -1 };
	libbpf_set_print(NULL);
	clock_offset_read();
	inspectors_start(inspectors_exclude, h);
	if (mount_lock_init(&h->lock) || (h->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
		return system_refused(d, errno, "cannot start");
	h->usyms = usyms_new();
	h->kernel = kernel_new("");
	if (!h->usyms || !h->kernel || cpu_count < 0)
		return system_refused(d, cpu_count < 0 ? cpu_count : -ENOMEM, "cannot start");
	kernel_use_readers(h->kernel, &quick_symbol_readers);
	h->maps.kernel = h->kernel;
	task_offsets_find(h);
	/* A process's first stack is at the top of the addresses that its code can have. */
	h->maps.code_mask = ~0ULL >> __builtin_clzl(getauxval(AT_RANDOM));
	if (feature_require(h->kernel, FEATURE_FLOOR, d) || budget_settle(&h->settings, d) ||
	    charge_add(&h->charge, DAEMON_BYTES, "the daemon", d) ||
	    host_maps_open(&h->maps, cpu_count, d) || sizes_check(&h->settings, d))
		return diag_code(d);
	budget_keep_at(&((struct host_state *)h->maps.state.memory)->memory);
	if (hotplug_open(h, d))
		return diag_code(d);
	ret = worker_new(pool, &h->pool) ?: worker_new(prompt, &h->prompt);
	if (ret)
		return system_refused(d, ret, "cannot start");
	return pids_open(h, d) ?: mount_scope_open(h, d);
}

void host_close(struct host *h)
{
	worker_free(h->prompt);
	worker_free(h->pool);
	ring_buffer__free(h->alarm);
	cgroups_close(h);
	inspectors_stop();
	budget_keep_at(NULL);
	unwinder_free(h->unwinder);
	scope_close(&h->scope);
	fd_close(&h->global_pid_fd);
	fd_close(&h->spawns_fd);
	vec_free(&h->excluded);
	vec_free(&h->arrivals);
	host_maps_close(&h->maps);
	ksyms_put(h->ksyms);
	usyms_free(h->usyms);
	kernel_free(h->kernel);
	fd_close(&h->uevent_fd);
	fd_close(&h->lease_fd);
	charge_release(&h->charge);
	fd_close(&h->epoll_fd);
	mount_lock_destroy(&h->lock);
}
