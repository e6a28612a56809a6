// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>

#include "base/baton.h"

static __thread bool held;

bool baton_is_held(void)
{
	return held;
}

int baton_init(struct baton *b)
{
	*b = (struct baton){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.moved = PTHREAD_COND_INITIALIZER,
		.wanted_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	return b->wanted_fd < 0 ? -errno : 0;
}

void baton_destroy(struct baton *b)
{
	fd_close(&b->wanted_fd);
}

static void baton_wait(struct baton *b, bool ask)
{
	u64 ticket;

	assert(!held);
	pthread_mutex_lock(&b->lock);
	ticket = b->next_ticket++;
	if (ask)
		eventfd_write(b->wanted_fd, 1);
	while (b->serving != ticket)
		pthread_cond_wait(&b->moved, &b->lock);
	pthread_mutex_unlock(&b->lock);
	held = true;
}

void baton_take(struct baton *b)
{
	baton_wait(b, true);
}

void baton_give(struct baton *b)
{
	assert(held);
	held = false;
	pthread_mutex_lock(&b->lock);
	b->serving++;
	pthread_cond_broadcast(&b->moved);
	pthread_mutex_unlock(&b->lock);
}

void baton_lend(struct baton *b)
{
	eventfd_t asked;

	eventfd_read(b->wanted_fd, &asked);
	baton_give(b);
	baton_wait(b, false);
}
