// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracefs(8). The command returns once the daemon is ready, or has said why not. The daemon's first
 * thread is the loop, which serves FUSE and the rings, and never blocks but to sleep.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <malloc.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "bpf/features.h"
#include "fs.h"
#include "process/search.h"
#include "source/uprobe/list.h"

#define INIT_FILE_MAX (8 << 20)

#define STATUS_FAILED 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

struct fs fs = { .ready_fd = -1, .again_fd = -1 };

static struct fuse_buf request;
static int signal_fd = -1, owner_fd = -1; /* either ends the daemon; the latter is a pidfd */

static void fuse_ready(struct watch *watch)
{
	int got = fuse_session_receive_buf(fs.session, &request);

	if (got > 0)
		fuse_session_process_buf(fs.session, &request);
	else if (got != -EAGAIN && got != -EINTR && got != -ENOMEM)
		fs.ended = true;
	/* An interrupt always comes after its request, which libfuse has now marked. */
	if (got > 0 && ((struct fuse_in_header *)request.mem)->opcode == FUSE_INTERRUPT) {
		streams_serve();
		writers_check(&fs.writer_timer);
	}
	fs.ended |= fuse_session_exited(fs.session);
}

static void ending_ready(struct watch *watch)
{
	fs.ended = true;
}

/* Prints a refusal, with the line of init= that is at fault or NULL. Returns an exit status. */
static int complain(const char *line, const struct diag *d)
{
	struct text text __cleanup(text_free) = {};

	text_puts(&text, line ? "tracefs: a command of init= was refused:\n" : "tracefs: ");
	refusal_print(line, d, &text);
	fputs(text_string(&text), stderr);
	return 1;
}

static int session_start(const sigset_t *signals, struct diag *d)
{
	static struct watch fuse = { fuse_ready }, ending = { ending_ready };
	static struct watch again = { streams_again };
	char *arguments[] = { "tracefs", NULL };
	struct fuse_args args = FUSE_ARGS_INIT(1, arguments);
	int own_fd;

	clock_gettime(CLOCK_REALTIME, &fs.mounted);
	fs.session = fuse_session_new(&args, &fs_operations, sizeof(fs_operations), NULL);
	fuse_opt_free_args(&args);
	if (!fs.session)
		return diag_no_memory(d);
	/* With this for a path, libfuse neither mounts nor unmounts. It closes its copy. */
	own_fd = fcntl(fs.fuse_fd, F_DUPFD_CLOEXEC, 3);
	if (own_fd < 0 || fuse_session_mount(fs.session, path_format("/dev/fd/%d", own_fd)))
		return diag_errno(d, errno, "cannot start the FUSE session");

	signal_fd = signalfd(-1, signals, SFD_CLOEXEC);
	/* Each write is a new edge, so nobody has to read the eventfd. */
	fs.again_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (signal_fd < 0 || fs.again_fd < 0 || watch_add(own_fd, EPOLLIN, &fuse) ||
	    watch_add(signal_fd, EPOLLIN, &ending) ||
	    watch_add(fs.again_fd, EPOLLIN | EPOLLET, &again) ||
	    (owner_fd >= 0 && watch_add(owner_fd, EPOLLIN, &ending)) ||
	    timer_open(&fs.writer_timer, writers_check) ||
	    timer_open(&fs.reply_timer, replies_collect))
		return diag_errno(d, errno, "cannot start the event loop");
	return 0;
}

/* If a command is refused, *line is set to it. */
static int fs_open(struct text *commands, const char **line, struct diag *d)
{
	const struct options *o = &fs.options;
	struct rlimit files;
	sigset_t signals;

	/* These are blocked before any thread starts, so that only the loop sees them. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	/* The threshold is fixed, so that large tables and listings go back to the system. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);

	owner_fd = o->owner ? pidfd_open(o->owner, 0) : -1;
	if (o->owner && owner_fd < 0)
		return diag_errno(d, errno, "owner: cannot follow process %d", o->owner);
	if (tracer_open(&o->settings, &fs.tracer, d))
		return diag_code(d);
	if (chdir("/"))
		return diag_errno(d, errno, "cannot enter /");
	if (commands->length && tracer_run(fs.tracer, commands->data, line, d))
		return diag_code(d);
	*line = NULL;
	/* The mount comes before the session, since only a mounted /dev/fuse can be polled. */
	return mount_attach(o, d) ?: session_start(&signals, d);
}

static void session_end(void)
{
	/* The loop goes on for the workers' sake, but must hear no more from outside. */
	watch_remove(fuse_session_fd(fs.session));
	watch_remove(signal_fd);
	watch_remove(owner_fd);
	watch_remove(fs.again_fd);
	while (fs.jobs)
		loop_dispatch();
	while (fs.handles)
		handle_put(fs.handles);
	fuse_session_destroy(fs.session);
	free(request.mem);
}

