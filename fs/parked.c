// SPDX-License-Identifier: GPL-2.0-only
/* Serves the files of stream.h. A request that cannot be answered yet is parked. */
#include <sys/eventfd.h>
#include <utlist.h>

#include "caller.h"
#include "stream.h"

/* Then the loop turns to other work, and comes back. */
#define SERVING_NS (5 * NSEC_PER_MSEC)

/* A read at this offset prints all of a finite file, and so finds its size. */
#define PAST_THE_END (1LL << 62)

struct parked {
	struct parked *prev, *next;
	struct open_stream *file;
	fuse_req_t req;
	size_t size;
	off_t offset;
	bool nonblocking, interrupted;
	bool measures; /* it is a getattr */
	struct reply_job job;
	bool was_lent;
	ssize_t printed; /* there; it has been answered if that is more than 0 */
};

ssize_t stream_fetch(struct open_stream *s, u64 offset, size_t size, const char **data)
{
	ssize_t got = -EBUSY;

	if (s->capture)
		got = capture_read(s->capture, offset, size, data);
	else if (!s->lent)
		got = stream_read(s->stream, offset, size, data);
	if (got == -EINPROGRESS)
		eventfd_write(s->handle.fs->again_fd, 1);
	return got == -EBUSY ? -EINPROGRESS : got;
}

static void data_reply(const struct parked *p, const char *data, size_t size)
{
	p->file->offset = p->offset + size;
	fuse_reply_buf(p->req, data, size);
}

/* Returns whether it has replied. */
static bool read_try(const struct parked *p)
{
	struct open_stream *s = p->file;
	const char *data = NULL;
	ssize_t got;

	if (s->lent || (s->stream && !stream_may_reply(s->stream)))
		return false;
	got = stream_fetch(s, p->offset, p->size, &data);
	if (s->is_followed && (!got || got == -EAGAIN)) {
		/* busybox reads once more after an end that came with a part of its buffer. */
		if (s->ends_given++)
			stream_hold_back(s->stream, FOREVER);
		got = 0;
	}
	if (got == -EINPROGRESS || (got == -EAGAIN && !p->nonblocking))
		return false;
	if (got < 0)
		fuse_reply_err(p->req, (int)-got);
	else if (p->measures)
		handle_measured(&s->handle, p->req,
				s->capture ? capture_size(s->capture) : stream_size(s->stream));
	else
		data_reply(p, data, got);
	return true;
}

static void parked_free(struct fs *fs, struct parked *p)
{
	DL_DELETE(fs->parked, p);
	handle_put(&p->file->handle);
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

/* Returns whether the reply pool has the read now. */
static bool read_lend(struct parked *p)
{
	struct open_stream *s = p->file;
	struct fs *fs = s->handle.fs;

	/* A lone reader has nobody to make room for, and is served sooner by the loop. */
	if (fs->stream_count <= 1 || p->was_lent || p->measures || s->lent || !s->stream ||
	    !stream_may_reply(s->stream) || !stream_lend(s->stream, p->offset, p->size))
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

static void park(struct parked request)
{
	struct fs *fs = request.file->handle.fs;
	struct parked *p = fs->ended ? NULL : malloc(sizeof(*p));

	lent_hurry(request.file);
	if (!p) {
		fuse_reply_err(request.req, fs->ended ? ENOTCONN : ENOMEM);
		return;
	}
	*p = request;
	p->file->handle.refs++;
	DL_APPEND(fs->parked, p);
	fuse_req_interrupt_func(p->req, read_interrupted, p);
	/* With a backlog it takes its turn, so that other requests get through. */
	if (!fs->backlog)
		parked_serve(p);
}

void records_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	park((struct parked){ .file = stream_of(h),
			      .req = req,
			      .size = size,
			      .offset = offset,
			      .nonblocking = nonblocking });
}

void records_measure(struct handle *h, fuse_req_t req)
{
	park((struct parked){ .file = stream_of(h),
			      .req = req,
			      .size = 1,
			      .offset = PAST_THE_END,
			      .measures = true });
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

void poll_forget(struct open_stream *s)
{
	if (!s->poll)
		return;
	fuse_pollhandle_destroy(s->poll);
	s->poll = NULL;
	DL_DELETE(s->handle.fs->polled, s);
}

bool records_poll(struct handle *h, struct fuse_pollhandle *ph)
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

/*
 * FUSE cannot restart a read, and awk or sed would end on EINTR. So a read that will end by itself
 * goes on, and one that a stop has interrupted gets a byte. Returns whether it has replied.
 */
static bool interruption_answer(struct parked *p)
{
	enum interruption cause = caller_interruption(p->req);
	struct open_stream *s = p->file;
	const char *data;

	p->interrupted = false;
	if (cause != INTERRUPTION_DEATH && (s->handle.kind->is_finite || s->is_followed))
		return false;
	if (cause == INTERRUPTION_PAUSE && !s->lent && !(caller_habits(p->req) & COPIES_BYTES)) {
		if (read_try(p))
			return true;
		if (stream_lead(s->stream, p->offset, &data)) {
			data_reply(p, data, 1);
			return true;
		}
	}
	fuse_reply_err(p->req, EINTR);
	return true;
}

void streams_interrupt(struct fs *fs)
{
	struct parked *p, *next;

	DL_FOREACH_SAFE(fs->parked, p, next) {
		if (p == p->file->lent)
			continue;
		if (fs->ended)
			fuse_reply_err(p->req, ENOTCONN);
		else if (!p->interrupted || !interruption_answer(p))
			continue;
		parked_free(fs, p);
	}
}
