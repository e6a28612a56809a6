// SPDX-License-Identifier: GPL-2.0-only
/* The table of FUSE's requests, and the way from one about an open file to its kind. */
#include <fcntl.h>
#include <poll.h>

#include "fs.h"

/* Lets the mount command return, and gives up its terminal. */
static void announce(struct fs *fs)
{
	int null = fs->ready_fd < 0 ? -1 : open("/dev/null", O_RDWR);

	for (int fd = 0; null >= 0 && fd < 3; fd++)
		dup2(null, fd);
	if (null > 2)
		close(null);
	if (fs->ready_fd >= 0 && write(fs->ready_fd, "", 1) < 0)
		fs->ended = true;
	fd_close(&fs->ready_fd);
}

static void on_init(void *data, struct fuse_conn_info *connection)
{
	connection->want &= ~(FUSE_CAP_SPLICE_READ | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO |
			      FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO);
	announce(data);
}

static void on_open(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry entry;

	if (entry_find(fs, inode, &entry))
		fuse_reply_err(req, ENOENT);
	else if (!entry.file)
		fuse_reply_err(req, EISDIR);
	else
		handle_open(fs, &entry, req, fi);
}

static void on_read(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		    struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	/* Only the page cache reads with no lock owner; attributes.c says why it is refused. */
	if (!fi->lock_owner)
		fuse_reply_err(req, EINVAL);
	else
		h->kind->read(h, req, size, offset, fi->flags & O_NONBLOCK);
}

static void on_write(fuse_req_t req, fuse_ino_t inode, const char *data, size_t size, off_t offset,
		     struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	h->kind->write(h, req, data, size);
}

static void on_flush(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	if (h->kind->flush)
		h->kind->flush(h, req);
	else
		fuse_reply_err(req, 0);
}

static void on_release(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	handle_put(handle_of(fi));
	fuse_reply_err(req, 0);
}

static void on_poll(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi,
		    struct fuse_pollhandle *ph)
{
	struct handle *h = handle_of(fi);
	const struct file_kind *kind = h->kind;
	unsigned int events = kind->write ? POLLOUT | POLLWRNORM : 0;

	if (!kind->poll && ph)
		fuse_pollhandle_destroy(ph);
	if (!kind->poll || kind->poll(h, ph))
		events |= POLLIN | POLLRDNORM;
	fuse_reply_poll(req, events);
}

/* Without these, rm or a mistyped name after ">" fails with "not implemented". */
static void on_unlink(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	fuse_reply_err(req, EACCES);
}

static void on_rename(fuse_req_t req, fuse_ino_t inode, const char *name, fuse_ino_t new_inode,
		      const char *new_name, unsigned int flags)
{
	fuse_reply_err(req, EACCES);
}

static void on_create(fuse_req_t req, fuse_ino_t inode, const char *name, mode_t mode,
		      struct fuse_file_info *fi)
{
	fuse_reply_err(req, EACCES);
}

const struct fuse_lowlevel_ops fs_operations = {
	.init = on_init,
	.lookup = on_lookup,
	.getattr = on_getattr,
	.setattr = on_setattr,
	.readdir = on_readdir,
	.unlink = on_unlink,
	.rmdir = on_rmdir,
	.mkdir = on_mkdir,
	.rename = on_rename,
	.create = on_create,
	.open = on_open,
	.read = on_read,
	.write = on_write,
	.flush = on_flush,
	.release = on_release,
	.poll = on_poll,
};
