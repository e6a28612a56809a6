// SPDX-License-Identifier: GPL-2.0-only
/* FUSE's requests: those about the tree, and the way to each kind of file. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <utlist.h>

#include "fs.h"
#include "splice.h"

#define CACHE_SECONDS 3600.0
/* Whatever is open, root can still reach ctl and error. */
#define ROOT_RESERVE 64
#define GROUP_FILES 1024
#define GROUP_COPIES 16

static struct handle *handle_of(const struct fuse_file_info *fi)
{
	return (struct handle *)fi->fh;
}

/* Probes come and go, and each open of a file needs its size noted afresh. */
static double cache_seconds(const struct entry *node)
{
	return node->probe || node->file ? 0 : CACHE_SECONDS;
}

static void on_init(void *data, struct fuse_conn_info *connection)
{
	connection->want &= ~(FUSE_CAP_SPLICE_READ | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO |
			      FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO);
	fs_announce(data);
}

static void on_lookup(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct fs *fs = fuse_req_userdata(req);
	struct fuse_entry_param entry = {};
	struct entry parent, node;
	int ret = node_find(fs, inode, &parent) ?: node_lookup(fs, &parent, name, &node);

	if (ret) {
		fuse_reply_err(req, -ret);
		return;
	}
	entry.ino = node.inode;
	entry.attr_timeout = entry.entry_timeout = cache_seconds(&node);
	node_stat(fs, &node, &entry.attr);
	entry.attr.st_size = splice_noted_size(&node);
	fuse_reply_entry(req, &entry);
}

static const struct entry *open_node_find(const struct fs *fs, fuse_ino_t inode)
{
	const struct handle *h;

	DL_SEARCH_SCALAR(fs->handles, h, node.inode, inode);
	return h ? &h->node : NULL;
}

static void on_getattr(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry found;
	/* A removed probe's files last for those who have them open. */
	const struct entry *node = node_find(fs, inode, &found) ? open_node_find(fs, inode) :
								  &found;
	struct stat st;

	if (!node) {
		fuse_reply_err(req, ENOENT);
		return;
	}
	node_stat(fs, node, &st);
	splice_keep_size(fs, node, fi);
	fuse_reply_attr(req, &st, cache_seconds(node));
}

/* Truncating ctl, as ">" does, is taken and changes nothing. */
static void on_setattr(fuse_req_t req, fuse_ino_t inode, struct stat *st, int which,
		       struct fuse_file_info *fi)
{
	struct entry node;

	if (node_find(fuse_req_userdata(req), inode, &node) || !node.file ||
	    !node.file->kind->write ||
	    (which & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)))
		fuse_reply_err(req, EPERM);
	else
		on_getattr(req, inode, fi);
}

static void on_readdir(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		       struct fuse_file_info *fi)
{
	struct fs *fs = fuse_req_userdata(req);
	struct entry parent, node;
	char buffer[4096], own_name[16];
	size_t used = 0;

	size = node_find(fs, inode, &parent) ? 0 : min(size, sizeof(buffer));
	while (used < size) {
		u64 index = offset - 2;
		const char *name = offset < 2 ? &".."[1 - offset] :
						node_child(fs, &parent, &index, &node, own_name);
		struct stat st;
		size_t needed;

		if (!name)
			break;
		node_stat(fs, offset < 2 ? &parent : &node, &st);
		offset = offset < 2 ? offset + 1 : (off_t)index + 2;
		needed = fuse_add_direntry(req, buffer + used, size - used, name, &st, offset);
		if (needed > size - used)
			break;
		used += needed;
	}
	fuse_reply_buf(req, buffer, used);
}

static void handle_count(const struct handle *h, int step)
{
	struct fs *fs = h->fs;

	fs->handle_count += step;
	fs->group_handles += h->by_root ? 0 : step;
	fs->group_copies += h->by_root || !h->node.file->kind->is_copy ? 0 : step;
	if (h->node.probe)
		h->node.probe->feed.refs += step;
}

