// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>

#include "base/mount_lock.h"

static __thread bool held;

bool mount_lock_is_held(void)
{
	return held;
}

int mount_lock_init(struct mount_lock *m)
{
	*m = (struct mount_lock){
		.tickets_lock = PTHREAD_MUTEX_INITIALIZER,
		.moved = PTHREAD_COND_INITIALIZER,
		.wanted_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	return m->wanted_fd < 0 ? -errno : 0;
}

static void mount_lock_wait(struct mount_lock *m, bool ask)
{
	u64 ticket;

	assert(!held);
	hold_mutex(&m->tickets_lock);
	ticket = m->next_ticket++;
	if (ask)
		eventfd_write(m->wanted_fd, 1);
	while (m->serving != ticket)
		pthread_cond_wait(&m->moved, &m->tickets_lock);
	held = true;
}

void mount_lock(struct mount_lock *m)
{
	mount_lock_wait(m, true);
}

void mount_unlock(struct mount_lock *m)
{
	assert(held);
	held = false;
	hold_mutex(&m->tickets_lock);
	m->serving++;
	pthread_cond_broadcast(&m->moved);
}

void mount_lock_lend(struct mount_lock *m)
{
	eventfd_t asked;

	eventfd_read(m->wanted_fd, &asked);
	mount_unlock(m);
	mount_lock_wait(m, false);
}
