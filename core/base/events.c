// SPDX-License-Identifier: GPL-2.0-only
#include <sys/timerfd.h>

#include "base/events.h"

u64 clock_offset_ns;

int watch_add(int epoll_fd, int fd, u32 events, struct watch *watch)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int watch_once(int epoll_fd, int fd, struct watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.ptr = watch };

	if (!epoll_ctl(epoll_fd, EPOLL_CTL_MOD, fd, &event))
		return 0;
	return watch_add(epoll_fd, fd, event.events, watch);
}

void watch_remove(int epoll_fd, int fd)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

int watch_dispatch(int epoll_fd)
{
	struct epoll_event event;
	struct watch *watch;

	/* Events are fetched singly, because a handler may free what the next one points to. */
	if (epoll_wait(epoll_fd, &event, 1, -1) < 0)
		return errno == EINTR ? 0 : -errno;
	watch = event.data.ptr;
	watch->ready(watch);
	return 0;
}

static void timer_ready(struct watch *watch)
{
	struct timer *t = container_of(watch, struct timer, watch);
	u64 expirations;

	if (read(t->fd, &expirations, sizeof(expirations)) < 0)
		return;
	t->set = false;
	t->expired(t);
}

int timer_open(struct timer *t, int epoll_fd, void (*expired)(struct timer *))
{
	*t = (struct timer){
		.watch.ready = timer_ready,
		.expired = expired,
		.epoll_fd = epoll_fd,
		.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	return t->fd < 0 ? -errno : watch_add(epoll_fd, t->fd, EPOLLIN, &t->watch);
}

void timer_close(struct timer *t)
{
	if (!t->expired)
		return;
	watch_remove(t->epoll_fd, t->fd);
	fd_close(&t->fd);
}

void timer_set(struct timer *t, u64 delay_ns)
{
	struct itimerspec when = {
		.it_value.tv_sec = (time_t)(delay_ns / NSEC_PER_SEC),
		.it_value.tv_nsec = (long)(delay_ns % NSEC_PER_SEC),
	};

	t->set = !timerfd_settime(t->fd, 0, &when, NULL) && delay_ns;
}
