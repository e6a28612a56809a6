// SPDX-License-Identifier: GPL-2.0-only
/* The one thread that serves FUSE and the rings. It never blocks but to sleep. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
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

int complain(const char *line, const struct diag *d)
{
	struct text text __cleanup(text_free) = {};

	text_puts(&text, line ? "tracefs: a command of init= was refused:\n" : "tracefs: ");
	refusal_print(line, d, &text);
	fputs(text_string(&text), stderr);
	return 1;
}

static int session_start(struct fs *fs, int fuse_fd, const sigset_t *signals, struct diag *d)
{
	char *arguments[] = { "tracefs", NULL }, path[32];
	struct fuse_args args = FUSE_ARGS_INIT(1, arguments);
	int epoll_fd = tracer_epoll_fd(fs->tracer), own_fd;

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

	fs->fuse_watch.ready = fuse_ready;
	fs->ending_watch.ready = ending_ready;
	fs->again_watch.ready = again_ready;
	fs->signal_fd = signalfd(-1, signals, SFD_CLOEXEC);
	fs->again_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fs->signal_fd < 0 || fs->again_fd < 0 ||
	    watch_add(epoll_fd, own_fd, EPOLLIN, &fs->fuse_watch) ||
	    watch_add(epoll_fd, fs->signal_fd, EPOLLIN, &fs->ending_watch) ||
	    watch_add(epoll_fd, fs->again_fd, EPOLLIN, &fs->again_watch) ||
	    (fs->owner_fd >= 0 && watch_add(epoll_fd, fs->owner_fd, EPOLLIN, &fs->ending_watch)) ||
	    timer_open(&fs->writer_timer, epoll_fd, writers_check))
		return diag_errno(d, errno, "cannot start the event loop");
	return 0;
}

/* If a command is refused, *line is set to it. */
static int fs_open(struct fs *fs, struct mount *mount, struct text *commands, const char **line,
		   struct diag *d)
{
	const struct options *o = fs->options;
	struct rlimit files;
	sigset_t signals;

	/* Before any thread starts, so that only the loop sees them. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	/* Fixed, so that large tables and listings go back to the system. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);

	fs->owner_fd = o->owner ? pidfd_open(o->owner, 0) : -1;
	if (o->owner && fs->owner_fd < 0)
		return diag_errno(d, errno, "owner: cannot follow process %d", o->owner);
	if (tracer_open(&o->settings, &fs->tracer, d))
		return diag_code(d);
	if (chdir("/"))
		return diag_errno(d, errno, "cannot enter /");
	if (commands->length && tracer_run(fs->tracer, commands->data, line, d))
		return diag_code(d);
	*line = NULL;
	/* The mount before the session: only a mounted /dev/fuse can be polled. */
	return mount_attach(mount, o, d) ?: session_start(fs, mount->fuse_fd, &signals, d);
}

static void session_end(struct fs *fs)
{
	int epoll_fd = tracer_epoll_fd(fs->tracer);

	/* The loop goes on for the workers' sake, but must hear no more from outside. */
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

int fs_serve(const struct options *o, struct mount *mount, struct text *commands, int ready_fd)
{
	const char *line = NULL;
	static struct fs fs;
	struct diag d;
	int status;

	fs = (struct fs){ .options = o, .ready_fd = ready_fd, .signal_fd = -1, .again_fd = -1 };
	status = fs_open(&fs, mount, commands, &line, &d) ? complain(line, &d) : 0;
	if (!status) {
		tracer_notify(fs.tracer, tracer_changed, &fs);
		while (!fs.ended)
			if (tracer_dispatch(fs.tracer))
				fs.ended = true;
		tracer_notify(fs.tracer, NULL, NULL);
		streams_interrupt(&fs);
		tracer_leave(fs.tracer);
		requests_withdraw(fs.tracer);
	}
	mount_close(mount);
	if (fs.session)
		session_end(&fs);
	tracer_close(fs.tracer);
	fd_close(&fs.ready_fd);
	fd_close(&fs.owner_fd);
	return status;
}
