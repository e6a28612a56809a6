// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <utlist.h>

#include "host/scope.h"
#include "instance/probe.h"
#include "kernel/system.h"
#include "bpf/ksyms.h"

#define DEFAULT_RING (4UL << 20)
#define DEFAULT_RINGS_TOTAL (256UL << 20)
#define DEFAULT_HISTORY (16UL << 20)
#define DEFAULT_HISTORY_TOTAL (1UL << 30)
#define MISSED_CHECK_NS NSEC_PER_SEC

static size_t default_size(size_t each, size_t total, size_t cpus)
{
	while (each * cpus > total && each > HISTORY_MIN)
		each /= 2;
	return each;
}

static int sizes_settle(struct tracer *t, struct diag *d)
{
	struct settings *s = &t->settings;
	size_t cpus = 0, ring = getpagesize();
	struct sysinfo memory;

	for (int cpu = 0; cpu < t->host.cpu_count; cpu++)
		cpus += t->online[cpu];
	while (ring < s->ring_size)
		ring *= 2;
	s->ring_size = s->ring_size ? ring : default_size(DEFAULT_RING, DEFAULT_RINGS_TOTAL, cpus);
	s->history_size = s->history_size ?:
				  default_size(DEFAULT_HISTORY, DEFAULT_HISTORY_TOTAL, cpus);
	/* A snapshot goes through the history, whose chunks may be half empty. */
	if (s->overwrite)
		s->history_size = max(s->history_size, 2 * s->ring_size + HISTORY_MIN);
	s->history_size = ALIGN(max(s->history_size, HISTORY_MIN), CHUNK_SIZE);
	/* Rings are locked in memory: too much would bring on the OOM killer. */
	if (!sysinfo(&memory) && s->ring_size * cpus > memory.totalram * memory.mem_unit / 2)
		return diag_fail(
			d, ENOMEM, 0,
			"%zu rings of %zu bytes are past the limit of half this machine's memory; lower bufsize",
			cpus, s->ring_size);
	return 0;
}

static int transport_try(struct tracer *t, const struct transport_ops *ops, struct diag *d)
{
	int ret;

	t->transport = (struct transport){ .ops = ops,
					   .maps = &t->maps,
					   .ring_size = t->settings.ring_size,
					   .overwrite = t->settings.overwrite };
	ret = ops->open(&t->transport, t->attacher.kernel, d);
	if (ret) {
		ops->close(&t->transport);
		t->transport.ops = NULL;
	}
	return ret;
}

static int transport_choose(struct tracer *t, struct diag *d)
{
	const struct settings *s = &t->settings;
	const char *reason = "the mount options ask for it";
	int ret = s->transport == TRANSPORT_RINGBUF ? -1 : transport_try(t, &transport_module, d);

	if (s->overwrite && s->transport == TRANSPORT_RINGBUF)
		return diag_fail(
			d, EINVAL, 0,
			"overwrite needs the module, so it cannot go with transport=ringbuf");
	if (ret && (s->overwrite || s->transport == TRANSPORT_MODULE)) {
		diag_append(d, s->overwrite ? "; overwrite needs the module" :
					      "; transport=ringbuf needs no module");
		return ret;
	}
	if (s->transport == TRANSPORT_AUTO)
		reason = ret ? d->text : "the module is loaded, and is the cheaper one";
	snprintf(t->transport_reason, sizeof(t->transport_reason), "%.255s", reason);
	return ret ? transport_try(t, &transport_ringbuf, d) : 0;
}

static void task_offsets_find(struct tracer *t)
{
	struct kernel *k = t->attacher.kernel;
	struct diag ignored;
	int pid = kernel_offset(k, "task_struct", "pid", &ignored);
	int tgid = kernel_offset(k, "task_struct", "tgid", &ignored);
	int comm = kernel_offset(k, "task_struct", "comm", &ignored);

	/* An instruction's offset has 16 bits. */
	if (pid <= 0 || tgid <= 0 || comm <= 0 || comm % 8 || comm > 32000)
		return;
	t->host.task.pid = pid;
	t->host.task.tgid = tgid;
	t->host.task.comm = comm;
}

static void baton_wanted(struct watch *watch)
{
	struct tracer *t = container_of(watch, struct tracer, baton_watch);

	baton_lend(&t->baton);
	t->changed(t);
}

static void missed_check_run(struct job *job)
{
	tracer_count_missed(container_of(job, struct tracer, missed_check));
}

static void missed_check_finish(struct job *job)
{
	container_of(job, struct tracer, missed_check)->missed_check_queued = false;
}

static void drain_passed(struct drain *drain)
{
	struct tracer *t = container_of(drain, struct tracer, drain);
	u64 now = t->store.horizon_ns;

	mappings_drain(t->mappings);
	/* Only while records flow, so that an idle mount sleeps. */
	if (drain->tick.set && t->chores && !t->missed_check_queued &&
	    now > t->missed_checked_ns + MISSED_CHECK_NS) {
		t->missed_checked_ns = now;
		t->missed_check_queued = true;
		t->missed_check =
			(struct job){ .run = missed_check_run, .finish = missed_check_finish };
		worker_submit(t->chores, &t->missed_check);
	}
	if (t->changed)
		t->changed(t);
}

static void stop_timer_expired(struct timer *timer)
{
	struct tracer *t = container_of(timer, struct tracer, stop_timer);

	store_release(&t->maps.state->stopped, true);
	drain_now(&t->drain);
}

