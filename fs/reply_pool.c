// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>
#include <sys/sysinfo.h>

#include "reply_pool.h"

#define TICK_NS (10 * NSEC_PER_MSEC)

static void reply_job_run(struct job *job)
{
	struct reply_job *r = container_of(job, struct reply_job, job);
	struct reply_pool *p = r->pool;
	bool is_finished = r->run(r);

	r->next = load_acquire(&p->done);
	while (!__atomic_compare_exchange_n(&p->done, &r->next, r, true, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED))
		continue;
	if (!is_finished || __atomic_load_n(&p->awaited, __ATOMIC_SEQ_CST))
		eventfd_write(p->done_fd, 1);
}

static void reply_pool_collect(struct reply_pool *p)
{
	struct reply_job *r, *next;

	for (r = __atomic_exchange_n(&p->done, NULL, __ATOMIC_SEQ_CST); r; r = next) {
		next = r->next;
		p->uncollected--;
		__atomic_sub_fetch(&p->awaited, r->is_awaited, __ATOMIC_SEQ_CST);
		r->collect(r);
	}
}

static void done_ready(struct watch *watch)
{
	struct reply_pool *p = container_of(watch, struct reply_pool, watch);
	eventfd_t count;

	eventfd_read(p->done_fd, &count);
	reply_pool_collect(p);
}

static void tick_expired(struct timer *timer)
{
	struct reply_pool *p = container_of(timer, struct reply_pool, tick);

	reply_pool_collect(p);
	if (p->uncollected)
		timer_set(&p->tick, TICK_NS);
}

bool reply_pool_start(struct reply_pool *p, int epoll_fd)
{
	struct worker_options options = { .name = "tracefs-reply" };

	if (p->worker)
		return true;
	options.max_threads = get_nprocs();
	p->watch.ready = done_ready;
	p->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (p->done_fd < 0 || watch_add(epoll_fd, p->done_fd, EPOLLIN, &p->watch) ||
	    timer_open(&p->tick, epoll_fd, tick_expired) || worker_new(options, &p->worker)) {
		timer_close(&p->tick);
		fd_close(&p->done_fd);
		return false;
	}
	return true;
}

void reply_pool_submit(struct reply_pool *p, struct reply_job *r)
{
	r->pool = p;
	r->job = (struct job){ .run = reply_job_run };
	p->uncollected++;
	worker_submit(p->worker, &r->job);
	if (!p->tick.set)
		timer_set(&p->tick, TICK_NS);
}

void reply_pool_await(struct reply_job *r)
{
	__atomic_add_fetch(&r->pool->awaited, !r->is_awaited, __ATOMIC_SEQ_CST);
	r->is_awaited = true;
	reply_pool_collect(r->pool);
}

void reply_pool_close(struct reply_pool *p, int epoll_fd)
{
	if (!p->worker)
		return;
	worker_free(p->worker);
	p->worker = NULL;
	timer_close(&p->tick);
	watch_remove(epoll_fd, p->done_fd);
	fd_close(&p->done_fd);
}
