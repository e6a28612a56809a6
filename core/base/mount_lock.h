/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The mount lock guards the tracer's shared state. The loop holds it even while it sleeps, and
 * between two events lends it to the threads that have asked, in the order of their asking. So the
 * loop pays nothing for locking, and a flood cannot starve the other threads.
 */
#pragma once

#include <assert.h>

#include "base/base.h"

struct mount_lock {
	pthread_mutex_t tickets_lock;
	pthread_cond_t moved;
	u64 next_ticket, serving;
	int wanted_fd; /* readable when a thread waits for the mount lock */
};

/* Nobody holds a new mount lock. Returns 0 or a negative errno. */
int mount_lock_init(struct mount_lock *m);

void mount_lock(struct mount_lock *m);
void mount_unlock(struct mount_lock *m);

static inline void mount_lock_release(struct mount_lock **m)
{
	mount_unlock(*m);
}

#define hold_mount(m) \
	struct mount_lock *held_mount_ __cleanup(mount_lock_release) = (mount_lock(m), m)

/* Returns whether the calling thread holds the mount lock. */
bool mount_lock_is_held(void);
#define assert_mount_locked() assert(mount_lock_is_held())

/* The loop calls this to give each waiting thread its turn. */
void mount_lock_lend(struct mount_lock *m);
