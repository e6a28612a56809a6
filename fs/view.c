// SPDX-License-Identifier: GPL-2.0-only
/* Finite files: made whole at the open, so that they read the same throughout. */
#include "fs.h"

static struct view *view_of(struct handle *h)
{
	return container_of(h, struct view, handle);
}

static void render_run(struct job *job)
{
	struct view *v = container_of(job, struct view, job);

	v->result = report_make(&v->report, v->handle.entry.file->report);
}

static void render_finish(struct job *job)
{
	struct view *v = container_of(job, struct view, job);

	v->handle.fs->jobs--;
	handle_opened(&v->handle, v->req, v->result);
}

static int view_open(struct handle *h, fuse_req_t req, int flags)
{
	struct view *v = view_of(h);

	report_init(&v->report, &h->entry.subject, style_of(h->entry.file));
	v->report.reader = fuse_req_ctx(req)->pid;
	v->report.is_only_measured = h->is_only_measured;
	v->job = (struct job){ .run = render_run, .finish = render_finish };
	v->req = req;
	h->fs->jobs++;
	if (h->kind == &kind_slow_view) {
		tracer_render(h->fs->tracer, &v->job,
			      h->entry.file->flags & FILE_LISTING ? JOB_LISTING : JOB_REPORT);
		return 0;
	}
	render_run(&v->job);
	render_finish(&v->job);
	return 0;
}

void view_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	char *part = malloc(size);
	ssize_t got = part ? report_read(&view_of(h)->report, offset, size, part) : -ENOMEM;

	if (got < 0)
		fuse_reply_err(req, (int)-got);
	else
		fuse_reply_buf(req, part, got);
	free(part);
}

void view_measure(struct handle *h, fuse_req_t req)
{
	handle_measured(h, req, report_size(&view_of(h)->report));
}

static void view_release(struct handle *h)
{
	report_free(&view_of(h)->report);
}

const struct file_kind kind_quick_view = {
	.handle_size = sizeof(struct view),
	.open = view_open,
	.read = view_read,
	.measure = view_measure,
	.release = view_release,
	.is_finite = true,
};

const struct file_kind kind_slow_view = {
	.handle_size = sizeof(struct view),
	.open = view_open,
	.read = view_read,
	.measure = view_measure,
	.release = view_release,
	.is_finite = true,
	.is_copy = true,
};
