// SPDX-License-Identifier: GPL-2.0-only
/* Finite files: made whole at the open, so that they read the same throughout. */
#include "base/spool.h"
#include "fs.h"

struct view {
	struct handle handle;
	struct report report;
	struct spool spool;
	struct job job;
	fuse_req_t req;
	int result;
};

static struct view *view_of(struct handle *h)
{
	return container_of(h, struct view, handle);
}

static void render_run(struct job *job)
{
	struct view *v = container_of(job, struct view, job);

	v->result = v->handle.entry.file->report(&v->report);
	if (!v->result && v->report.text.failed)
		v->result = -ENOMEM;
}

static void render_finish(struct job *job)
{
	struct view *v = container_of(job, struct view, job);

	v->handle.fs->jobs--;
	handle_opened(&v->handle, v->req, v->result);
}

static int view_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	struct view *v = view_of(h);

	v->report = (struct report){ .subject = h->entry.subject,
				     .reader = fuse_req_ctx(req)->pid,
				     .style = style_of(h),
				     .text.spool = &v->spool,
				     .fd = -1 };
	v->job = (struct job){ .run = render_run, .finish = render_finish };
	v->req = req;
	h->fs->jobs++;
	if (h->entry.file->kind == &kind_slow_view) {
		tracer_render(h->fs->tracer, &v->job,
			      h->entry.file->flags & FILE_LISTING ? JOB_LISTING : JOB_REPORT);
		return 0;
	}
	render_run(&v->job);
	render_finish(&v->job);
	return 0;
}

static void spooled_reply(fuse_req_t req, const struct text *text, size_t size, off_t offset)
{
	char *part = malloc(size);
	ssize_t got = part ? spool_read(text, offset, size, part) : -ENOMEM;

	if (got < 0)
		fuse_reply_err(req, (int)-got);
	else
		fuse_reply_buf(req, part, got);
	free(part);
}

static void view_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	struct report *r = &view_of(h)->report;
	struct fuse_bufvec part = FUSE_BUFVEC_INIT(size);

	if (view_of(h)->spool.blocks.count) {
		spooled_reply(req, &r->text, size, offset);
		return;
	}
	if (r->fd < 0) {
		reply_part(req, &r->text, size, offset);
		return;
	}
	part.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK;
	part.buf[0].fd = r->fd;
	part.buf[0].pos = offset;
	fuse_reply_data(req, &part, FUSE_BUF_NO_SPLICE);
}

static void view_release(struct handle *h)
{
	text_free(&view_of(h)->report.text);
	spool_free(&view_of(h)->spool);
	fd_close(&view_of(h)->report.fd);
	charge_release(&view_of(h)->report.charge);
}

const struct file_kind kind_quick_view = {
	.handle_size = sizeof(struct view),
	.open = view_open,
	.read = view_read,
	.release = view_release,
	.is_finite = true,
};

const struct file_kind kind_slow_view = {
	.handle_size = sizeof(struct view),
	.open = view_open,
	.read = view_read,
	.release = view_release,
	.is_finite = true,
	.is_copy = true,
};
