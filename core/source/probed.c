// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>

#include "process/users.h"
#include "source/probed.h"

bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool same_contents(const struct stat *a, const struct stat *b)
{
	return same_inode(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static enum lease_state lease_try(int fd)
{
	if (!fcntl(fd, F_SETLEASE, F_RDLCK))
		return LEASE_HELD;
	return errno == EAGAIN ? LEASE_HAS_WRITER : LEASE_NONE;
}

struct lease lease_take(int fd, pid_t owner)
{
	struct lease lease = {};

	fcntl(fd, F_SETOWN, owner);
	lease.state = lease_try(fd);
	lease.is_overlaid = file_is_overlaid(fd);
	fstat(fd, &lease.st);
	return lease;
}

void probed_file_close(struct probed_file *f)
{
	fd_close(&f->fd);
	fd_close(&f->parked_fd);
}

static bool is_disturbed(int fd, struct lease *lease)
{
	struct stat now;

	if (lease->state == LEASE_HAS_WRITER)
		lease->state = lease_try(fd);
	else if (lease->state == LEASE_HELD)
		return fcntl(fd, F_GETLEASE) != F_RDLCK;
	return fstat(fd, &now) || !same_contents(&now, &lease->st);
}

static int check_task(struct message *given, struct message *answer, struct diag *d)
{
	struct probed_state *state = message_take(given, sizeof(*state));
	int fd = given->fd_count ? descriptor_peek(given->fds[0]) : -1;
	struct stat now;

	state->is_disturbed = fd >= 0 && is_disturbed(fd, &state->lease);
	/* The kernel grants a write lease only to the one open file of an inode. */
	state->is_abandoned = fd >= 0 && !fstat(fd, &now) && !now.st_nlink &&
			      !fcntl(fd, F_SETLEASE, F_WRLCK);
	fd_close(&fd);
	stat(message_take_string(given), &state->now);
	message_put(answer, state, sizeof(*state));
	return 0;
}

int probed_file_check(struct probed_file *f, struct inspector *in, struct probed_state *out)
{
	struct message given = {}, answer __cleanup(message_free) = {};
	const struct probed_state *state;

	*out = (struct probed_state){ .lease = f->lease };
	message_put(&given, out, sizeof(*out));
	message_put_string(&given, f->path);
	if (f->parked_fd >= 0)
		message_lend_fd(&given, f->parked_fd);
	inspector_run(in, f->path, check_task, &given, &answer, &(struct diag){});
	state = message_take(&answer, sizeof(*state));
	if (!state)
		return -EIO;
	*out = *state;
	f->lease = out->lease;
	return 0;
}
