// SPDX-License-Identifier: GPL-2.0-only
/* Streams and snapshots. A read that cannot be answered yet is parked. */
#include <sys/eventfd.h>
#include <utlist.h>

#include "fs.h"
#include "pipeline.h"

/* Then the loop turns to other work, and comes back. */
#define SERVING_NS (5 * NSEC_PER_MSEC)

struct stream {
	struct handle handle;
	struct reader *reader;
	struct pipeline *pipeline; /* NULL if its readers are traced like anyone */
	u64 offset; /* where the last read ended */
	struct fuse_pollhandle *poll;
	struct stream *prev, *next; /* among those that are polled */
	bool counted;
};

struct parked {
	struct parked *prev, *next;
	struct stream *stream;
	fuse_req_t req;
	size_t size;
	off_t offset;
	bool nonblocking, interrupted;
};

static struct stream *stream_of(struct handle *h)
{
	return container_of(h, struct stream, handle);
}

static bool is_json(const struct handle *h)
{
	return h->node.file->flags & FILE_JSON;
}

static struct selection selection_of(const struct entry *node)
{
	return (struct selection){ node->cpu, node->probe ? &node->probe->feed : NULL };
}

static int stream_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	struct tracer *t = &h->fs->tracer;
	struct stream *s = stream_of(h);
	const struct entry *node = &h->node;
	struct bookmark *bookmarks =
		node->probe ? node->probe->bookmarks :
			      h->fs->bookmarks[node->cpu == NO_CPU ? t->host.cpu_count : node->cpu];
	struct diag d;
	int ret;

	if (t->settings.overwrite) {
		diag_set(
			&d, EOPNOTSUPP, 0,
			"with -o overwrite the records stay in the kernel and there are no streams; read a snapshot file");
		refusal_keep(h->fs, fuse_req_ctx(req)->pid, NULL, &d);
		return -d.code;
	}
	if (h->by_root && !t->settings.self && !(s->pipeline = pipeline_new(t)))
		return -ENOMEM;
	/* The group has bookmarks of its own: it cannot take what waits for root. */
	ret = reader_new_stream(&t->store, selection_of(node),
				&bookmarks[is_json(h) + 2 * h->by_root], &s->reader);
	if (ret)
		return ret;
	s->counted = true;
	h->fs->readers++;
	handle_opened(h, req, 0);
	return 0;
}

static int snapshot_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	struct tracer *t = &h->fs->tracer;
	int ret = drain_for_snapshot(&t->drain) ?:
			  reader_new_snapshot(&t->store, selection_of(&h->node),
					      h->node.file->encoding, &stream_of(h)->reader);

	if (!ret)
		handle_opened(h, req, 0);
	return ret;
}

static void symbols_load(struct job *job)
{
	usyms_load(container_of(job, struct fs, symbols_job)->tracer.usyms);
}

static void symbols_loaded(struct job *job)
{
	container_of(job, struct fs, symbols_job)->symbols_queued = false;
}

/* As reader_read(), but starts what it waits for, and then says -EINPROGRESS. */
static ssize_t stream_fetch(struct stream *s, u64 offset, size_t size, const char **data)
{
	struct fs *fs = s->handle.fs;
	struct printer *printer = fs->printers[is_json(&s->handle)];
	ssize_t got;

	printer_prepare(printer, fs->tracer.ksyms, fs->tracer.usyms);
	got = reader_read(s->reader, printer, offset, size, data);
	if (got == -EINPROGRESS)
		eventfd_write(fs->again_fd, 1);
	if (got == -ENODATA && !fs->symbols_queued) {
		fs->symbols_queued = true;
		worker_submit(fs->tracer.render, &fs->symbols_job);
	}
	return got == -ENODATA ? -EINPROGRESS : got;
}

