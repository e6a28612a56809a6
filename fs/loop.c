// SPDX-License-Identifier: GPL-2.0-only
/* The one thread that serves FUSE and the rings. It never blocks but to sleep. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "fs.h"

static void fuse_ready(struct watch *watch)
{
	struct fs *fs = container_of(watch, struct fs, fuse_watch);
	int got = fuse_session_receive_buf(fs->session, &fs->request);

	if (got > 0)
		fuse_session_process_buf(fs->session, &fs->request);
	else if (got != -EAGAIN && got != -EINTR && got != -ENOMEM)
		fs->ended = true;
	if (fs->interrupts_pending) {
		fs->interrupts_pending = false;
		streams_interrupt(fs);
		ctl_interrupt(fs);
	}
	fs->ended |= fuse_session_exited(fs->session);
}

static void signal_ready(struct watch *watch)
{
	container_of(watch, struct fs, signal_watch)->ended = true;
}

static void again_ready(struct watch *watch)
{
	struct fs *fs = container_of(watch, struct fs, again_watch);
	eventfd_t count;

	eventfd_read(fs->again_fd, &count);
	streams_serve(fs);
}

static void tracer_changed(struct tracer *t)
{
	streams_serve(container_of(t, struct fs, tracer));
}

void fs_ending_signals(sigset_t *set)
{
	sigemptyset(set);
	sigaddset(set, SIGTERM);
	sigaddset(set, SIGINT);
	sigaddset(set, SIGHUP);
}

static int watches_add(struct fs *fs, int fuse_fd)
{
	int epoll_fd = fs->tracer.epoll_fd;
	sigset_t signals;

	fs_ending_signals(&signals);
	fs->fuse_watch.ready = fuse_ready;
	fs->signal_watch.ready = signal_ready;
	fs->again_watch.ready = again_ready;
	fs->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	fs->again_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fs->signal_fd < 0 || fs->again_fd < 0)
		return -errno;
	return watch_add(epoll_fd, fuse_fd, EPOLLIN, &fs->fuse_watch)		      ?:
		       watch_add(epoll_fd, fs->signal_fd, EPOLLIN, &fs->signal_watch) ?:
		       watch_add(epoll_fd, fs->again_fd, EPOLLIN, &fs->again_watch);
}

int fs_open(struct fs *fs, int fuse_fd, struct diag *d)
{
	char *arguments[] = { "tracefs", NULL }, path[32];
	struct fuse_args args = FUSE_ARGS_INIT(1, arguments);
	int own_fd, ret = streams_init(fs);

	clock_gettime(CLOCK_REALTIME, &fs->mounted);
	fs->session = ret ? NULL :
			    fuse_session_new(&args, &fs_operations, sizeof(fs_operations), fs);
	fuse_opt_free_args(&args);
	if (!fs->session)
		return diag_no_memory(d);
	/* With this for a path, libfuse neither mounts nor unmounts. It closes its copy. */
	own_fd = fcntl(fuse_fd, F_DUPFD_CLOEXEC, 3);
	snprintf(path, sizeof(path), "/dev/fd/%d", own_fd);
	if (own_fd < 0 || fuse_session_mount(fs->session, path))
		return diag_errno(d, errno, "cannot start the FUSE session");
	ret = watches_add(fs, own_fd);
	return ret ? diag_errno(d, ret, "cannot start the event loop") : 0;
}

void fs_run(struct fs *fs)
{
	struct tracer *t = &fs->tracer;

	baton_take(&t->baton);
	t->changed = tracer_changed;
	while (!fs->ended)
		if (watch_dispatch(t->epoll_fd))
			fs->ended = true;
	t->changed = NULL;
	streams_interrupt(fs);
	ctl_interrupt(fs);
	baton_give(&t->baton);
}

void fs_close(struct fs *fs)
{
	fs->ended = true;
	tracer_quiesce(&fs->tracer);
	while (fs->handles)
		fs->handles->node.file->kind->release(fs->handles);
	if (fs->session)
		fuse_session_destroy(fs->session);
	free(fs->request.mem);
	streams_free(fs);
	refusals_free(fs);
	fd_close(&fs->signal_fd);
	fd_close(&fs->again_fd);
}
