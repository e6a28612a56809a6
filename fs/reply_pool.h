/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Threads that print and reply, so that readers do not wait for each other: one for each read in
 * progress, up to one for each CPU. They never take the mount lock, which would stop the loop for
 * each reply. The loop collects what they have done instead: mostly when the next read has woken it
 * anyway, and at the latest on a tick.
 */
#pragma once

#include "base/events.h"
#include "base/worker.h"

/* A zeroed one is closed. */
struct reply_pool {
	struct worker *worker; /* NULL until it is needed */
	struct watch watch;
	int done_fd;
	struct timer tick;
	size_t uncollected, awaited; /* the threads read the second, and ring only for those */
	struct reply_job *done; /* a stack that the threads push on */
};

/* Embed it in what it works on. */
struct reply_job {
	bool (*run)(struct reply_job *r); /* on one of the threads; false if it needs the loop */
	void (*collect)(struct reply_job *r); /* then on the loop; it may free it */
	struct reply_pool *pool;
	struct job job;
	bool is_awaited;
	struct reply_job *next;
};

/* Starts it, unless it runs already. False if that fails. */
bool reply_pool_start(struct reply_pool *p, int epoll_fd);
void reply_pool_submit(struct reply_pool *p, struct reply_job *r);
/* Has it collected as soon as it has run, which may be at once. */
void reply_pool_await(struct reply_job *r);
/* All must have been collected. It can be started again. */
void reply_pool_close(struct reply_pool *p, int epoll_fd);
