/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Threads that print and reply, so that readers do not wait for each other: one for each read in
 * progress, up to one for each CPU. They never take the baton, which would stop the loop for
 * each reply. The loop collects what they have done instead: mostly when the next read has woken it
 * anyway, and at the latest on a tick.
 */
#ifndef FS_PRESS_H
#define FS_PRESS_H

#include "base/events.h"
#include "base/worker.h"

/* A zeroed one is closed. */
struct press {
	struct worker *worker; /* NULL until it is needed */
	struct watch watch;
	int done_fd;
	struct timer tick;
	size_t uncollected, awaited; /* the threads read the second, and ring only for those */
	struct impression *done; /* a stack that the threads push on */
};

/* Embed it in what it works on. */
struct impression {
	bool (*run)(struct impression *i); /* on one of the threads; false if it needs the loop */
	void (*collect)(struct impression *i); /* then on the loop; it may free it */
	struct press *press;
	struct job job;
	bool is_awaited;
	struct impression *next;
};

/* Starts it, unless it runs already. False if that fails. */
bool press_start(struct press *p, int epoll_fd);
void press_submit(struct press *p, struct impression *i);
/* Has it collected as soon as it has run, which may be at once. */
void press_await(struct impression *i);
/* All must have been collected. It can be started again. */
void press_close(struct press *p, int epoll_fd);

#endif