static int basics_open(struct tracer *t, int cpu_count)
{
	t->online = calloc(cpu_count, sizeof(*t->online));
	t->cpus = calloc(cpu_count, sizeof(*t->cpus));
	t->usyms = usyms_new();
	t->attacher.kernel = kernel_new("");
	t->attacher.maps = &t->maps;
	t->attacher.online = t->online;
	if (!t->online || !t->cpus || !t->usyms || !t->attacher.kernel)
		return -ENOMEM;
	t->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (t->epoll_fd < 0)
		return -errno;
	t->baton_watch.ready = baton_wanted;
	return watch_add(t->epoll_fd, t->baton.wanted_fd, EPOLLIN, &t->baton_watch) ?:
		       timer_open(&t->stop_timer, t->epoll_fd, stop_timer_expired)  ?:
		       cpus_online(t->online, cpu_count);
}

static int streams_open(struct tracer *t, struct diag *d)
{
	int ret = store_init(&t->store, t->host.cpu_count, t->settings.history_size)   ?:
			  drain_init(&t->drain, &t->transport, &t->store, t->epoll_fd) ?:
			  worker_new(&t->baton, "tracefs-control", &t->control)	       ?:
			  worker_new(&t->baton, "tracefs-render", &t->render)	       ?:
			  worker_new(&t->baton, "tracefs-chores", &t->chores);

	t->drain.passed = drain_passed;
	return ret ? system_refused(d, ret, "cannot set up the streams") : 0;
}

int tracer_open(struct tracer *t, const struct settings *settings, struct diag *d)
{
	int cpu_count = cpus_possible();
	int ret;

	*t = (struct tracer){
		.settings = *settings,
		.epoll_fd = -1,
		.uevent_fd = -1,
		.stop_timer.fd = -1,
		.events = { .dir = -1, .fd = -1 },
		.scope = { .fork_link_fd = -1, .global_pid_fd = -1 },
	};
	libbpf_set_print(NULL);
	ret = baton_init(&t->baton) ?: cpu_count < 0 ? cpu_count : basics_open(t, cpu_count);
	if (ret)
		return system_refused(d, ret, "cannot start");
	ret = host_maps_open(&t->host, cpu_count, d)	 ?:
		      scope_maps_open(&t->scope_maps, d) ?:
		      shared_open(&t->maps.shared, "tracefs_state",
				  sizeof(*t->maps.state) + cpu_count * sizeof(struct cpu_state), d);
	if (ret)
		return ret;
	t->maps.state = t->maps.shared.memory;
	t->maps.host = &t->host;
	t->maps.scope = &t->scope_maps;
	t->attacher.events = &t->events;
	task_offsets_find(t);
	kernel_use_opener(t->attacher.kernel, ksyms_iterator_open);
	return sizes_settle(t, d)					   ?:
		       transport_choose(t, d)				   ?:
		       event_group_open(&t->events, t->attacher.kernel, d) ?:
		       streams_open(t, d)				   ?:
		       cpus_open(t, d)					   ?:
									     scope_open(t, d);
}

void tracer_quiesce(struct tracer *t)
{
	struct worker *workers[] = { t->control, t->render, t->chores };

	event_group_leave(&t->events);
	baton_take(&t->baton);
	if (t->maps.state)
		store_release(&t->maps.state->stopped, true);
	t->control = t->render = t->chores = NULL;
	t->changed = NULL;
	baton_give(&t->baton);
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		worker_free(workers[i]);
}

void tracer_close(struct tracer *t)
{
	tracer_quiesce(t);
	while (t->probes)
		probe_remove(t, t->probes);
	event_group_close(&t->events);
	scope_close(t);
	mappings_free(t->mappings);
	drain_free(&t->drain);
	store_free(&t->store);
	if (t->transport.ops)
		t->transport.ops->close(&t->transport);
	shared_close(&t->maps.shared);
	scope_maps_close(&t->scope_maps);
	host_maps_close(&t->host);
	ksyms_put(t->ksyms);
	usyms_free(t->usyms);
	kernel_free(t->attacher.kernel);
	fd_close(&t->stop_timer.fd);
	fd_close(&t->uevent_fd);
	fd_close(&t->epoll_fd);
	baton_destroy(&t->baton);
	free(t->online);
	free(t->cpus);
}

void tracer_stop(struct tracer *t)
{
	store_release(&t->maps.state->stopped, true);
	programs_wait();
	tracer_count_missed(t);
	baton_take(&t->baton);
	timer_set(&t->stop_timer, 0);
	drain_now(&t->drain);
	t->store.ended = true;
	baton_give(&t->baton);
}

void tracer_start(struct tracer *t)
{
	baton_take(&t->baton);
	timer_set(&t->stop_timer, 0);
	t->store.ended = t->drain.stop_seen = false;
	store_release(&t->maps.state->stopped, false);
	baton_give(&t->baton);
}

void tracer_clear(struct tracer *t)
{
	struct probe *probe;

	tracer_count_missed(t);
	DL_FOREACH(t->probes, probe)
		if (probe->table)
			table_clear(probe->table);
	baton_take(&t->baton);
	drain_forget(&t->drain);
	DL_FOREACH(t->probes, probe)
		probe_counts_clear(t, probe);
	for (int cpu = 0; cpu < t->host.cpu_count; cpu++)
		memset(t->cpus[cpu].retired, 0, sizeof(t->cpus[cpu].retired));
	store_clear(&t->store);
	baton_give(&t->baton);
}

void tracer_count_missed(struct tracer *t)
{
	struct text misses = {};
	struct probe *probe;

	event_misses_read(&t->events, &misses);
	baton_take(&t->baton);
	DL_FOREACH(t->probes, probe)
		probe_count_missed(t, probe, text_string(&misses));
	baton_give(&t->baton);
	text_free(&misses);
}
