// SPDX-License-Identifier: GPL-2.0-only
/* ctl: each write becomes a job for the control thread. */
#include <fcntl.h>
#include <utlist.h>

#include "fs.h"
#include "instance/commands.h"
#include "lang/lines.h"

struct ctl {
	struct handle handle;
	struct session session;
	struct lines lines;
	struct text state; /* what reading gives */
	pid_t opener, writer;
	bool may_hold; /* it has been written to */
	struct job last; /* runs after the last close */
};

struct write {
	struct job job;
	struct write *prev, *next;
	struct ctl *ctl;
	fuse_req_t req;
	size_t size; /* 0 for a flush */
	struct text text;
	struct request request;
	int result;
};

static struct ctl *ctl_of(struct handle *h)
{
	return container_of(h, struct ctl, handle);
}

static pid_t process_id(pid_t thread)
{
	struct process process;

	return process_of(thread, &process) ? 0 : process.pid;
}

static int ctl_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	struct ctl *ctl = ctl_of(h);

	ctl->session = (struct session){ .id = ++h->fs->sessions, .cpu = h->node.cpu };
	ctl->opener = fuse_req_ctx(req)->pid;
	if ((fi->flags & O_ACCMODE) != O_WRONLY)
		commands_print_state(&h->fs->tracer, h->node.cpu, &ctl->state);
	if (ctl->state.failed)
		return -ENOMEM;
	handle_opened(h, req, 0);
	return 0;
}

static void ctl_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	reply_part(req, &ctl_of(h)->state, size, offset);
}

static void write_run(struct job *job)
{
	struct write *w = container_of(job, struct write, job);

	w->result = commands_run(&w->ctl->handle.fs->tracer, &w->request);
}

static void write_finish(struct job *job)
{
	struct write *w = container_of(job, struct write, job);
	struct fs *fs = w->ctl->handle.fs;

	if (w->result) {
		lines_refuse(&w->ctl->lines);
		refusal_keep(fs, w->request.writer, w->request.refused_line, &w->request.diag);
	}
	if (w->req && (w->result || !w->size))
		fuse_reply_err(w->req, w->result ? w->request.diag.code : 0);
	else if (w->req)
		fuse_reply_write(w->req, w->size);
	DL_DELETE(fs->writes, w);
	text_free(&w->text);
	free(w);
}

static void write_interrupted(fuse_req_t req, void *data)
{
	struct write *w = data;

	/* FUSE has no SA_RESTART, and a shell gets SIGCHLD whenever a job ends. */
	if (thread_has_only_news(w->request.writer))
		return;
	store_release(&w->request.cancelled, true);
	w->ctl->handle.fs->interrupts_pending = true;
}

void ctl_interrupt(struct fs *fs)
{
	struct write *w, *next;

	DL_FOREACH_SAFE(fs->writes, w, next) {
		if (fs->ended)
			store_release(&w->request.cancelled, true);
		/* One that has begun notices by itself. */
		if (w->request.cancelled && worker_withdraw(fs->tracer.control, &w->job)) {
			w->result = diag_fail(&w->request.diag, EINTR, 0, "interrupted");
			write_finish(&w->job);
		}
	}
}

/* req may be NULL, and is not a write if size is 0. */
static void write_start(struct ctl *ctl, fuse_req_t req, const char *data, size_t size)
{
	struct fs *fs = ctl->handle.fs;
	struct write *w = malloc(sizeof(*w));

	if (!w) {
		if (req)
			fuse_reply_err(req, ENOMEM);
		return;
	}
	*w = (struct write){ .job = { .run = write_run, .finish = write_finish },
			     .ctl = ctl,
			     .req = req,
			     .size = size,
			     .request = { .session = &ctl->session, .writer = ctl->writer } };
	DL_APPEND(fs->writes, w);
	w->result =
		lines_feed(&ctl->lines, size ? data : "\n", size ?: 1, &w->text, &w->request.diag);
	text_string(&w->text);
	w->request.refused_line = w->request.lines = w->text.data;
	if (w->result || !w->text.length || w->text.failed) {
		w->result = w->result ?: w->text.failed ? diag_no_memory(&w->request.diag) : 0;
		write_finish(&w->job);
		return;
	}
	ctl->may_hold = true;
	if (req)
		fuse_req_interrupt_func(req, write_interrupted, w);
	worker_submit(fs->tracer.control, &w->job);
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
	pid_t closer = process_id(closing_thread), writer = process_id(ctl->writer);
	fuse_ino_t inode = ctl->handle.node.inode;

	if (closer != writer && closer != process_id(ctl->opener))
		return false;
	return !process_holds(ctl->writer, inode) && !process_holds(ctl->opener, inode);
}

static void ctl_flush(struct handle *h, fuse_req_t req)
{
	struct ctl *ctl = ctl_of(h);

	if (ctl->lines.partial.length && writer_is_done(ctl, fuse_req_ctx(req)->pid))
		write_start(ctl, req, NULL, 0);
	else
		fuse_reply_err(req, 0);
}

static void last_run(struct job *job)
{
	struct ctl *ctl = container_of(job, struct ctl, last);

	if (ctl->session.holding)
		session_end(&ctl->handle.fs->tracer, &ctl->session);
}

static void last_finish(struct job *job)
{
	struct ctl *ctl = container_of(job, struct ctl, last);

	lines_free(&ctl->lines);
	text_free(&ctl->state);
	handle_free(&ctl->handle);
}

static void ctl_release(struct handle *h)
{
	struct ctl *ctl = ctl_of(h);

	ctl->last = (struct job){ .run = last_run, .finish = last_finish };
	if (ctl->lines.partial.length && !h->fs->ended)
		write_start(ctl, NULL, NULL, 0);
	if (ctl->may_hold && !h->fs->ended)
		worker_submit(h->fs->tracer.control, &ctl->last);
	else
		last_finish(&ctl->last);
}

const struct file_kind kind_ctl = {
	.handle_size = sizeof(struct ctl),
	.open = ctl_open,
	.read = ctl_read,
	.write = ctl_write,
	.flush = ctl_flush,
	.release = ctl_release,
};
