// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>

#include "process/elf.h"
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

static void lease_take(struct probed_file *f)
{
	f->is_leased = !fcntl(f->fd, F_SETLEASE, F_RDLCK);
	f->has_writer = !f->is_leased && errno == EAGAIN;
}

int probed_file_open(struct probed_file *f, const char *path, struct diag *d)
{
	int fd = regular_file_open(path, d);

	if (fd < 0)
		return fd;
	f->fd = fd;
	lease_take(f);
	return fstat(fd, &f->st) ? diag_errno(d, errno, "cannot open %s", path) : 0;
}

void probed_file_close(struct probed_file *f)
{
	fd_close(&f->fd);
}

bool probed_file_is_disturbed(struct probed_file *f)
{
	struct stat now;

	if (f->has_writer)
		lease_take(f);
	else if (f->is_leased)
		return fcntl(f->fd, F_GETLEASE) != F_RDLCK;
	return fstat(f->fd, &now) || !same_contents(&now, &f->st);
}

bool probed_file_is_abandoned(const struct probed_file *f)
{
	struct stat now;

	/* The kernel grants a write lease only to the one open file of an inode. */
	return !fstat(f->fd, &now) && !now.st_nlink && !fcntl(f->fd, F_SETLEASE, F_WRLCK);
}
