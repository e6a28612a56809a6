// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>

#include "base/mount_lock.h"

static __thread bool held;

bool mount_lock_is_held(void)
{
	return held;
}

int mount_lock_init(struct mount_lock *b)
{
	*b = (struct mount_lock){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.moved = PTHREAD_COND_INITIALIZER,
		.wanted_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	return b->wanted_fd < 0 ? -errno : 0;
}

void mount_lock_destroy(struct mount_lock *b)
{
	fd_close(&b->wanted_fd);
}

static void mount_lock_wait(struct mount_lock *b, bool ask)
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

void mount_lock(struct mount_lock *b)
{
	mount_lock_wait(b, true);
}

void mount_unlock(struct mount_lock *b)
{
	assert(held);
	held = false;
	pthread_mutex_lock(&b->lock);
	b->serving++;
	pthread_cond_broadcast(&b->moved);
	pthread_mutex_unlock(&b->lock);
}

void mount_lock_lend(struct mount_lock *b)
{
	eventfd_t asked;

	eventfd_read(b->wanted_fd, &asked);
	mount_unlock(b);
	mount_lock_wait(b, false);
}
