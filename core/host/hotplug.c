// SPDX-License-Identifier: GPL-2.0-only
/*
 * Notices what changes under the probes: CPUs and modules that come and go, a resume from suspend,
 * a writer that waits for a probed file, and a set-user-id exec.
 */
#include <bpf/libbpf.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "host/host.h"
#include "kernel/system.h"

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

static void uevent_ready(struct watch *watch)
{
	hotplug_read(container_of(watch, struct host, uevent_watch));
}

static void lease_broken(struct watch *watch)
{
	struct host *h = container_of(watch, struct host, lease_watch);
	struct signalfd_siginfo signal;

	if (read(h->lease_fd, &signal, sizeof(signal)) > 0)
		h->changed(h);
}

static int alarm_discard(void *context, void *data, size_t size)
{
	return 0;
}

/* A program rings the alarm when an exec has cost a process in a scope its perf events. */
static void alarm_ready(struct watch *watch)
{
	struct host *h = container_of(watch, struct host, alarm_watch);
	struct host_state *state = h->maps.state.memory;

	ring_buffer__consume(h->alarm);
	/* The flag is cleared before the instances react, so that any later exec rings again. */
	__atomic_store_n(&state->alarmed, false, __ATOMIC_SEQ_CST);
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
 * else falls within one of that thread's jobs. Either way this runs next, however busy the loop is.
 */
void hotplug_check_resume(void *host)
{
	struct host *h = host;

	for (u64 sum; (sum = generations_sum(h)) != h->cpus_sum; h->cpus_sum = sum) {
		hold_mount(&h->lock);
		if (h->changed)
			h->changed(h);
	}
}

int hotplug_open(struct host *h, struct diag *d)
{
	struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	sigset_t signals;

	h->cpus_sum = generations_sum(h);
	h->uevent_watch.ready = uevent_ready;
	h->uevent_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			      NETLINK_KOBJECT_UEVENT);
	if (h->uevent_fd < 0 ||
	    bind(h->uevent_fd, (struct sockaddr *)&from_kernel, sizeof(from_kernel)) ||
	    watch_add(h->epoll_fd, h->uevent_fd, EPOLLIN, &h->uevent_watch))
		return system_refused(d, errno, "cannot listen for CPUs that come and go");

	/* The kernel sends SIGIO when a writer breaks the lease on a probed file. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	h->lease_watch.ready = lease_broken;
	h->lease_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (h->lease_fd < 0 || watch_add(h->epoll_fd, h->lease_fd, EPOLLIN, &h->lease_watch))
		return system_refused(d, errno, "cannot listen for writers of probed files");

	h->alarm_watch.ready = alarm_ready;
	h->alarm = ring_buffer__new(h->maps.alarm_fd, alarm_discard, NULL, NULL);
	if (!h->alarm || watch_add(h->epoll_fd, h->maps.alarm_fd, EPOLLIN, &h->alarm_watch))
		return system_refused(d, errno, "cannot start");
	return 0;
}
