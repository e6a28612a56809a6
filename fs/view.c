// SPDX-License-Identifier: GPL-2.0-only
/* Finite files: made whole at the open, so that they read the same throughout. */
#include "fs.h"

static struct report *report_of(struct handle *h)
{
	return &container_of(h, struct view, handle)->report;
}

static void render_run(struct job *job)
{
	struct handle *h = container_of(job, struct handle, job);

	h->result = report_make(report_of(h), h->entry.file->report);
}

static void render_finish(struct job *job)
{
	struct handle *h = container_of(job, struct handle, job);

	handle_opened(h, h->result);
}

static void view_open(struct handle *h, int flags)
{
	const struct file *file = h->entry.file;
	struct report *r = report_of(h);

	report_init(r, &h->entry.subject, style_of(file));
	r->reader = fuse_req_ctx(h->opener)->pid;
	r->is_only_measured = h->is_only_measured;
	h->job = (struct job){ .run = render_run, .finish = render_finish };
	if (h->kind == &kind_slow_view)
		tracer_render(h->fs->tracer, &h->job,
			      file->flags & FILE_LISTING ? JOB_LISTING : JOB_REPORT);
	else
		handle_opened(h, report_make(r, file->report));
}

void view_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	char *part = malloc(size);
	ssize_t got = part ? report_read(report_of(h), offset, size, part) : -ENOMEM;

	if (got < 0)
		fuse_reply_err(req, (int)-got);
	else
		fuse_reply_buf(req, part, got);
	free(part);
}

void view_measure(struct handle *h, fuse_req_t req)
{
	handle_measured(h, req, report_size(report_of(h)));
}

static void view_release(struct handle *h)
{
	report_free(report_of(h));
}

#define VIEW_KIND                                                                 \
	.handle_size = sizeof(struct view), .open = view_open, .read = view_read, \
	.measure = view_measure, .release = view_release, .is_finite = true

const struct file_kind kind_quick_view = { VIEW_KIND };
const struct file_kind kind_slow_view = { VIEW_KIND, .is_copy = true };
