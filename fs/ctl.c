// SPDX-License-Identifier: GPL-2.0-only
/* ctl: each write becomes a request of its session. */
#include <fcntl.h>
#include <utlist.h>

#include "fs.h"
#include "instance/session.h"

struct ctl {
	struct handle handle;
	struct session *session;
	pid_t writer;
};

/* How often the signals of an interrupted writer are looked at. */
#define WRITER_CHECK_NS (100 * NSEC_PER_MSEC)
/* A cancelled write is answered after that many, though the kernel may still be at work. */
#define CHECKS_TO_ABANDON 5

struct write {
	struct write *prev, *next;
	fuse_ino_t id; /* of its file */
	int checks_since_cancel; /* 0 until it is cancelled */
	fuse_req_t req;
	size_t size; /* 0 for a flush */
	struct request *request;
};

static struct write *writes;

#define ctl_of(h) container_of(h, struct ctl, handle)

static void ctl_open(struct handle *h, int flags)
{
	bool reads = (flags & O_ACCMODE) != O_WRONLY;
	int ret = reads ? report_make(&h->report, h->entry.file->report) : 0;

	ctl_of(h)->session = session_open(&h->entry.subject);
	handle_opened(h, ctl_of(h)->session ? ret : -ENOMEM);
}

static void write_done(void *context, int result)
{
	struct write *w = context;

	fs.commanded_ns = now_ns();
	if (result || !w->size)
		fuse_reply_err(w->req, -result);
	else
		fuse_reply_write(w->req, w->size);
	DL_DELETE(writes, w);
	fs.jobs--;
	free(w);
}

static void write_check(struct write *w)
{
	/* FUSE has no SA_RESTART, and a shell gets SIGCHLD whenever a job ends. */
	if (!w->checks_since_cancel && caller_interruption(w->req) <= INTERRUPTION_BENIGN)
		return;
	request_cancel(w->request);
	w->checks_since_cancel++;
}

/* The kernel tells of the first signal only. */
static void write_interrupted(fuse_req_t req, void *data)
{
	write_check(data);
	fs.interrupts_pending = true;
	if (!fs.writer_timer.set)
		timer_set(&fs.writer_timer, WRITER_CHECK_NS);
}

void writers_check(struct timer *timer)
{
	struct write *w, *next;

	DL_FOREACH_SAFE(writes, w, next) {
		if (!fuse_req_interrupted(w->req))
			continue;
		timer_set(timer, WRITER_CHECK_NS);
		write_check(w);
		if (w->checks_since_cancel > CHECKS_TO_ABANDON)
			request_abandon(w->request);
	}
	requests_withdraw(fs.tracer);
}

/*
 * The kernel locks a file until its write is answered, and another writer would wait for that
 * lock, where not even a signal reaches it. So whoever comes meanwhile gets the file by another id.
 */
void ctl_alias_choose(struct entry *entry)
{
	for (const struct write *w; entry->alias < UINT8_MAX; entry->alias++) {
		DL_SEARCH_SCALAR(writes, w, id, entry_id(entry));
		if (!w)
			break;
	}
}

/* With size 0 it is a flush, and data is a string that the daemon adds. */
static void write_start(struct ctl *ctl, fuse_req_t req, const char *data, size_t size)
{
	struct write *w = malloc(sizeof(*w));
	struct request *request;

	if (!w) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	*w = (struct write){ .id = entry_id(&ctl->handle.entry), .req = req, .size = size };
	DL_APPEND(writes, w);
	fs.jobs++;
	request =
		session_write(ctl->session, ctl->writer, data, size ?: strlen(data), write_done, w);
	if (!request)
		return;
	w->request = request;
	fuse_req_interrupt_func(req, write_interrupted, w);
}

void on_write(fuse_req_t req, fuse_ino_t inode, const char *data, size_t size, off_t offset,
	      struct fuse_file_info *fi)
{
	struct ctl *ctl = ctl_of(handle_of(fi));

	ctl->writer = fuse_req_ctx(req)->pid;
	if (size)
		write_start(ctl, req, data, size);
	else
		fuse_reply_write(req, 0);
}

/* A flush comes at each close of any copy, so ask whether the writer is done. */
static bool writer_is_done(const struct ctl *ctl, pid_t closing_thread)
{
	pid_t closer = process_or_none(closing_thread).pid;
	fuse_ino_t inode = ctl->handle.entry.inode;

	if (closer != process_or_none(ctl->writer).pid &&
	    closer != process_or_none(ctl->handle.user).pid)
		return false;
	return !process_holds(ctl->writer, inode) && !process_holds(ctl->handle.user, inode);
}

void on_flush(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct ctl *ctl = handle_of(fi)->kind == &kind_ctl ? ctl_of(handle_of(fi)) : NULL;

	if (ctl && session_has_partial_line(ctl->session) &&
	    writer_is_done(ctl, fuse_req_ctx(req)->pid))
		write_start(ctl, req, "\n", 0);
	else if (ctl && session_has_deferred_lines(ctl->session))
		write_start(ctl, req, "", 0);
	else
		fuse_reply_err(req, 0);
}

static void ctl_release(struct handle *h)
{
	session_close(ctl_of(h)->session);
}

const struct file_kind kind_ctl = {
	.handle_size = sizeof(struct ctl),
	.open = ctl_open,
	.read = view_read,
	.measure = view_measure,
	.release = ctl_release,
};
