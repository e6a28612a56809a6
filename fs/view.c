// SPDX-License-Identifier: GPL-2.0-only
/* A view is made whole at the open, so that it reads the same throughout. ctl reads as a view. */
#include <fcntl.h>

#include "fs.h"

static void render_run(struct job *job)
{
	struct handle *h = container_of(job, struct handle, job);

	h->result = report_make(&h->report, h->entry.file->report);
}

static void render_finish(struct job *job)
{
	struct handle *h = container_of(job, struct handle, job);

	handle_opened(h, h->result);
}

static void view_open(struct handle *h, int flags)
{
	const struct file *file = h->entry.file;

	h->report.reader = fuse_req_ctx(h->opener)->pid;
	h->report.is_only_measured = h->is_only_measured;
	h->job = (struct job){ .run = render_run, .finish = render_finish };
	if (h->kind == &kind_ctl && !(h->session = session_open(&h->entry.subject)))
		handle_opened(h, -ENOMEM);
	else if ((flags & O_ACCMODE) == O_WRONLY)
		handle_opened(h, 0);
	else if (h->kind == &kind_slow_view)
		tracer_render(fs.tracer, &h->job,
			      file->flags & FILE_LISTING ? JOB_LISTING : JOB_REPORT);
	else
		handle_opened(h, report_make(&h->report, file->report));
}

static void view_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	char *part = malloc(size);
	ssize_t got = part ? report_read(&h->report, offset, size, part) : -ENOMEM;

	if (got < 0)
		fuse_reply_err(req, (int)-got);
	else
		fuse_reply_buf(req, part, got);
	free(part);
}

static void view_measure(struct handle *h, fuse_req_t req)
{
	handle_measured(h, req, report_size(&h->report));
}

#define VIEW_KIND sizeof(struct handle), view_open, view_read, view_measure

const struct file_kind kind_ctl = { VIEW_KIND, .is_finite = false };
const struct file_kind kind_quick_view = { VIEW_KIND, .is_finite = true };
const struct file_kind kind_slow_view = { VIEW_KIND, .is_finite = true, .is_copy = true };
