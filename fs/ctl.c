// SPDX-License-Identifier: GPL-2.0-only
/* ctl: each write becomes a request of its session. */
#include <fcntl.h>
#include <utlist.h>

#include "caller.h"
#include "instance/session.h"

struct ctl {
	struct view view; /* what reading gives */
	struct session *session;
	pid_t opener, writer;
};

/* How often the signals of an interrupted writer are looked at. */
#define WRITER_CHECK_NS (100 * NSEC_PER_MSEC)
/* A cancelled write is answered after that many, though the kernel may still be at work. */
#define CHECKS_TO_ABANDON 5

struct write {
	struct write *prev, *next;
	fuse_ino_t id; /* of its file */
	bool is_interrupted;
	int checks_since_cancel; /* 0 until it is cancelled */
	struct fs *fs;
	fuse_req_t req;
	size_t size; /* 0 for a flush */
	struct request *request;
};

#define ctl_of(h) container_of(h, struct ctl, view.handle)

static void ctl_open(struct handle *h, int flags)
{
	struct ctl *ctl = ctl_of(h);

	ctl->session = session_open(&h->entry.subject);
	ctl->opener = fuse_req_ctx(h->opener)->pid;
	report_init(&ctl->view.report, &h->entry.subject, STYLE_TEXT);
	if ((flags & O_ACCMODE) != O_WRONLY)
		h->entry.file->report(&ctl->view.report);
	handle_opened(h, !ctl->session || ctl->view.report.text.failed ? -ENOMEM : 0);
}

static void write_done(void *context, int result)
{
	struct write *w = context;

	w->fs->commanded_ns = now_ns();
	if (result || !w->size)
		fuse_reply_err(w->req, -result);
	else
		fuse_reply_write(w->req, w->size);
	DL_DELETE(w->fs->writes, w);
	w->fs->jobs--;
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
	struct write *w = data;

	w->is_interrupted = true;
	write_check(w);
	w->fs->interrupts_pending = true;
	if (!w->fs->writer_timer.set)
		timer_set(&w->fs->writer_timer, WRITER_CHECK_NS);
}

void writers_check(struct timer *timer)
{
	struct fs *fs = container_of(timer, struct fs, writer_timer);
	struct write *w, *next;
	bool any = false;

	DL_FOREACH_SAFE(fs->writes, w, next) {
		if (!w->is_interrupted)
			continue;
		any = true;
		write_check(w);
		if (w->checks_since_cancel > CHECKS_TO_ABANDON)
			request_abandon(w->request);
	}
	requests_withdraw(fs->tracer);
	if (any)
		timer_set(timer, WRITER_CHECK_NS);
}

/*
 * The kernel locks a file until its write is answered, and another writer would wait for that
 * lock, where not even a signal reaches it. So whoever comes meanwhile gets the file by another id.
 */
void ctl_alias_choose(struct fs *fs, struct entry *entry)
{
	for (const struct write *w; entry->alias < UINT8_MAX; entry->alias++) {
		DL_SEARCH_SCALAR(fs->writes, w, id, entry_id(entry));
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
	*w = (struct write){ .fs = ctl->view.handle.fs, .req = req, .size = size };
	w->id = entry_id(&ctl->view.handle.entry);
	DL_APPEND(w->fs->writes, w);
	w->fs->jobs++;
	request =
		session_write(ctl->session, ctl->writer, data, size ?: strlen(data), write_done, w);
	if (!request)
		return;
	w->request = request;
	fuse_req_interrupt_func(req, write_interrupted, w);
}

static void ctl_write(struct handle *h, fuse_req_t req, const char *data, size_t size)
{
	ctl_of(h)->writer = fuse_req_ctx(req)->pid;
	if (size)
		write_start(ctl_of(h), req, data, size);
	else
		fuse_reply_write(req, 0);
}

/* A flush comes at each close of any copy, so ask whether the writer is done. */
static bool writer_is_done(const struct ctl *ctl, pid_t closing_thread)
{
	pid_t closer = process_or_none(closing_thread).pid;
	fuse_ino_t inode = ctl->view.handle.entry.inode;

	if (closer != process_or_none(ctl->writer).pid &&
	    closer != process_or_none(ctl->opener).pid)
		return false;
	return !process_holds(ctl->writer, inode) && !process_holds(ctl->opener, inode);
}

static void ctl_flush(struct handle *h, fuse_req_t req)
{
	struct ctl *ctl = ctl_of(h);

	if (session_has_partial_line(ctl->session) && writer_is_done(ctl, fuse_req_ctx(req)->pid))
		write_start(ctl, req, "\n", 0);
	else if (session_has_deferred_lines(ctl->session))
		write_start(ctl, req, "", 0);
	else
		fuse_reply_err(req, 0);
}

static void ctl_release(struct handle *h)
{
	session_close(ctl_of(h)->session);
	report_free(&ctl_of(h)->view.report);
}

const struct file_kind kind_ctl = {
	.handle_size = sizeof(struct ctl),
	.open = ctl_open,
	.read = view_read,
	.measure = view_measure,
	.write = ctl_write,
	.flush = ctl_flush,
	.release = ctl_release,
};