void handle_free(struct handle *h)
{
	struct fs *fs = h->fs;

	handle_count(h, -1);
	DL_DELETE(fs->handles, h);
	if (h->node.probe && !h->node.probe->feed.state)
		store_collect(&fs->tracer.store);
	free(h);
}

void handle_opened(struct handle *h, fuse_req_t req, int error)
{
	struct fuse_file_info fi = { .fh = (u64)h,
				     .direct_io = 1,
				     .noflush = !h->node.file->kind->flush };

	if (error)
		fuse_reply_err(req, -error);
	if (error || fuse_reply_open(req, &fi))
		h->node.file->kind->release(h);
}

static int open_check(struct fs *fs, const struct fuse_ctx *caller, const struct file *file,
		      int flags)
{
	bool reserved = file->flags & FILE_ROOT_ONLY;
	struct diag d;

	/* One of our own threads, following a path that a user gave it. */
	if (caller->pid && !tgkill(getpid(), caller->pid, 0))
		return -EDEADLK;
	if ((reserved && caller->uid) || (!file->kind->write && (flags & (O_ACCMODE | O_TRUNC))))
		return -EACCES;
	if (caller->uid && (fs->group_handles >= GROUP_FILES ||
			    (file->kind->is_copy && fs->group_copies >= GROUP_COPIES)))
		return -EMFILE;
	if (fs->handle_count < LIMIT_OPEN_FILES + (reserved ? ROOT_RESERVE : 0))
		return 0;
	diag_set(&d, EMFILE, 0, "more open files than the limit of %d", LIMIT_OPEN_FILES);
	refusal_keep(fs, caller->pid, NULL, &d);
	return -EMFILE;
}

static void on_open(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct fs *fs = fuse_req_userdata(req);
	struct handle *h = NULL;
	struct entry node;
	int ret = node_find(fs, inode, &node) ?:
			  node.file ? open_check(fs, fuse_req_ctx(req), node.file, fi->flags) :
				      -EISDIR;

	if (ret || !(h = calloc(1, node.file->kind->handle_size))) {
		fuse_reply_err(req, ret ? -ret : ENOMEM);
		return;
	}
	*h = (struct handle){ .fs = fs, .node = node, .by_root = !fuse_req_ctx(req)->uid };
	DL_APPEND(fs->handles, h);
	handle_count(h, 1);
	ret = node.file->kind->open(h, req, fi);
	if (ret)
		handle_opened(h, req, ret);
}

void reply_part(fuse_req_t req, const struct text *text, size_t size, off_t offset)
{
	size_t left = text->length - min((size_t)offset, text->length);

	fuse_reply_buf(req, left ? text->data + offset : NULL, min(size, left));
}

static void on_read(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		    struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	if (splice_is_cache_read(fi))
		fuse_reply_err(req, EINVAL);
	else
		h->node.file->kind->read(h, req, size, offset, fi->flags & O_NONBLOCK);
}

static void on_write(fuse_req_t req, fuse_ino_t inode, const char *data, size_t size, off_t offset,
		     struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	h->node.file->kind->write(h, req, data, size);
}

static void on_flush(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	if (h->node.file->kind->flush)
		h->node.file->kind->flush(h, req);
	else
		fuse_reply_err(req, 0);
}

static void on_release(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	h->node.file->kind->release(h);
	fuse_reply_err(req, 0);
}

static void on_poll(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi,
		    struct fuse_pollhandle *ph)
{
	struct handle *h = handle_of(fi);
	const struct file_kind *kind = h->node.file->kind;

	if (!kind->poll && ph)
		fuse_pollhandle_destroy(ph);
	fuse_reply_poll(req, (!kind->poll || kind->poll(h, ph) ? POLLIN | POLLRDNORM : 0) |
				     (kind->write ? POLLOUT | POLLWRNORM : 0));
}

/* Without these, rm or a mistyped name after ">" fails with "not implemented". */
static void on_remove(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	fuse_reply_err(req, EACCES);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t inode, const char *name, mode_t mode)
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
	.unlink = on_remove,
	.rmdir = on_remove,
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