/* Is the daemon until it ends, and returns its exit status. The commands run first. */
static int fs_serve(struct text *commands)
{
	const char *line = NULL;
	struct diag d;
	int status = fs_open(commands, &line, &d) ? complain(line, &d) : 0;

	if (!status) {
		tracer_notify(fs.tracer, streams_serve);
		while (!fs.ended)
			if (loop_dispatch())
				fs.ended = true;
		tracer_notify(fs.tracer, NULL);
		streams_serve();
		tracer_leave(fs.tracer);
		writers_check(&fs.writer_timer);
	}
	mount_close();
	if (fs.session)
		session_end();
	tracer_close(fs.tracer);
	return status;
}

/* On a refusal out holds the line, if there is one at fault. */
static int init_read(const char *path, struct text *out, struct diag *d)
{
	int fd __cleanup(fd_close) = open(path, O_RDONLY | O_CLOEXEC);
	struct lines lines __cleanup(lines_free) = {};
	char block[4096];
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, block, sizeof(block))) > 0 &&
	       out->length <= INIT_FILE_MAX)
		if (lines_feed(&lines, block, got, out, d))
			return diag_code(d);
	if (!got)
		return lines_feed(&lines, "\n", 1, out, d);
	out->length = 0;
	if (got < 0)
		return diag_errno(d, errno, "cannot read %s", path);
	return diag_fail(d, E2BIG, 0, "%s is larger than the limit of %d bytes", path,
			 INIT_FILE_MAX);
}

static int start(const struct options *o, struct text *commands)
{
	int ready[2] = { -1, -1 }, status = 0;
	struct diag d;
	pid_t child;

	if (o->init && init_read(o->init, commands, &d))
		return complain(commands->length ? text_string(commands) : NULL, &d);
	text_string(commands); /* ends them with a NUL */
	/* A daemon that kept its caller's pipes would keep their readers waiting. */
	if (!o->foreground)
		close_range(3, ~0U, 0);
	if (mount_prepare(o->directory, &d))
		return complain(NULL, &d);
	if (o->foreground)
		return fs_serve(commands);
	child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		diag_set_errno(&d, errno, "cannot start the daemon");
		return complain(NULL, &d);
	}
	close(ready[!!child]);
	if (!child) {
		setsid();
		fs.ready_fd = ready[1];
		return fs_serve(commands);
	}

	close(fs.fuse_fd);
	if (read(ready[0], &(char){ 0 }, 1) == 1)
		return 0;
	waitpid(child, &status, 0);
	if (!WIFEXITED(status) || !WEXITSTATUS(status))
		fputs("tracefs: the daemon ended before it was ready\n", stderr);
	return 1;
}

/*
 * Becomes the command, as the scope of that ctl's instance; or returns a status as env(1) does. A
 * shell makes calls of its own between a write and an execve(); this makes none.
 */
static int exec_traced(const char *ctl, char **command)
{
	char found[PATH_MAX], lines[64];
	int length = snprintf(lines, sizeof(lines), "scope pid %d\nstart\n", getpid()), fd;
	const char *path = strchr(*command, '/') ? *command : found;

	if (path == found && !program_search(*command, getenv("PATH") ?: STANDARD_PATH, found)) {
		warnx("%s: command not found", *command);
		return STATUS_NOT_FOUND;
	}
	/* A script's background jobs ignore these. */
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
	fd = open(ctl, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || write(fd, lines, length) != length) {
		warn("%s", ctl);
		return STATUS_FAILED;
	}
	execvp(path, command);
	warn("%s", *command);
	return errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int main(int argc, char **argv)
{
	struct text text __cleanup(text_free) = {};
	struct options *o = &fs.options;
	struct diag d;
	int status = 0;

	if (options_parse(argc, argv, o, &d))
		return complain(NULL, &d);
	if (o->asked == ASKED_EXEC)
		return exec_traced(argv[2], argv + 3);
	if (o->asked == ASKED_MOUNT)
		return start(o, &text);

	if (o->asked == ASKED_HELP) {
		options_print_usage(&text);
	} else if (o->asked == ASKED_VERSION) {
		text_puts(&text, "tracefs " TRACEFS_VERSION "\n");
	} else if (o->asked == ASKED_CHECK) {
		status = !features_print(&text);
	} else {
		/* A file's own name may have a colon. */
		char *colon = access(argv[2], F_OK) ? strchr(argv[2], ':') : NULL;

		if (colon)
			*colon = '\0';
		if (colon ? function_lines_print(argv[2], colon + 1, &text, &d) :
			    file_targets_print(argv[2], &text, &d))
			status = complain(NULL, &d);
	}
	fputs(text_string(&text), stdout);
	return status;
}
