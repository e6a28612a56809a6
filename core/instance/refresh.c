// SPDX-License-Identifier: GPL-2.0-only
/* Follows what changes under a mount: CPUs, modules and processes' mappings. */
#include <linux/netlink.h>
#include <sys/socket.h>
#include <utlist.h>

#include "instance/probe.h"
#include "kernel/system.h"

int symbols_publish(struct tracer *t, struct diag *d)
{
	struct ksyms *fresh, *old = t->ksyms;
	int ret;

	kernel_lock(t->attacher.kernel);
	ret = kernel_symbols(t->attacher.kernel, &fresh, d);
	kernel_unlock(t->attacher.kernel);

	if (ret || fresh == old)
		return ret;
	baton_take(&t->baton);
	t->ksyms = ksyms_get(fresh);
	baton_give(&t->baton);
	ksyms_put(old);
	return 0;
}

int mappings_update(struct tracer *t, bool need, bool again, struct diag *d)
{
	struct mappings *fresh = NULL, *old = t->mappings;
	pid_list family = {};
	struct probe *probe;
	int ret = 0;

	DL_FOREACH(t->probes, probe)
		need |= probe->needs_user_symbols;
	if (need == !!old && !(need && again))
		return 0;
	if (need && t->scope.pid && process_family(t->scope.pid, &family))
		ret = diag_no_memory(d);
	if (need && !ret)
		ret = mappings_open(t->usyms, t->scope.pid ? &family : NULL, t->online,
				    t->host.cpu_count, &fresh, d);
	vec_free(&family);
	if (ret)
		return ret;
	baton_take(&t->baton);
	if (old)
		mappings_unwatch(old, t->epoll_fd);
	if (fresh)
		mappings_watch(fresh, t->epoll_fd);
	t->mappings = fresh;
	baton_give(&t->baton);
	mappings_free(old);
	return 0;
}

static int ring_adopt(struct tracer *t, struct ring *ring, struct diag *d)
{
	int ret;

	baton_take(&t->baton);
	ret = drain_ring_add(&t->drain, ring);
	t->cpus[ring->cpu].seen = true;
	baton_give(&t->baton);
	return ret ? diag_errno(d, ret, "cannot watch the ring of CPU %d", ring->cpu) : 0;
}

/* Gives a ring to each of these CPUs that has none: to all of them, or to none. */
static int rings_provide(struct tracer *t, int first, int count, const bool *wanted, struct diag *d)
{
	const struct transport_ops *ops = t->transport.ops;
	struct ring **rings = calloc(count, sizeof(struct ring *));
	int ret = rings ? 0 : diag_no_memory(d), unwatched = 0;
	size_t made = 0;

	for (int i = 0; !ret && i < count; i++) {
		if (!wanted[i] || t->drain.cpus[first + i].ring)
			continue;
		ret = ops->ring_open(&t->transport, first + i, &rings[made], d);
		made += !ret;
	}
	if (!ret && made && ops->rings_offer)
		ret = ops->rings_offer(&t->transport, rings, made, d);
	for (size_t i = 0; i < made; i++) {
		if (ret)
			ops->ring_close(&t->transport, rings[i]);
		else
			unwatched = ring_adopt(t, rings[i], d) ?: unwatched;
	}
	free(rings);
	return ret ?: unwatched;
}

static int ring_provide(struct tracer *t, int cpu, struct diag *d)
{
	return rings_provide(t, cpu, 1, &(bool){ true }, d);
}

static void cpu_set(struct tracer *t, int cpu, bool online)
{
	struct ring *dead = NULL;
	struct probe *probe;
	struct diag ignored;

	/* With no ring its hits count as lost, and the next look tries again. */
	if (online)
		ring_provide(t, cpu, &ignored);
	baton_take(&t->baton);
	t->online[cpu] = online;
	if (!online && !t->transport.ops->outlives_cpu)
		dead = drain_ring_take(&t->drain, cpu);
	baton_give(&t->baton);
	if (dead)
		t->transport.ops->ring_close(&t->transport, dead);
	DL_FOREACH(t->probes, probe)
		probe_cpu_changed(t, probe, cpu);
	if (online)
		mappings_update(t, false, true, &ignored);

	baton_take(&t->baton);
	drain_now(&t->drain);
	store_note(&t->store, cpu, ID_CPU, NULL, online, now_ns(), NULL);
	drain_now(&t->drain);
	baton_give(&t->baton);
}

/* Returns whether any was about a CPU or a module. Needs the baton. */
static bool uevents_read(struct tracer *t)
{
	char message[2048] = "";
	bool any = false;
	ssize_t got;

	while ((got = recv(t->uevent_fd, message, sizeof(message) - 1, 0)) > 0 ||
	       (got && errno == ENOBUFS)) {
		const char *offline;
		long cpu;

		any |= got < 0; /* some were dropped */
		if (got < 0)
			continue;
		message[got] = '\0';
		offline = skip_prefix(message, "offline@/devices/system/cpu/cpu");
		cpu = offline ? strtol(offline, NULL, 10) : -1;
		if (cpu >= 0 && cpu < t->host.cpu_count)
			t->cpus[cpu].bounced = true;
		any |= strstr(message, "@/devices/system/cpu/") || strstr(message, "@/module/");
	}
	return any;
}

static void cpus_refresh(struct tracer *t)
{
	int count = t->host.cpu_count;
	bool *online = calloc(count, 2 * sizeof(*online)), *bounced = online + count;
	struct diag ignored;

	if (!online)
		return;
	baton_take(&t->baton);
	uevents_read(t);
	for (int cpu = 0; cpu < count; cpu++) {
		bounced[cpu] = t->cpus[cpu].bounced;
		t->cpus[cpu].bounced = false;
	}
	baton_give(&t->baton);
	if (cpus_online(online, count))
		memcpy(online, t->online, count * sizeof(*online));
	for (int cpu = 0; cpu < count; cpu++) {
		if (t->online[cpu] && (bounced[cpu] || !online[cpu]))
			cpu_set(t, cpu, false);
		if (online[cpu] && !t->online[cpu])
			cpu_set(t, cpu, true);
		else if (online[cpu])
			ring_provide(t, cpu, &ignored);
	}
	free(online);
}

void tracer_refresh(struct tracer *t)
{
	struct diag ignored;

	cpus_refresh(t);
	if (kernel_refresh(t->attacher.kernel) && t->ksyms)
		symbols_publish(t, &ignored);
}

static void refresh_run(struct job *job)
{
	struct tracer *t = container_of(job, struct tracer, refresh);

	baton_take(&t->baton);
	t->refresh_queued = false;
	baton_give(&t->baton);
	tracer_refresh(t);
}

static void uevent_ready(struct watch *watch)
{
	struct tracer *t = container_of(watch, struct tracer, uevent_watch);

	if (!uevents_read(t) || t->refresh_queued)
		return;
	t->refresh_queued = true;
	worker_submit(t->control, &t->refresh);
}

int cpus_open(struct tracer *t, struct diag *d)
{
	struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };

	t->refresh.run = refresh_run;
	t->uevent_watch.ready = uevent_ready;
	t->uevent_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			      NETLINK_KOBJECT_UEVENT);
	if (t->uevent_fd < 0 ||
	    bind(t->uevent_fd, (struct sockaddr *)&from_kernel, sizeof(from_kernel)) ||
	    watch_add(t->epoll_fd, t->uevent_fd, EPOLLIN, &t->uevent_watch))
		return system_refused(d, errno, "cannot listen for CPUs that come and go");
	return rings_provide(t, 0, t->host.cpu_count, t->online, d);
}