/* Returns whether it has replied. */
static bool read_try(const struct parked *p)
{
	struct stream *s = p->stream;
	const char *data = NULL;
	ssize_t got;

	if (s->pipeline && !pipeline_is_known(s->pipeline))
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

/* This may run inside fuse_req_interrupt_func(), where a reply would free the request. */
static void read_interrupted(fuse_req_t req, void *data)
{
	struct parked *p = data;

	p->interrupted = true;
	p->stream->handle.fs->interrupts_pending = true;
}

static void stream_read(struct handle *h, fuse_req_t req, size_t size, off_t offset,
			bool nonblocking)
{
	struct parked read = { .stream = stream_of(h),
			       .req = req,
			       .size = size,
			       .offset = offset,
			       .nonblocking = nonblocking };
	struct parked *p;

	if (read.stream->pipeline)
		pipeline_note_read(read.stream->pipeline, fuse_req_ctx(req)->pid);
	/* With a backlog it takes its turn, so that other requests get through. */
	if (!h->fs->backlog && read_try(&read))
		return;
	p = malloc(sizeof(*p));
	if (!p) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	*p = read;
	DL_APPEND(h->fs->parked, p);
	fuse_req_interrupt_func(req, read_interrupted, p);
}

static bool stream_is_readable(struct stream *s)
{
	const char *data;
	ssize_t got = stream_fetch(s, s->offset, 1, &data);

	return got != -EAGAIN && got != -EINPROGRESS;
}

static void poll_forget(struct stream *s)
{
	if (!s->poll)
		return;
	fuse_pollhandle_destroy(s->poll);
	s->poll = NULL;
	DL_DELETE(s->handle.fs->polled, s);
}

static bool stream_poll(struct handle *h, struct fuse_pollhandle *ph)
{
	struct stream *s = stream_of(h);

	if (ph) {
		poll_forget(s);
		s->poll = ph;
		DL_APPEND(h->fs->polled, s);
	}
	return stream_is_readable(s);
}

static void stream_release(struct handle *h)
{
	struct stream *s = stream_of(h);

	h->fs->readers -= s->counted;
	poll_forget(s);
	pipeline_free(s->pipeline);
	reader_free(s->reader);
	handle_free(h);
}

const struct file_kind kind_stream = {
	.handle_size = sizeof(struct stream),
	.open = stream_open,
	.read = stream_read,
	.poll = stream_poll,
	.release = stream_release,
};

const struct file_kind kind_snapshot = {
	.handle_size = sizeof(struct stream),
	.open = snapshot_open,
	.read = stream_read,
	.poll = stream_poll,
	.release = stream_release,
	.is_copy = true,
};

void streams_serve(struct fs *fs)
{
	u64 deadline = fs->parked ? now_ns() + SERVING_NS : 0;
	struct stream *s;
	struct parked *p, *next;

	fs->backlog = false;
	DL_FOREACH_SAFE(fs->parked, p, next) {
		if (!read_try(p))
			continue;
		parked_free(fs, p);
		if (next && now_ns() > deadline) {
			fs->backlog = true;
			eventfd_write(fs->again_fd, 1);
			break;
		}
	}
	/* The poll handle stays: an edge-triggered epoll does not ask again. */
	DL_FOREACH(fs->polled, s)
		if (stream_is_readable(s))
			fuse_lowlevel_notify_poll(s->poll);
}

void streams_interrupt(struct fs *fs)
{
	struct parked *p, *next;

	DL_FOREACH_SAFE(fs->parked, p, next) {
		if (p->interrupted || fs->ended) {
			fuse_reply_err(p->req, fs->ended ? ENOTCONN : EINTR);
			parked_free(fs, p);
		}
	}
}

int streams_init(struct fs *fs)
{
	fs->symbols_job = (struct job){ .run = symbols_load, .finish = symbols_loaded };
	fs->printers[0] = printer_new(STYLE_TEXT, fs->tracer.store.layouts);
	fs->printers[1] = printer_new(STYLE_JSON, fs->tracer.store.layouts);
	fs->bookmarks = calloc(fs->tracer.host.cpu_count + 1, sizeof(*fs->bookmarks));
	return fs->printers[0] && fs->printers[1] && fs->bookmarks ? 0 : -ENOMEM;
}

void streams_free(struct fs *fs)
{
	for (int cpu = 0; fs->bookmarks && cpu <= fs->tracer.host.cpu_count; cpu++)
		for (int i = 0; i < BOOKMARKS; i++)
			bookmark_free(&fs->bookmarks[cpu][i]);
	free(fs->bookmarks);
	printer_free(fs->printers[0]);
	printer_free(fs->printers[1]);
}
