// SPDX-License-Identifier: GPL-2.0-only
/* FUSE's requests: those about names, writes to ctl, and the way from a read to its file's kind. */
#include <fcntl.h>
#include <poll.h>

#include "fs.h"

/* How often the signals of an interrupted writer are looked at. */
#define WRITER_CHECK_NS (100 * NSEC_PER_MSEC)

static void on_init(void *data, struct fuse_conn_info *connection)
{
	int null;

	connection->want &= ~(FUSE_CAP_SPLICE_READ | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO |
			      FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO);
	if (fs.ready_fd < 0)
		return;
	/* The daemon gives up its terminal, and lets the mount command return. */
	null = open("/dev/null", O_RDWR);
	for (int fd = 0; null >= 0 && fd < 3; fd++)
		dup2(null, fd);
	if (null > 2)
		close(null);
	fs.ended |= write(fs.ready_fd, "", 1) < 0;
	fd_close(&fs.ready_fd);
}

/* Truncating ctl, as ">" does, is taken and changes nothing. */
static void on_setattr(fuse_req_t req, fuse_ino_t inode, struct stat *st, int which,
		       struct fuse_file_info *fi)
{
	bool of_owner = which & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID);
	struct entry entry;

	if (entry_find(inode, &entry))
		fuse_reply_err(req, ENOENT);
	else if (!entry.file || entry.file->kind != &kind_ctl || of_owner)
		fuse_reply_err(req, EPERM);
	else
		size_reply(req, &entry, NULL, 0);
}

static bool is_being_written(fuse_ino_t id)
{
	for (const struct handle *h = fs.handles; h; h = h->next)
		if (h->session && h->session->refs > 1 && entry_id(&h->entry) == id)
			return true;
	return false;
}

/*
 * The kernel locks a file until its write is answered, and another writer would wait for that
 * lock, where not even a signal reaches it. So whoever comes meanwhile gets the file by another id.
 */
static void ctl_alias_choose(struct entry *entry)
{
	while (entry->alias < UINT8_MAX && is_being_written(entry_id(entry)))
		entry->alias++;
}

static void on_lookup(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct entry parent, entry;

	if (entry_find(inode, &parent) || entry_lookup(&parent, name, &entry)) {
		fuse_reply_err(req, ENOENT);
		return;
	}
	ctl_alias_choose(&entry);
	entry.is_sought = entry.folder == FOLDER_TYPES && entry.file;
	if (entry.is_sought)
		handle_open(&entry, req, NULL);
	else
		entry_reply(req, &entry);
}

static void on_readdir(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		       struct fuse_file_info *fi)
{
	char buffer[4096];
	struct entry parent;
	size_t used = 0;

	size = entry_find(inode, &parent) ? 0 : min(size, sizeof(buffer));
	if (size && !offset)
		caller_has_listed(req, &parent);
	while (used < size) {
		/* "." and ".." come before the children. */
		const char *name = offset ? ".." : ".";
		struct entry entry = parent;
		u64 index = offset - 2;
		struct stat st;
		size_t needed;

		if (offset >= 2 && !(name = entry_child(&parent, &index, &entry)))
			break;
		offset = offset < 2 ? offset + 1 : (off_t)index + 2;
		st = entry_stat(&entry);
		needed = fuse_add_direntry(req, buffer + used, size - used, name, &st, offset);
		if (needed > size - used)
			break;
		used += needed;
	}
	fuse_reply_buf(req, buffer, used);
}

/* Returns the kind of the folder in which root asks for a change, or 0. */
static enum folder changed_folder(fuse_req_t req, fuse_ino_t inode, struct entry *parent)
{
	if (fuse_req_ctx(req)->uid || entry_find(inode, parent))
		return 0;
	return parent->folder;
}

