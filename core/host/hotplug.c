// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's news of CPUs and modules. */
#include <linux/netlink.h>
#include <sys/socket.h>

#include "host/host.h"
#include "kernel/system.h"

/* Returns whether it is about a CPU or a module. */
static bool uevent_take(struct host *h, const char *message)
{
	const char *offline = skip_prefix(message, "offline@/devices/system/cpu/cpu");
	long cpu = offline ? strtol(offline, NULL, 10) : -1;

	if (cpu >= 0 && cpu < h->maps.cpu_count)
		h->offlinings[cpu]++;
	return strstr(message, "@/devices/system/cpu/") || strstr(message, "@/module/");
}

void hotplug_read(struct host *h)
{
	char message[2048] = "";
	bool news = false;

	assert_baton();
	for (;;) {
		ssize_t got = recv(h->uevent_fd, message, sizeof(message) - 1, 0);

		if (got > 0) {
			message[got] = '\0';
			news |= uevent_take(h, message);
		} else if (got && errno == ENOBUFS) {
			news = true; /* some were dropped */
		} else {
			break;
		}
	}
	if (news)
		h->hotplugged(h);
}

static void uevent_ready(struct watch *watch)
{
	hotplug_read(container_of(watch, struct host, uevent_watch));
}

int hotplug_open(struct host *h, struct diag *d)
{
	struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };

	h->offlinings = calloc(h->maps.cpu_count, sizeof(*h->offlinings));
	if (!h->offlinings)
		return diag_no_memory(d);
	h->uevent_watch.ready = uevent_ready;
	h->uevent_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			      NETLINK_KOBJECT_UEVENT);
	if (h->uevent_fd < 0 ||
	    bind(h->uevent_fd, (struct sockaddr *)&from_kernel, sizeof(from_kernel)) ||
	    watch_add(h->epoll_fd, h->uevent_fd, EPOLLIN, &h->uevent_watch))
		return system_refused(d, errno, "cannot listen for CPUs that come and go");
	return 0;
}
