// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens the host, and keeps it up with what changes under the probes: CPUs and modules that come
 * and go, a resume from suspend, a writer that waits for a probed file, and a set-user-id exec.
 */
#include <bpf/libbpf.h>
#include <linux/netlink.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

#include "bpf/features.h"
#include "bpf/programs.h"
#include "host/host.h"
#include "kernel/system.h"
#include "stream/history.h"

/* The budget is charged this much for the daemon's code, stacks and small allocations. */
#define DAEMON_BYTES (4UL << 20)
#define KERNEL_MINOR_BITS 20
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
	budget_limit = s->memory_limit;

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

void module_gone(struct host *h, const char *module)
{
	if (h->ksyms)
		ksyms_module_gone(h->ksyms, module, h->quiet_ns);
	vec_for_each(arrival, &h->arrivals)
		if (!module || streq(arrival->module, module))
			arrival->module[0] = '\0';
	h->last_module_event_ns = now_ns();
	h->module_events++;
}

/* Without its arrival, a module's names only begin later, and its __init functions have none. */
static void module_came(struct host *h, const char *module)
{
	struct module_arrival *arrival = vec_push(&h->arrivals);
	u64 now = now_ns();

	if (arrival) {
		*arrival = (struct module_arrival){ "", h->last_module_event_ns, h->quiet_ns, now };
		snprintf(arrival->module, sizeof(arrival->module), "%.55s", module);
	}
	h->last_module_event_ns = now;
	h->module_events++;
}

void hotplug_read(struct host *h)
{
	char message[2048] = "";
	u64 now = now_ns();
	bool changed = false;
	ssize_t got;

	assert_mount_locked();
	while ((got = recv(h->uevent_fd, message, sizeof(message) - 1, 0))) {
		const char *gone, *come;

		if (got < 0 && errno != ENOBUFS)
			break;
		if (got < 0) {
			/* The kernel has dropped some uevents. */
			module_gone(h, NULL);
			changed = true;
			continue;
		}
		message[got] = '\0';
		/* The kernel sends this before it frees the module's addresses for other code. */
		gone = skip_prefix(message, "remove@/module/");
		if (gone && !strchr(gone, '/'))
			module_gone(h, gone);
		/* It sends this after the module's __init function, and before it frees that. */
		come = skip_prefix(message, "add@/module/");
		if (come && !strchr(come, '/'))
			module_came(h, come);
		changed |= strstr(message, "@/devices/system/cpu/") || strstr(message, "@/module/");
	}
	h->quiet_ns = now;
	if (changed)
		h->changed(h);
}

static int alarm_discard(void *context, void *data, size_t size)
{
	return 0;
}

/*
 * Serves the uevents, the signal of a broken lease, and the alarm. A program rings that when an
 * exec has cost a process in a scope its perf events.
 */
static void news_ready(struct watch *watch)
{
	struct host *h = container_of(watch, struct host, news_watch);
	bool has_rung = ring_buffer__consume(h->alarm);
	struct signalfd_siginfo signal;

	/* The flag is cleared before the instances react, so that any later exec rings again. */
	if (has_rung)
		__atomic_store_n(&host_state(h)->alarmed, false, __ATOMIC_SEQ_CST);
	hotplug_read(h);
	if (read(h->lease_fd, &signal, sizeof(signal)) > 0 || has_rung)
		h->changed(h);
}

/* A CPU gets a new generation each time it comes online, so the sum changes too. */
static u64 generations_sum(const struct host *h)
{
	u64 sum = 0;

	for (int cpu = 0; cpu < h->maps.cpu_count; cpu++)
		sum += cpu_generation(cpu);
	return sum;
}

/*
 * A suspend takes CPUs offline and back without a uevent. It ends the prompt thread's sleep, or
 * else falls within one of that thread's jobs. Either way that thread calls this next, without the
 * mount lock, however busy the loop is.
 */
static void hotplug_check_resume(void *host)
{
	struct host *h = host;

	for (u64 sum; (sum = generations_sum(h)) != h->cpus_sum; h->cpus_sum = sum) {
		hold_mount();
		if (h->changed)
			h->changed(h);
	}
}

