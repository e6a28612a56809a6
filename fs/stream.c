// SPDX-License-Identifier: GPL-2.0-only
/* Streams and snapshots. A read that cannot be answered yet is parked. */
#include <sys/eventfd.h>
#include <utlist.h>

#include "fs.h"
#include "instance/stream.h"

/* Then the loop turns to other work, and comes back. */
#define SERVING_NS (5 * NSEC_PER_MSEC)

struct open_stream {
	struct handle handle;
	struct stream *stream;
	u64 offset; /* where the last read ended */
	struct parked *lent; /* the read that the reply pool has, or NULL */
	struct fuse_pollhandle *poll;
	struct open_stream *prev, *next; /* among those that are polled */
	struct job opening; /* these two serve the open of a snapshot */
	fuse_req_t opener;
};

struct parked {
	struct parked *prev, *next;
	struct open_stream *file;
	fuse_req_t req;
	size_t size;
	off_t offset;
	bool nonblocking, interrupted;
	struct reply_job job;
	bool was_lent;
	ssize_t printed; /* there; it has been answered if that is more than 0 */
};

static struct open_stream *stream_of(struct handle *h)
{
	return container_of(h, struct open_stream, handle);
}

static int records_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	int ret = stream_open(&h->entry.subject, style_of(h), h->entry.file->encoding,
			      fuse_req_ctx(req)->pid, h->by_root, &stream_of(h)->stream);

	h->fs->stream_count++;
	if (!ret)
		handle_opened(h, req, 0);
	return ret;
}

static void opening_run(struct job *job)
{
	stream_prepare_snapshot(
		&container_of(job, struct open_stream, opening)->handle.entry.subject);
}

static void opening_finish(struct job *job)
{
	struct open_stream *s = container_of(job, struct open_stream, opening);
	struct handle *h = &s->handle;
	int ret = stream_open_snapshot(&h->entry.subject, style_of(h), h->entry.file->encoding,
				       &s->stream);

	h->fs->jobs--;
	handle_opened(h, s->opener, ret);
}

static int snapshot_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	struct open_stream *s = stream_of(h);

	s->opening = (struct job){ .run = opening_run, .finish = opening_finish };
	s->opener = req;
	h->fs->stream_count++;
	h->fs->jobs++;
	tracer_render(h->fs->tracer, &s->opening, JOB_SHORT);
	return 0;
}

/* As stream_read(), but it says -EINPROGRESS whenever streams_serve() will come round again. */
static ssize_t stream_fetch(struct open_stream *s, u64 offset, size_t size, const char **data)
{
	ssize_t got = s->lent ? -EBUSY : stream_read(s->stream, offset, size, data);

	if (got == -EINPROGRESS)
		eventfd_write(s->handle.fs->again_fd, 1);
	return got == -EBUSY ? -EINPROGRESS : got;
}

/* Returns whether it has replied. */
static bool read_try(const struct parked *p)
{
	struct open_stream *s = p->file;
	const char *data = NULL;
	ssize_t got;

	if (s->lent || !stream_may_reply(s->stream))
		return false;
	got = stream_fetch(s, p->offset, p->size, &data);
	if (got == -EINPROGRESS || (got == -EAGAIN && !p->nonblocking))
		return false;
	if (got < 0) {
		fuse_reply_err(p->req, (int)-got);
		return true;
	}
	s->offset = p->offset + got;
	fuse_reply_buf(p->req, data, got);
	return true;
}

static void parked_free(struct fs *fs, struct parked *p)
{
	DL_DELETE(fs->parked, p);
	free(p);
}

static bool read_print(struct reply_job *r)
{
	struct parked *p = container_of(r, struct parked, job);
	const char *data = NULL;

	p->printed = stream_read_lent(p->file->stream, p->offset, p->size, &data);
	if (p->printed > 0)
		fuse_reply_buf(p->req, data, p->printed);
	return p->printed > 0;
}

static void read_collect(struct reply_job *r);

/* A lone reader has nobody to make room for, and is served sooner by the loop. */
static bool reply_pool_is_wanted(const struct fs *fs)
{
	return fs->stream_count > 1;
}

/* Returns whether the reply pool has the read now. */
static bool read_lend(struct parked *p)
{
	struct open_stream *s = p->file;
	struct fs *fs = s->handle.fs;

	if (!reply_pool_is_wanted(fs) || p->was_lent || s->lent || !stream_may_reply(s->stream) ||
	    !stream_lend(s->stream, p->offset, p->size))
		return false;
	if (!reply_pool_start(&fs->replies, tracer_epoll_fd(fs->tracer))) {
		stream_take_back(s->stream);
		return false;
	}
	s->lent = p;
	s->handle.refs++;
	fs->jobs++;
	p->was_lent = true;
	p->job = (struct reply_job){ .run = read_print, .collect = read_collect };
	reply_pool_submit(&fs->replies, &p->job);
	return true;
}

