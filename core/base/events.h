/* SPDX-License-Identifier: GPL-2.0-only */
/* The loop waits on one epoll set. Each watch in it is embedded in what it serves. */
#pragma once

#include <sys/epoll.h>

#include "base/base.h"

struct watch {
	void (*ready)(struct watch *watch);
};

/* Returns 0 or a negative errno. */
int watch_add(int epoll_fd, int fd, u32 events, struct watch *watch);

/* Has the watch run once more when fd is readable. The first call adds it to the set. */
int watch_once(int epoll_fd, int fd, struct watch *watch);

/* Closing fd is not enough: a child that is about to exec may have a copy. */
void watch_remove(int epoll_fd, int fd);

/* Sleeps until one watch is ready, and runs it. */
int watch_dispatch(int epoll_fd);

/* A timer fires once each time it is set. */
struct timer {
	struct watch watch;
	void (*expired)(struct timer *timer);
	int fd, epoll_fd;
	bool set;
};

int timer_open(struct timer *t, int epoll_fd, void (*expired)(struct timer *));
/* Accepts a zeroed timer, and one that failed to open. */
void timer_close(struct timer *t);
/* A delay of 0 cancels the timer. */
void timer_set(struct timer *t, u64 delay_ns);
