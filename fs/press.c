// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>
#include <sys/sysinfo.h>

#include "press.h"

#define TICK_NS (10 * NSEC_PER_MSEC)

static void impression_run(struct job *job)
{
	struct impression *i = container_of(job, struct impression, job);
	struct press *p = i->press;
	bool is_finished = i->run(i);

	i->next = load_acquire(&p->done);
	while (!__atomic_compare_exchange_n(&p->done, &i->next, i, true, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED))
		continue;
	if (!is_finished || __atomic_load_n(&p->awaited, __ATOMIC_SEQ_CST))
		eventfd_write(p->done_fd, 1);
}

static void press_collect(struct press *p)
{
	struct impression *i, *next;

	for (i = __atomic_exchange_n(&p->done, NULL, __ATOMIC_SEQ_CST); i; i = next) {
		next = i->next;
		p->uncollected--;
		__atomic_sub_fetch(&p->awaited, i->is_awaited, __ATOMIC_SEQ_CST);
		i->collect(i);
	}
}

static void done_ready(struct watch *watch)
{
	struct press *p = container_of(watch, struct press, watch);
	eventfd_t count;

	eventfd_read(p->done_fd, &count);
	press_collect(p);
}

static void tick_expired(struct timer *timer)
{
	struct press *p = container_of(timer, struct press, tick);

	press_collect(p);
	if (p->uncollected)
		timer_set(&p->tick, TICK_NS);
}

bool press_start(struct press *p, int epoll_fd)
{
	if (p->worker)
		return true;
	p->watch.ready = done_ready;
	p->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (p->done_fd < 0 || watch_add(epoll_fd, p->done_fd, EPOLLIN, &p->watch) ||
	    timer_open(&p->tick, epoll_fd, tick_expired) ||
	    worker_new(NULL, "tracefs-press", &p->worker)) {
		timer_close(&p->tick);
		fd_close(&p->done_fd);
		return false;
	}
	worker_widen(p->worker, get_nprocs());
	return true;
}

void press_submit(struct press *p, struct impression *i)
{
	i->press = p;
	i->job = (struct job){ .run = impression_run };
	p->uncollected++;
	worker_submit(p->worker, &i->job);
	if (!p->tick.set)
		timer_set(&p->tick, TICK_NS);
}

void press_await(struct impression *i)
{
	__atomic_add_fetch(&i->press->awaited, !i->is_awaited, __ATOMIC_SEQ_CST);
	i->is_awaited = true;
	press_collect(i->press);
}

void press_close(struct press *p, int epoll_fd)
{
	if (!p->worker)
		return;
	worker_free(p->worker);
	p->worker = NULL;
	timer_close(&p->tick);
	watch_remove(epoll_fd, p->done_fd);
	fd_close(&p->done_fd);
}