/* Call this before any thread starts, since it blocks a signal. */
static int hotplug_open(struct host *h, struct diag *d)
{
	struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	sigset_t signals;

	h->cpus_sum = generations_sum(h);
	h->news_watch.ready = news_ready;
	h->uevent_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			      NETLINK_KOBJECT_UEVENT);
	if (h->uevent_fd < 0 ||
	    bind(h->uevent_fd, (struct sockaddr *)&from_kernel, sizeof(from_kernel)) ||
	    watch_add(h->uevent_fd, EPOLLIN, &h->news_watch))
		return system_refused(d, errno, "cannot listen for CPUs that come and go");

	/* The kernel sends SIGIO when a writer breaks the lease on a probed file. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	h->lease_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (h->lease_fd < 0 || watch_add(h->lease_fd, EPOLLIN, &h->news_watch))
		return system_refused(d, errno, "cannot listen for writers of probed files");

	h->alarm = ring_buffer__new(h->maps.alarm_fd, alarm_discard, NULL, NULL);
	if (!h->alarm || watch_add(h->maps.alarm_fd, EPOLLIN, &h->news_watch))
		return system_refused(d, errno, "cannot start");
	return 0;
}

/* Makes fresh the host's symbols, unless the modules have changed meanwhile. Says which. */
static bool symbols_adopt(struct host *h, struct ksyms *fresh)
{
	struct ksyms *old = NULL;
	bool is_current;

	mount_lock();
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
	mount_unlock();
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

	mount_lock();
	hotplug_read(h);
	any_event = h->module_events_handled != h->module_events;
	for (int ms = 0; any_event && ms < INIT_WAIT_MS && !arrivals_are_settled(h); ms++) {
		mount_unlock();
		usleep(1000);
		mount_lock();
	}
	h->module_events_handled = h->module_events;
	if (!h->ksyms)
		h->arrivals.count = 0;
	mount_unlock();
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
	hold_kernel(h->kernel);
	if (modules_changed(h) && h->ksyms)
		host_symbols_load(h, &(struct diag){});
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

/* Excludes the spawner, and each inspector from its fork on. */
static void inspectors_exclude(void *host, pid_t spawner)
{
	struct host *h = host;
	pid_t global = pid_global(h, spawner);

	fd_close(&h->spawns_fd);
	if (h->settings.self || global <= 0 || !h->maps.task.tgid)
		return;
	pid_set_add(h->maps.excluded.memory, global);
	h->spawns_fd = forks_follow(&h->maps, &h->maps.excluded, global, &(struct diag){});
}

/* Excludes the daemon itself, unless the settings say "self". */
static int pids_open(struct host *h, struct diag *d)
{
	char self[16] = "";
	struct stat st;

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return diag_fail(d, ESRCH, 0,
				 "/proc does not show this pid namespace; "
				 "mount one that does, as unshare --mount-proc would");
	if (!stat("/proc/self/ns/pid", &st) && st.st_ino != INITIAL_PID_NAMESPACE) {
		h->maps.pid_namespace.device = (u64)major(st.st_dev) << KERNEL_MINOR_BITS |
					       minor(st.st_dev);
		h->maps.pid_namespace.inode = st.st_ino;
		h->global_pid_fd = program_load_global_pid(h->kernel, d);
		if (h->global_pid_fd < 0) {
			diag_append(d, "; a daemon in a pid namespace needs that program "
				       "to know itself");
			return diag_code(d);
		}
	}
	if (!h->settings.self)
		pid_set_add(h->maps.excluded.memory, max(pid_global(h, getpid()), 1));
	return 0;
}

static int mount_scope_open(struct host *h, struct diag *d)
{
	const struct settings *s = &h->settings;
	struct scope wanted = { .pid = s->pid, .is_of_units = s->unit };
	int ret;

	wanted.word = s->cgroup ?: s->unit ?: s->container;
	if (s->pid)
		wanted.kind = SCOPE_PID;
	else if (wanted.word)
		wanted.kind = s->cgroup ? SCOPE_CGROUP : SCOPE_NAMED;
	ret = scope_set(h, &h->scope, &wanted, d);
	if (ret && s->pid)
		diag_append(d, " (pid=%d)", s->pid);
	h->maps.mount_scope_kind = h->scope.kind;
	if (h->scope.kind != SCOPE_ALL)
		h->maps.mount_scope = &h->scope.maps;
	return ret;
}

int host_open(struct host *h, const struct settings *settings, struct diag *d)
{
	struct worker_options pool = { "tracefs-pool", .max_threads = JOB_KINDS - 1 };
	struct worker_options prompt = { "tracefs-prompt", 1, hotplug_check_resume, h };
	int cpu_count = cpus_possible();
	int ret;

	*h = (struct host){ .settings = *settings,
			    .scope = SCOPE_INIT,
			    .unwinder_start_lock = PTHREAD_MUTEX_INITIALIZER,
			    .dicts = { PTHREAD_MUTEX_INITIALIZER, .cpu_count = cpu_count },
			    .global_pid_fd = -1,
			    .spawns_fd = -1 };
	libbpf_set_print(NULL);
	clock_offset_read();
	inspectors_start(inspectors_exclude, h);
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
	    charge_add(&(struct charge){}, DAEMON_BYTES, "the daemon", d) ||
	    host_maps_open(&h->maps, cpu_count, d) || sizes_check(&h->settings, d))
		return diag_code(d);
	budget_keep_at(&host_state(h)->memory);
	if (hotplug_open(h, d))
		return diag_code(d);
	ret = worker_new(pool, &h->pool) ?: worker_new(prompt, &h->prompt);
	if (ret)
		return system_refused(d, ret, "cannot start");
	return pids_open(h, d) ?: mount_scope_open(h, d);
}

void host_stop(struct host *h)
{
	worker_free(h->prompt);
	worker_free(h->pool);
	inspectors_stop();
}