static void mkdir_done(void *req, struct instance *made, int result)
{
	struct subject subject = { made, .cpu = NO_CPU };
	struct entry entry = made ? entry_make(FOLDER_INSTANCE, subject, 0) : (struct entry){};

	fs.jobs--;
	if (result)
		fuse_reply_err(req, -result);
	else
		entry_reply(req, &entry);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t inode, const char *name, mode_t mode)
{
	struct entry parent;

	if (changed_folder(req, inode, &parent) != FOLDER_INSTANCES) {
		fuse_reply_err(req, EACCES);
		return;
	}
	fs.jobs++;
	instance_make(fs.tracer, name, fuse_req_ctx(req)->pid, mkdir_done, req);
}

/* Ends one of fs.jobs that may have changed an instance. Only a write has a positive result. */
static void command_done(void *req, int result)
{
	fs.jobs--;
	fs.commanded_ns = now_ns();
	if (result <= 0)
		fuse_reply_err(req, -result);
	else
		fuse_reply_write(req, result);
}

static bool write_is_given_up(void *req)
{
	if (!fuse_req_interrupted(req))
		return fs.ended;
	/* The kernel tells of the first signal only. */
	timer_set(&fs.writer_timer, WRITER_CHECK_NS);
	/* FUSE has no SA_RESTART, and a shell gets SIGCHLD whenever a job ends. */
	return fs.ended || caller_interruption(req) > INTERRUPTION_BENIGN;
}

void writers_check(struct timer *timer)
{
	for (struct handle *h = fs.handles; h; h = h->next)
		if (h->session)
			session_cancel(h->session, write_is_given_up);
}

static void on_write(fuse_req_t req, fuse_ino_t inode, const char *data, size_t size, off_t offset,
		     struct fuse_file_info *fi)
{
	struct session *s = handle_of(fi)->session;

	fs.jobs++;
	session_write(s, fuse_req_ctx(req)->pid, size ? data : "", size, command_done, req);
}

/* A flush comes at each close of any copy, so ask whether the writer is done. */
static bool writer_is_done(const struct handle *h, pid_t closing_thread)
{
	pid_t closer = process_or_none(closing_thread).pid, writer = h->session->writer;

	if (closer != process_or_none(writer).pid && closer != process_or_none(h->user).pid)
		return false;
	return !process_holds(writer, h->entry.inode) && !process_holds(h->user, h->entry.inode);
}

static void on_flush(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct session *s = handle_of(fi)->session;
	bool ends_line = s && s->lines.partial.length &&
			 writer_is_done(handle_of(fi), fuse_req_ctx(req)->pid);

	if (!ends_line && (!s || !s->deferred.length)) {
		fuse_reply_err(req, 0);
		return;
	}
	fs.jobs++;
	session_write(s, s->writer, ends_line ? "\n" : "", 0, command_done, req);
}

static void instance_removed(void *req)
{
	command_done(req, 0);
}

static void on_rmdir(fuse_req_t req, fuse_ino_t inode, const char *name)
{
	struct entry parent, entry;
	enum folder folder = changed_folder(req, inode, &parent);
	const char *line = path_format("-:%s\n", name);
	struct session *session = NULL;

	if (folder != FOLDER_INSTANCES && folder != FOLDER_PROBES) {
		fuse_reply_err(req, EACCES);
		return;
	}
	fs.jobs++;
	if (entry_lookup(&parent, name, &entry))
		command_done(req, -ENOENT);
	else if (folder == FOLDER_INSTANCES)
		instance_remove(entry.subject.instance, instance_removed, req);
	else if ((session = session_open(&parent.subject)))
		session_write(session, fuse_req_ctx(req)->pid, line, 0, command_done, req);
	else
		command_done(req, -ENOMEM);
	session_close(session);
}

static void on_open(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct entry entry;

	if (entry_find(inode, &entry) || !entry.file)
		fuse_reply_err(req, ENOENT);
	else
		handle_open(&entry, req, fi);
}

static void on_read(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		    struct fuse_file_info *fi)
{
	struct handle *h = handle_of(fi);

	/* Only the page cache reads with no lock owner; handle.c says why it is refused. */
	if (!fi->lock_owner)
		fuse_reply_err(req, EINVAL);
	else
		h->kind->read(h, req, size, offset, fi->flags & O_NONBLOCK);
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
	unsigned int events = kind == &kind_ctl ? POLLOUT | POLLWRNORM : 0;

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
