// SPDX-License-Identifier: GPL-2.0-only
/* The one thread that serves FUSE and the rings. It never blocks but to sleep. */
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "fs.h"
#include "instance/session.h"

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
		requests_withdraw(fs->tracer);
	}
	fs->ended |= fuse_session_exited(fs->session);
}

static void ending_ready(struct watch *watch)
{
	container_of(watch, struct fs, ending_watch)->ended = true;
}

static void again_ready(struct watch *watch)
{
	struct fs *fs = container_of(watch, struct fs, again_watch);
	eventfd_t count;

	eventfd_read(fs->again_fd, &count);
	streams_serve(fs);
}

static void tracer_changed(void *fs)
{
	streams_serve(fs);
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
	int epoll_fd = tracer_epoll_fd(fs->tracer);
	sigset_t signals;

	fs_ending_signals(&signals);
	fs->fuse_watch.ready = fuse_ready;
	fs->ending_watch.ready = ending_ready;
	fs->again_watch.ready = again_ready;
	fs->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	fs->again_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fs->signal_fd < 0 || fs->again_fd < 0)
		return -errno;
	if (watch_add(epoll_fd, fuse_fd, EPOLLIN, &fs->fuse_watch) ||
	    watch_add(epoll_fd, fs->signal_fd, EPOLLIN, &fs->ending_watch) ||
	    watch_add(epoll_fd, fs->again_fd, EPOLLIN, &fs->again_watch))
		return -errno;
	if (fs->owner_fd >= 0 && watch_add(epoll_fd, fs->owner_fd, EPOLLIN, &fs->ending_watch))
		return -errno;
	return timer_open(&fs->writer_timer, epoll_fd, writers_check);
}

int fs_open(struct fs *fs, int fuse_fd, struct diag *d)
{
	char *arguments[] = { "tracefs", NULL }, path[32];
	struct fuse_args args = FUSE_ARGS_INIT(1, arguments);
	int own_fd, ret;

	clock_gettime(CLOCK_REALTIME, &fs->mounted);
	fs->session = fuse_session_new(&args, &fs_operations, sizeof(fs_operations), fs);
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
	tracer_notify(fs->tracer, tracer_changed, fs);
	while (!fs->ended)
		if (tracer_dispatch(fs->tracer))
			fs->ended = true;
	tracer_notify(fs->tracer, NULL, NULL);
	streams_interrupt(fs);
	tracer_leave(fs->tracer);
	requests_withdraw(fs->tracer);
}

void fs_close(struct fs *fs)
{
	int epoll_fd;

	if (!fs->session)
		return;
	/* The loop goes on for the workers' sake, but must hear no more from outside. */
	epoll_fd = tracer_epoll_fd(fs->tracer);
	watch_remove(epoll_fd, fuse_session_fd(fs->session));
	watch_remove(epoll_fd, fs->signal_fd);
	watch_remove(epoll_fd, fs->owner_fd);
	watch_remove(epoll_fd, fs->again_fd);
	while (fs->jobs)
		tracer_dispatch(fs->tracer);
	while (fs->handles)
		handle_put(fs->handles);
	fuse_session_destroy(fs->session);
	free(fs->request.mem);
	timer_close(&fs->writer_timer);
	fd_close(&fs->signal_fd);
	fd_close(&fs->again_fd);
}
