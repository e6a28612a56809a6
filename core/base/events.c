// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "base/events.h"

u64 clock_offset_ns;

static struct {
	pthread_mutex_t tickets_lock;
	pthread_cond_t moved;
	u64 next_ticket, serving;
	int epoll_fd;
	int wanted_fd; /* readable when a thread waits for the mount lock */
	void (*lent)(void);
} loop = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .epoll_fd = -1, .wanted_fd = -1 };

static __thread bool held;

bool mount_lock_is_held(void)
{
	return held;
}

static void mount_lock_wait(bool ask)
{
	u64 ticket;

	assert(!held);
	hold_mutex(&loop.tickets_lock);
	ticket = loop.next_ticket++;
	if (ask)
		eventfd_write(loop.wanted_fd, 1);
	while (loop.serving != ticket)
		pthread_cond_wait(&loop.moved, &loop.tickets_lock);
	held = true;
}

void mount_lock(void)
{
	mount_lock_wait(true);
}

void mount_unlock(void)
{
	assert(held);
	held = false;
	hold_mutex(&loop.tickets_lock);
	loop.serving++;
	pthread_cond_broadcast(&loop.moved);
}

/* Gives each waiting thread its turn. */
static void mount_lock_lend(struct watch *watch)
{
	eventfd_t asked;

	eventfd_read(loop.wanted_fd, &asked);
	mount_unlock();
	mount_lock_wait(false);
	loop.lent();
}

int loop_open(void (*lent)(void))
{
	static struct watch wanted = { mount_lock_lend };

	loop.lent = lent;
	loop.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	loop.wanted_fd = loop.epoll_fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return loop.wanted_fd < 0 ? -errno : watch_add(loop.wanted_fd, EPOLLIN, &wanted);
}

int watch_add(int fd, u32 events, struct watch *watch)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(loop.epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int watch_once(int fd, struct watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.ptr = watch };

	if (!epoll_ctl(loop.epoll_fd, EPOLL_CTL_MOD, fd, &event))
		return 0;
	return watch_add(fd, event.events, watch);
}

void watch_remove(int fd)
{
	epoll_ctl(loop.epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

int loop_dispatch(void)
{
	struct epoll_event event;
	struct watch *watch;

	assert(held);
	/* Events are fetched singly, because a handler may free what the next one points to. */
	if (epoll_wait(loop.epoll_fd, &event, 1, -1) < 0)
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

int timer_open(struct timer *t, void (*expired)(struct timer *))
{
	*t = (struct timer){
		.watch.ready = timer_ready,
		.expired = expired,
		.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	return t->fd < 0 ? -errno : watch_add(t->fd, EPOLLIN, &t->watch);
}

void timer_close(struct timer *t)
{
	if (!t->expired)
		return;
	watch_remove(t->fd);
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
