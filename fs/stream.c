// SPDX-License-Identifier: GPL-2.0-only
/*
 * Serves the files that are printed as they are read: streams, snapshots and capture.tar. A request
 * that cannot be answered yet is parked.
 */
#include <sys/eventfd.h>
#include <utlist.h>

#include "caller.h"
#include "instance/stream.h"

/* tail(1) reads as far as a file has grown, and trusts the size of one that is over a block. */
#define GROWTH (64 << 10)

/* Then the loop turns to other work, and comes back. */
#define SERVING_NS (5 * NSEC_PER_MSEC)

/* A read at this offset prints all of a finite file, and so finds its size. */
#define PAST_THE_END (1LL << 62)

struct open_stream {
	struct handle handle;
	struct stream *stream; /* NULL for a capture */
	struct capture *capture;
	u64 offset; /* where the last read ended */
	bool has_been_read;
	bool is_followed; /* a read that finds nothing gets an end of file, as on a log */
	u64 ends_given; /* to a follower */
	struct parked *lent; /* the read that the reply pool has, or NULL */
	struct fuse_pollhandle *poll;
	struct open_stream *prev, *next; /* among those that are polled */
};

#define stream_of(h) container_of(h, struct open_stream, handle)

struct parked {
	struct open_stream *file;
	fuse_req_t req;
	size_t size;
	off_t offset;
	bool nonblocking, interrupted;
	bool measures; /* it is a getattr */
	struct parked *prev, *next;
	struct reply_job job;
	bool was_lent;
	ssize_t printed; /* there; it has been answered if that is more than 0 */
};

/* Works as stream_read() does, but gives -EINPROGRESS whenever streams_serve() will come again. */
static ssize_t stream_fetch(struct open_stream *s, u64 offset, size_t size, const char **data)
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

static void records_read(struct handle *h, fuse_req_t req, size_t size, off_t offset,
			 bool nonblocking)
{
	park((struct parked){ stream_of(h), req, size, offset, .nonblocking = nonblocking });
}

/* Measures a finite file, in steps. */
static void records_measure(struct handle *h, fuse_req_t req)
{
	park((struct parked){ stream_of(h), req, 1, PAST_THE_END, .measures = true });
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

/*
 * tail(1) first reads to the end and drops all but the last lines. So it must not take the next
 * reader's place, and until it has found that end it must get nothing newer than itself.
 */
static void following_begin(struct open_stream *s, fuse_req_t req)
{
	s->is_followed = true;
	s->handle.user = fuse_req_ctx(req)->pid;
	stream_rewind(s->stream);
	stream_hold_back(s->stream, now_ns());
}

static void live_open(struct handle *h, int flags)
{
	struct open_stream *s = stream_of(h);
	int ret = stream_open(&h->entry.subject, style_of(h->entry.file), h->entry.file->encoding,
			      fuse_req_ctx(h->opener)->pid, h->by_root, &s->stream);

	h->fs->stream_count++;
	/* With "-n +1" or "-c", or on a file that has been replaced, tail does not seek. */
	if (!ret && caller_is_tail_f(h->opener))
		following_begin(s, h->opener);
	handle_opened(h, ret);
}

/*
 * Another process's lookup can overtake the reply, and the seek then ends at SPLICE_NOTED_SIZE.
 * tail(1) would read backwards from there, and reads forwards if the seek fails.
 */
static off_t live_seek_end(struct handle *h, fuse_req_t req)
{
	struct open_stream *s = stream_of(h);

	/* Java seeks to the end between its reads, and would take an end of file for the last. */
	if (!s->has_been_read && !s->is_followed)
		following_begin(s, req);
	return caller_habits(req) & MAY_BE_TAIL ? -ESPIPE : (off_t)s->offset;
}

static void live_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	stream_of(h)->has_been_read = true;
	stream_track_reader(stream_of(h)->stream, fuse_req_ctx(req)->pid);
	records_read(h, req, size, offset % SPLICE_NOTED_SIZE, nonblocking);
}

/* A followed stream seems to grow until it has ended. Then "tail -F" looks for a new file. */
static void live_measure(struct handle *h, fuse_req_t req)
{
	struct open_stream *s = stream_of(h);
	const char *data;
	bool has_ended;

	if (s->ends_given)
		stream_hold_back(s->stream, FOREVER);
	has_ended = s->ends_given && !stream_fetch(s, s->offset, 1, &data);
	handle_measured(h, req, s->is_followed ? s->offset + (has_ended ? 0 : GROWTH) : 0);
}

static void opening_run(struct job *job)
{
	stream_prepare_snapshot(&container_of(job, struct handle, job)->entry.subject);
}

static void opening_finish(struct job *job)
{
	struct handle *h = container_of(job, struct handle, job);
	const struct file *file = h->entry.file;

	if (h->kind == &kind_capture)
		capture_take(h, &stream_of(h)->capture);
	else
		handle_opened(h, stream_open_snapshot(&h->entry.subject, NULL, style_of(file),
						      file->encoding, &stream_of(h)->stream));
}

static void finite_open(struct handle *h, int flags)
{
	h->job = (struct job){ .run = opening_run, .finish = opening_finish };
	h->fs->stream_count++;
	tracer_render(h->fs->tracer, &h->job, JOB_SHORT);
}

static void records_release(struct handle *h)
{
	if (!--h->fs->stream_count)
		reply_pool_close(&h->fs->replies, tracer_epoll_fd(h->fs->tracer));
	poll_forget(stream_of(h));
	stream_close(stream_of(h)->stream);
	capture_free(stream_of(h)->capture);
}

const struct file_kind kind_stream = {
	.handle_size = sizeof(struct open_stream),
	.open = live_open,
	.read = live_read,
	.measure = live_measure,
	.seek_end = live_seek_end,
	.poll = records_poll,
	.release = records_release,
};

#define FINITE_KIND                                                                     \
	{                                                                               \
		.handle_size = sizeof(struct open_stream), .open = finite_open,         \
		.read = records_read, .measure = records_measure, .poll = records_poll, \
		.release = records_release, .is_finite = true, .is_printed_late = true, \
		.is_copy = true,                                                        \
	}

const struct file_kind kind_snapshot = FINITE_KIND, kind_capture = FINITE_KIND;
