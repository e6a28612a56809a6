// SPDX-License-Identifier: GPL-2.0-only
/*
 * Serves the files that are printed as they are read: streams, snapshots and capture.tar. A request
 * that cannot be answered yet is parked.
 *
 * So that readers do not wait for each other, a long read is lent to the reply pool, whose threads
 * print and reply: one for each read in progress, up to one for each CPU. They never take the mount
 * lock, which would stop the loop for each reply. The loop collects what they have done instead:
 * mostly when the file's next read has woken it anyway, and at the latest on a tick.
 */
#include <sys/eventfd.h>
#include <sys/sysinfo.h>
#include <utlist.h>

#include "fs.h"
#include "instance/stream.h"

/* tail(1) reads as far as a file has grown, and trusts the size of one that is over a block. */
#define GROWTH (64 << 10)

/* After serving reads for this long, the loop turns to other work, and comes back. */
#define SERVING_NS (5 * NSEC_PER_MSEC)
#define REPLY_TICK_NS (10 * NSEC_PER_MSEC)

/* A read at this offset prints all of a finite file, and so finds its size. */
#define PAST_THE_END (1LL << 62)

struct open_stream {
	struct handle handle;
	struct stream stream; /* zeroed for a capture */
	struct capture *capture;
	struct text part; /* what a read of a finite file has gathered so far */
	u64 part_offset;
	u64 offset; /* where the last read ended */
	bool has_been_read;
	bool is_followed; /* a read that finds nothing gets an end of file, as on a log */
	u64 ends_given; /* to a follower */
	struct parked *lent; /* the read that the reply pool has, or NULL */
	struct fuse_pollhandle *poll;
	struct open_stream *prev, *next;
};

#define stream_of(h) container_of(h, struct open_stream, handle)

struct parked {
	struct open_stream *file;
	fuse_req_t req;
	size_t size;
	off_t offset;
	bool nonblocking;
	bool measures; /* it is a getattr */
	struct parked *prev, *next;
	struct job job; /* the rest serves the reply pool */
	/* The loop and the thread each exchange this, so whichever comes second knows of the other. */
	enum {
		NEVER_LENT,
		LENT,
		AWAITED,
		RETURNED
	} loan;
	ssize_t printed; /* it has been answered if this is more than 0 */
};

static struct open_stream *streams; /* all open ones, with the snapshots */
static struct parked *parked;
static bool has_backlog; /* some of them could be answered, but time ran out */
static bool is_serving_due; /* again_fd was written for this, and not only by the reply pool */
static struct worker *reply_pool; /* NULL until it is needed */

/* Has streams_serve() run again, after the loop's other events. */
static void serve_soon(void)
{
	is_serving_due = true;
	eventfd_write(fs.again_fd, 1);
}

/*
 * Works as stream_read() does. Tools take a short read of a finite file for its end, so what is
 * gathered of one stays until the read is full.
 */
static ssize_t bytes_gather(struct open_stream *s, u64 offset, size_t size, const char **data)
{
	struct text *part = &s->part;

	if (!s->handle.kind->is_finite)
		return stream_read(&s->stream, offset, size, data);
	if (offset != s->part_offset)
		part->length = 0;
	s->part_offset = offset;
	for (ssize_t got = 1; got && part->length < size;) {
		u64 at = offset + part->length;

		got = s->capture ? capture_read(s->capture, at, size - part->length, data) :
				   stream_read(&s->stream, at, size - part->length, data);
		if (got < 0)
			return got;
		text_add(part, *data, got);
		if (part->failed) {
			text_free(part);
			return -ENOMEM;
		}
	}
	*data = part->data;
	return (ssize_t)min(part->length, size);
}

/* Works as bytes_gather() does, but gives -EINPROGRESS whenever streams_serve() will come again. */
static ssize_t stream_fetch(struct open_stream *s, u64 offset, size_t size, const char **data)
{
	ssize_t got = s->lent ? -EBUSY : bytes_gather(s, offset, size, data);

	if (got == -EINPROGRESS)
		serve_soon();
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

	if (s->lent || !stream_may_reply(&s->stream))
		return false;
	got = stream_fetch(s, p->offset, p->size, &data);
	if (s->is_followed && (!got || got == -EAGAIN)) {
		/* busybox reads once more after an end that came with a part of its buffer. */
		if (s->ends_given++)
			reader_hold_back(s->stream.reader, FOREVER);
		got = 0;
	}
	if (got == -EINPROGRESS || (got == -EAGAIN && !p->nonblocking))
		return false;
	if (got < 0)
		fuse_reply_err(p->req, (int)-got);
	else if (p->measures)
		handle_measured(&s->handle, p->req,
				s->capture ? capture_size(s->capture) :
					     reader_size(s->stream.reader));
	else
		data_reply(p, data, got);
	return true;
}

