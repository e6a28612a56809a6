/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The right to touch the tracer's shared state. The loop has it always, even
 * while it sleeps, and lends it between two events to a thread that asks. So
 * the loop pays nothing for locking, and a flood cannot starve the others.
 */
#ifndef BASE_BATON_H
#define BASE_BATON_H

#include <assert.h>
#include <pthread.h>

#include "base/base.h"

struct baton {
	pthread_mutex_t lock;
	pthread_cond_t moved;
	u64 next_ticket, serving;
	int wanted_fd; /* readable when a thread waits for the baton */
};

/* Nobody holds a new baton. Returns 0 or a negative errno. */
int baton_init(struct baton *b);
void baton_destroy(struct baton *b);

void baton_take(struct baton *b);
void baton_give(struct baton *b);

/* Whether the calling thread has a baton. */
bool baton_is_held(void);
#define assert_baton() assert(baton_is_held())

/* The loop: lets those who wait have their turn. */
void baton_lend(struct baton *b);

#endif
