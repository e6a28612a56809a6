// SPDX-License-Identifier: GPL-2.0-only
/* Finite files: made whole at the open, so that they read the same throughout. */
#include "fs.h"

struct open_view {
	struct handle handle;
	struct view view;
	struct job job;
	fuse_req_t req;
	int result;
};

static struct open_view *view_of(struct handle *h)
{
	return container_of(h, struct open_view, handle);
}

static void render_run(struct job *job)
{
	struct open_view *o = container_of(job, struct open_view, job);

	o->result = o->handle.node.file->render(&o->view) ?: o->view.text.failed ? -ENOMEM : 0;
}

static void render_finish(struct job *job)
{
	struct open_view *o = container_of(job, struct open_view, job);

	handle_opened(&o->handle, o->req, o->result);
}

static int view_open(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi)
{
	struct open_view *o = view_of(h);

	o->view = (struct view){
		.fs = h->fs, .node = &h->node, .reader = fuse_req_ctx(req)->pid, .fd = -1
	};
	o->job = (struct job){ .run = render_run, .finish = render_finish };
	o->req = req;
	if (h->node.file->kind == &kind_slow_view) {
		worker_submit(h->fs->tracer.render, &o->job);
		return 0;
	}
	render_run(&o->job);
	render_finish(&o->job);
	return 0;
}

static void view_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking)
{
	struct view *v = &view_of(h)->view;
	struct fuse_bufvec part = FUSE_BUFVEC_INIT(size);

	if (v->fd < 0) {
		reply_part(req, &v->text, size, offset);
		return;
	}
	part.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK;
	part.buf[0].fd = v->fd;
	part.buf[0].pos = offset;
	fuse_reply_data(req, &part, FUSE_BUF_NO_SPLICE);
}

static void view_release(struct handle *h)
{
	text_free(&view_of(h)->view.text);
	fd_close(&view_of(h)->view.fd);
	handle_free(h);
}

const struct file_kind kind_quick_view = {
	.handle_size = sizeof(struct open_view),
	.open = view_open,
	.read = view_read,
	.release = view_release,
};

const struct file_kind kind_slow_view = {
	.handle_size = sizeof(struct open_view),
	.open = view_open,
	.read = view_read,
	.release = view_release,
	.is_copy = true,
};