static void parked_free(struct parked *p)
{
	DL_DELETE(parked, p);
	handle_put(&p->file->handle);
	free(p);
}

static void read_print(struct job *job)
{
	struct parked *p = container_of(job, struct parked, job);
	const char *data = NULL;
	ssize_t got = bytes_gather(p->file, p->offset, p->size, &data);

	p->printed = got;
	if (got > 0)
		fuse_reply_buf(p->req, data, got);
	/* After the exchange, the loop may free the read at any time. */
	if (__atomic_exchange_n(&p->loan, RETURNED, __ATOMIC_SEQ_CST) == AWAITED || got <= 0)
		eventfd_write(fs.again_fd, 1);
}

/* Returns whether the reply pool has the read now. */
static bool read_lend(struct parked *p)
{
	struct open_stream *s = p->file;

	/* A lone reader has nobody to make room for, and is served sooner by the loop. */
	if (!streams->next || s->lent || p->loan != NEVER_LENT || p->measures || s->capture ||
	    !stream_may_reply(&s->stream) || !stream_lend(&s->stream, p->offset, p->size))
		return false;
	if (!reply_pool &&
	    worker_new((struct worker_options){ "tracefs-reply", .max_threads = get_nprocs() },
		       &reply_pool)) {
		stream_take_back(&s->stream);
		return false;
	}
	s->lent = p;
	s->handle.refs++;
	fs.jobs++;
	p->loan = LENT;
	p->job = (struct job){ .run = read_print };
	worker_submit(reply_pool, &p->job);
	if (!fs.reply_timer.set)
		timer_set(&fs.reply_timer, REPLY_TICK_NS);
	return true;
}

/*
 * FUSE cannot restart a read, and awk or sed would end on EINTR. So a read that will end by itself
 * goes on, and one that a stop has interrupted gets a byte. Returns whether it has replied.
 */
static bool interruption_answer(const struct parked *p)
{
	struct open_stream *s = p->file;
	enum interruption cause;
	const char *data;

	if (!fuse_req_interrupted(p->req))
		return false;
	cause = caller_interruption(p->req);
	if (cause != INTERRUPTION_DEATH && (s->handle.kind->is_finite || s->is_followed))
		return false;
	if (cause == INTERRUPTION_PAUSE && !s->lent && !(caller_habits(p->req) & COPIES_BYTES)) {
		if (read_try(p))
			return true;
		if (reader_lead(s->stream.reader, stream_printer(&s->stream), p->offset, &data)) {
			data_reply(p, data, 1);
			return true;
		}
	}
	fuse_reply_err(p->req, EINTR);
	return true;
}

/* Returns whether it has replied. */
static bool parked_serve(struct parked *p)
{
	if (p == p->file->lent)
		return false;
	if (fs.ended)
		fuse_reply_err(p->req, ENOTCONN);
	else if (!interruption_answer(p) && (read_lend(p) || !read_try(p)))
		return false;
	parked_free(p);
	return true;
}

static bool stream_is_readable(struct open_stream *s)
{
	const char *data = NULL;
	ssize_t got = stream_fetch(s, s->offset, 1, &data);

	return got != -EAGAIN && got != -EINPROGRESS;
}

/* The poll handle stays: an edge-triggered epoll does not ask again. */
static void poll_answer(struct open_stream *s)
{
	if (s->poll && stream_is_readable(s))
		fuse_lowlevel_notify_poll(s->poll);
}

static void read_collect(struct open_stream *s)
{
	struct parked *p = s->lent, *next;

	stream_take_back(&s->stream);
	s->lent = NULL;
	fs.jobs--;
	if (p->printed > 0) {
		s->offset = p->offset + p->printed;
		parked_free(p);
	}
	DL_FOREACH_SAFE(parked, p, next)
		if (p->file == s)
			parked_serve(p);
	poll_answer(s);
	handle_put(&s->handle);
}

void replies_collect(struct timer *timer)
{
	for (struct open_stream *s = streams, *next; s; s = next) {
		next = s->next;
		if (s->lent && load_acquire(&s->lent->loan) == RETURNED) {
			read_collect(s);
			next = streams; /* since any of them may have been closed */
		} else if (s->lent && !timer->set) {
			timer_set(timer, REPLY_TICK_NS);
		}
	}
}

/* Has a lent read collected as soon as it has run, which may be at once. */
static void lent_hurry(struct open_stream *s)
{
	if (s->lent && __atomic_exchange_n(&s->lent->loan, AWAITED, __ATOMIC_SEQ_CST) == RETURNED)
		read_collect(s);
}

