/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The right to touch the tracer's shared state. The loop has it always, even
 * while it sleeps, and lends it between two events to a thread that asks. So
 * the loop pays nothing for locking, and a flood cannot starve the others.
 */
#ifndef BASE_MOUNT_LOCK_H
#define BASE_MOUNT_LOCK_H

#include <assert.h>
#include <pthread.h>

#include "base/base.h"

struct mount_lock {
	pthread_mutex_t lock;
	pthread_cond_t moved;
	u64 next_ticket, serving;
	int wanted_fd; /* readable when a thread waits for the mount lock */
};

/* Nobody holds a new mount lock. Returns 0 or a negative errno. */
int mount_lock_init(struct mount_lock *b);
void mount_lock_destroy(struct mount_lock *b);

void mount_lock(struct mount_lock *b);
void mount_unlock(struct mount_lock *b);

/* Whether the calling thread has a mount lock. */
bool mount_lock_is_held(void);
#define assert_mount_locked() assert(mount_lock_is_held())

/* The loop: lets those who wait have their turn. */
void mount_lock_lend(struct mount_lock *b);

#endif