static void lent_hurry(struct open_stream *s)
{
	if (s->lent)
		reply_pool_await(&s->lent->job);
}

/* Returns whether it has replied. */
static bool parked_serve(struct parked *p)
{
	if (read_lend(p) || !read_try(p))
		return false;
	parked_free(p->file->handle.fs, p);
	return true;
}

/* This may run inside fuse_req_interrupt_func(), where a reply would free the request. */
static void read_interrupted(fuse_req_t req, void *data)
{
	struct parked *p = data;

	p->interrupted = true;
	p->file->handle.fs->interrupts_pending = true;
}

static void records_read(struct handle *h, fuse_req_t req, size_t size, off_t offset,
			 bool nonblocking)
{
	struct parked *p = malloc(sizeof(*p));

	lent_hurry(stream_of(h));
	if (!p) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	*p = (struct parked){ .file = stream_of(h),
			      .req = req,
			      .size = size,
			      .offset = offset,
			      .nonblocking = nonblocking };
	stream_track_reader(p->file->stream, fuse_req_ctx(req)->pid);
	DL_APPEND(h->fs->parked, p);
	fuse_req_interrupt_func(req, read_interrupted, p);
	/* With a backlog it takes its turn, so that other requests get through. */
	if (!h->fs->backlog)
		parked_serve(p);
}

static bool stream_is_readable(struct open_stream *s)
{
	const char *data;
	ssize_t got = stream_fetch(s, s->offset, 1, &data);

	return got != -EAGAIN && got != -EINPROGRESS;
}

/* The poll handle stays: an edge-triggered epoll does not ask again. */
static void poll_answer(struct open_stream *s)
{
	if (s->poll && stream_is_readable(s))
		fuse_lowlevel_notify_poll(s->poll);
}

static void read_collect(struct reply_job *r)
{
	struct parked *p = container_of(r, struct parked, job), *next;
	struct open_stream *s = p->file;
	struct fs *fs = s->handle.fs;

	stream_take_back(s->stream);
	s->lent = NULL;
	fs->jobs--;
	if (p->printed > 0) {
		s->offset = p->offset + p->printed;
		parked_free(fs, p);
	}
	streams_interrupt(fs);
	DL_FOREACH_SAFE(fs->parked, p, next)
		if (p->file == s)
			parked_serve(p);
	poll_answer(s);
	handle_put(&s->handle);
}

static void poll_forget(struct open_stream *s)
{
	if (!s->poll)
		return;
	fuse_pollhandle_destroy(s->poll);
	s->poll = NULL;
	DL_DELETE(s->handle.fs->polled, s);
}

static bool records_poll(struct handle *h, struct fuse_pollhandle *ph)
{
	struct open_stream *s = stream_of(h);

	lent_hurry(s);
	if (ph) {
		poll_forget(s);
		s->poll = ph;
		DL_APPEND(h->fs->polled, s);
	}
	return stream_is_readable(s);
}

static void records_release(struct handle *h)
{
	if (!--h->fs->stream_count)
		reply_pool_close(&h->fs->replies, tracer_epoll_fd(h->fs->tracer));
	poll_forget(stream_of(h));
	stream_close(stream_of(h)->stream);
}

const struct file_kind kind_stream = {
	.handle_size = sizeof(struct open_stream),
	.open = records_open,
	.read = records_read,
	.poll = records_poll,
	.release = records_release,
};

const struct file_kind kind_snapshot = {
	.handle_size = sizeof(struct open_stream),
	.open = snapshot_open,
	.read = records_read,
	.poll = records_poll,
	.release = records_release,
	.is_finite = true,
	.is_copy = true,
};

void streams_serve(struct fs *fs)
{
	u64 deadline = fs->parked ? now_ns() + SERVING_NS : 0;
	struct open_stream *s;
	struct parked *p, *next;

	fs->backlog = false;
	DL_FOREACH_SAFE(fs->parked, p, next) {
		if (parked_serve(p) && next && now_ns() > deadline) {
			fs->backlog = true;
			eventfd_write(fs->again_fd, 1);
			break;
		}
	}
	DL_FOREACH(fs->polled, s)
		poll_answer(s);
}

void streams_interrupt(struct fs *fs)
{
	struct parked *p, *next;

	DL_FOREACH_SAFE(fs->parked, p, next) {
		if (p != p->file->lent && (p->interrupted || fs->ended)) {
			fuse_reply_err(p->req, fs->ended ? ENOTCONN : EINTR);
			parked_free(fs, p);
		}
	}
}