static void park(struct parked request)
{
	struct parked *p = malloc(sizeof(*p));

	lent_hurry(request.file);
	if (!p) {
		fuse_reply_err(request.req, ENOMEM);
		return;
	}
	*p = request;
	p->file->handle.refs++;
	DL_APPEND(parked, p);
	/* With a backlog it takes its turn, so that other requests get through. */
	if (!has_backlog)
		parked_serve(p);
}

static void records_read(struct handle *h, fuse_req_t req, size_t size, off_t offset,
			 bool nonblocking)
{
	struct open_stream *s = stream_of(h);

	s->has_been_read = true;
	stream_track_reader(&s->stream, fuse_req_ctx(req)->pid);
	offset = h->kind->is_finite ? offset : offset % SPLICE_NOTED_SIZE;
	park((struct parked){ s, req, size, offset, .nonblocking = nonblocking });
}

/* Measures a finite file, in steps. */
static void records_measure(struct handle *h, fuse_req_t req)
{
	park((struct parked){ stream_of(h), req, 1, PAST_THE_END, .measures = true });
}

static bool records_poll(struct handle *h, struct fuse_pollhandle *ph)
{
	struct open_stream *s = stream_of(h);

	lent_hurry(s);
	if (ph && s->poll)
		fuse_pollhandle_destroy(s->poll);
	s->poll = ph ?: s->poll;
	return stream_is_readable(s);
}

void streams_serve(void)
{
	u64 deadline = parked && !fs.ended ? now_ns() + SERVING_NS : FOREVER;
	struct open_stream *s;
	struct parked *p, *next;

	has_backlog = is_serving_due = false;
	DL_FOREACH_SAFE(parked, p, next) {
		if (parked_serve(p) && next && now_ns() > deadline) {
			has_backlog = true;
			serve_soon();
			break;
		}
	}
	DL_FOREACH(streams, s)
		poll_answer(s);
}

void streams_again(struct watch *watch)
{
	replies_collect(&fs.reply_timer);
	if (is_serving_due)
		streams_serve();
}

/*
 * tail(1) first reads to the end and drops all but the last lines. So it must not take the next
 * reader's place, and until it has found that end it must get nothing newer than itself.
 */
static void following_begin(struct open_stream *s, fuse_req_t req)
{
	s->is_followed = true;
	s->handle.user = fuse_req_ctx(req)->pid;
	reader_rewind(s->stream.reader);
	reader_hold_back(s->stream.reader, now_ns());
}

static void live_open(struct handle *h, int flags)
{
	struct open_stream *s = stream_of(h);
	int ret = stream_open(&h->entry.subject, style_of(h->entry.file), h->entry.file->encoding,
			      fuse_req_ctx(h->opener)->pid, h->by_root, &s->stream);

	DL_APPEND(streams, s);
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

/* A followed stream seems to grow until it has ended. Then "tail -F" looks for a new file. */
static void live_measure(struct handle *h, fuse_req_t req)
{
	struct open_stream *s = stream_of(h);
	const char *data = NULL;
	bool has_ended;

	if (s->ends_given)
		reader_hold_back(s->stream.reader, FOREVER);
	has_ended = s->ends_given && !stream_fetch(s, s->offset, 1, &data);
	handle_measured(h, req, s->is_followed ? s->offset + (has_ended ? 0 : GROWTH) : 0);
}

static void opening_run(struct job *job)
{
	instance_count_missed(container_of(job, struct handle, job)->entry.subject.instance);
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
	DL_APPEND(streams, stream_of(h));
	tracer_render(fs.tracer, &h->job, JOB_SHORT);
}

static void records_release(struct handle *h)
{
	struct open_stream *s = stream_of(h);

	DL_DELETE(streams, s);
	if (!streams) {
		worker_free(reply_pool);
		reply_pool = NULL;
	}
	if (s->poll)
		fuse_pollhandle_destroy(s->poll);
	stream_close(&s->stream);
	capture_free(s->capture);
	text_free(&s->part);
}

const struct file_kind kind_stream = {
	.handle_size = sizeof(struct open_stream),
	.open = live_open,
	.read = records_read,
	.measure = live_measure,
	.seek_end = live_seek_end,
	.poll = records_poll,
	.release = records_release,
};

#define FINITE_KIND                                                                  \
	sizeof(struct open_stream), finite_open, records_read, records_measure,      \
		.poll = records_poll, .release = records_release, .is_finite = true, \
		.is_printed_late = true, .is_copy = true

const struct file_kind kind_snapshot = { FINITE_KIND }, kind_capture = { FINITE_KIND };
