// SPDX-License-Identifier: GPL-2.0-only
/* Writing to ctl: each write becomes a request of the open file's session. */
#include "fs.h"

/* How often the signals of an interrupted writer are looked at. */
#define WRITER_CHECK_NS (100 * NSEC_PER_MSEC)

void command_done(void *req, int result)
{
	fs.jobs--;
	fs.commanded_ns = now_ns();
	fuse_reply_err(req, -min(result, 0));
}

static void bytes_written(void *req, int result)
{
	fs.jobs--;
	fs.commanded_ns = now_ns();
	if (result < 0)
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
void ctl_alias_choose(struct entry *entry)
{
	while (entry->alias < UINT8_MAX && is_being_written(entry_id(entry)))
		entry->alias++;
}

void on_write(fuse_req_t req, fuse_ino_t inode, const char *data, size_t size, off_t offset,
	      struct fuse_file_info *fi)
{
	fs.jobs++;
	session_write(handle_of(fi)->session, fuse_req_ctx(req)->pid, data, size, bytes_written,
		      req);
}

/* A flush comes at each close of any copy, so ask whether the writer is done. */
static bool writer_is_done(const struct handle *h, pid_t closing_thread)
{
	pid_t closer = process_or_none(closing_thread).pid, writer = h->session->writer;

	if (closer != process_or_none(writer).pid && closer != process_or_none(h->user).pid)
		return false;
	return !process_holds(writer, h->entry.inode) && !process_holds(h->user, h->entry.inode);
}

void on_flush(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct session *s = handle_of(fi)->session;
	bool ends_line = s && s->lines.partial.length &&
			 writer_is_done(handle_of(fi), fuse_req_ctx(req)->pid);

	if (!ends_line && (!s || !s->deferred.length)) {
		fuse_reply_err(req, 0);
		return;
	}
	fs.jobs++;
	session_write(s, s->writer, "\n", ends_line ? 1 : 0, command_done, req);
}
