// SPDX-License-Identifier: GPL-2.0-only
/* Opens and closes streams, snapshots and captures, and lets tail(1) follow a stream. */
#include "caller.h"
#include "stream.h"

/* tail(1) reads as far as a file has grown, and trusts the size of one that is over a block. */
#define GROWTH (64 << 10)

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

static int live_open(struct handle *h, fuse_req_t req, int flags)
{
	struct open_stream *s = stream_of(h);
	int ret = stream_open(&h->entry.subject, style_of(h->entry.file), h->entry.file->encoding,
			      fuse_req_ctx(req)->pid, h->by_root, &s->stream);

	h->fs->stream_count++;
	if (ret)
		return ret;
	/* With "-n +1" or "-c", or on a file that has been replaced, tail does not seek. */
	if (caller_is_tail_f(req))
		following_begin(s, req);
	handle_opened(h, req, 0);
	return 0;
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
	stream_prepare_snapshot(
		&container_of(job, struct open_stream, opening)->handle.entry.subject);
}

static void opening_end(void *context, int result)
{
	struct open_stream *s = context;

	s->handle.fs->jobs--;
	handle_opened(&s->handle, s->opener, result);
}

static void opening_finish(struct job *job)
{
	struct open_stream *s = container_of(job, struct open_stream, opening);
	const struct entry *entry = &s->handle.entry;

	if (s->handle.kind == &kind_capture)
		capture_take(&s->handle, &s->capture, opening_end, s);
	else
		opening_end(s, stream_open_snapshot(&entry->subject, NULL, style_of(entry->file),
						    entry->file->encoding, &s->stream));
}

static int finite_open(struct handle *h, fuse_req_t req, int flags)
{
	struct open_stream *s = stream_of(h);

	s->opening = (struct job){ .run = opening_run, .finish = opening_finish };
	s->opener = req;
	h->fs->stream_count++;
	h->fs->jobs++;
	tracer_render(h->fs->tracer, &s->opening, JOB_SHORT);
	return 0;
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
