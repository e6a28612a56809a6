/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The loop waits on one epoll set. Each watch in it is embedded in what it serves.
 *
 * The mount lock guards the tracer's shared state. The loop holds it even while it sleeps, and
 * between two events lends it to the threads that have asked, in the order of their asking. So the
 * loop pays nothing for locking, and a flood cannot starve the other threads.
 */
#pragma once

#include <assert.h>
#include <sys/epoll.h>

#include "base/base.h"

/* The loop calls lent() each time the lock has come back. Returns 0 or a negative errno. */
int loop_open(void (*lent)(void));
/* Sleeps until one watch is ready, and runs it. Needs the mount lock. */
int loop_dispatch(void);

void mount_lock(void);
void mount_unlock(void);

static inline void mount_lock_release(bool *held)
{
	mount_unlock();
}

#define hold_mount() bool held_mount_ __cleanup(mount_lock_release) = (mount_lock(), true)

/* Returns whether the calling thread holds the mount lock. */
bool mount_lock_is_held(void);
#define assert_mount_locked() assert(mount_lock_is_held())

struct watch {
	void (*ready)(struct watch *watch);
};

/* Returns 0 or a negative errno. */
int watch_add(int fd, u32 events, struct watch *watch);

/* Has the watch run once more when fd is readable. The first call adds it to the set. */
int watch_once(int fd, struct watch *watch);

/* Closing fd is not enough: a child that is about to exec may have a copy. */
void watch_remove(int fd);

/* A timer fires once each time it is set. */
struct timer {
	struct watch watch;
	void (*expired)(struct timer *timer);
	int fd;
	bool set;
};

int timer_open(struct timer *t, void (*expired)(struct timer *));
/* Accepts a zeroed timer, and one that failed to open. */
void timer_close(struct timer *t);
/* A delay of 0 cancels the timer. */
void timer_set(struct timer *t, u64 delay_ns);
