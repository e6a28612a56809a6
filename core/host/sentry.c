// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that sleeps until a program rings the alarm for a table that needs to grow. It runs
 * before any ordinary task, since a flood of new keys leaves it only milliseconds. The alarm
 * also tells of an exec that has taken a process of a scope from its perf events.
 *
 * Being nearly always asleep, it also learns of a suspend: the freezer ends its wait with EINTR.
 */
#include <bpf/libbpf.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "host/host.h"

struct sentry {
	struct host *host;
	struct ring_buffer *alarm;
	int epoll_fd, end_fd;
	pthread_t thread;
	u64 escapes; /* that it has reported */
	bool runs;
};

static int alarm_discard(void *context, void *data, size_t size)
{
	return 0;
}

static void change_report(struct host *h)
{
	mount_lock(&h->lock);
	if (h->changed)
		h->changed(h);
	mount_unlock(&h->lock);
}

static void alarm_answer(struct sentry *s)
{
	struct host_state *state = s->host->maps.state.memory;
	u64 escapes;

	ring_buffer__consume(s->alarm);
	/* Before the look at the tables, so that one which fills after it rings again. */
	__atomic_store_n(&state->alarmed, false, __ATOMIC_SEQ_CST);
	tables_grow(&s->host->tables);
	escapes = load_acquire(&state->escapes);
	if (escapes != s->escapes)
		change_report(s->host);
	s->escapes = escapes;
}

static void *sentry_main(void *sentry)
{
	struct sentry *s = sentry;
	struct epoll_event event;

	/* Where that is not allowed, a late answer costs hits that are counted as lost. */
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	for (;;) {
		if (epoll_wait(s->epoll_fd, &event, 1, -1) < 0)
			change_report(s->host);
		else if (event.data.ptr)
			alarm_answer(s);
		else
			return NULL;
	}
}

int sentry_start(struct host *h)
{
	struct sentry *s = malloc(sizeof(*s));
	struct epoll_event ringing = { EPOLLIN, { .ptr = s } }, ending = { .events = EPOLLIN };
	int ret;

	if (!s)
		return -ENOMEM;
	*s = (struct sentry){ h, .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
			      .end_fd = eventfd(0, EFD_CLOEXEC) };
	h->sentry = s;
	if (s->epoll_fd < 0 || s->end_fd < 0)
		return -errno;
	s->alarm = ring_buffer__new(h->maps.alarm_fd, alarm_discard, NULL, NULL);
	if (!s->alarm || epoll_ctl(s->epoll_fd, EPOLL_CTL_ADD, h->maps.alarm_fd, &ringing) ||
	    epoll_ctl(s->epoll_fd, EPOLL_CTL_ADD, s->end_fd, &ending))
		return -errno;
	ret = pthread_create(&s->thread, NULL, sentry_main, s);
	s->runs = !ret;
	if (s->runs)
		pthread_setname_np(s->thread, "tracefs-sentry");
	return -ret;
}

void sentry_stop(struct host *h)
{
	struct sentry *s = h->sentry;

	if (!s)
		return;
	if (s->runs && !eventfd_write(s->end_fd, 1))
		pthread_join(s->thread, NULL);
	ring_buffer__free(s->alarm);
	fd_close(&s->epoll_fd);
	fd_close(&s->end_fd);
	free(s);
}
