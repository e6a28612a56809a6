// SPDX-License-Identifier: GPL-2.0-only
/* tracefs(8). The command returns once the daemon is ready, or has said why not. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "exec.h"
#include "fs.h"
#include "instance/session.h"
#include "lang/lines.h"
#include "mount.h"
#include "bpf/features.h"
#include "source/uprobe/list.h"

#define INIT_FILE_MAX (8 << 20)

static int complain(const char *line, const struct diag *d)
{
	struct text text = {};

	text_puts(&text, line ? "tracefs: a command of init= was refused:\n" : "tracefs: ");
	refusal_print(line, d, &text);
	fputs(text_string(&text), stderr);
	text_free(&text);
	return 1;
}

/* On a refusal out holds the line, if there is one at fault. */
static int init_feed(int fd, const char *path, struct lines *lines, struct text *out,
		     struct diag *d)
{
	char block[4096];
	ssize_t got;

	while ((got = read(fd, block, sizeof(block))) > 0 && out->length <= INIT_FILE_MAX)
		if (lines_feed(lines, block, got, out, d))
			return diag_code(d);
	if (!got)
		return lines_feed(lines, "\n", 1, out, d);
	out->length = 0;
	if (got < 0)
		return diag_errno(d, errno, "cannot read %s", path);
	return diag_fail(d, E2BIG, 0, "%s is larger than the limit of %d bytes", path,
			 INIT_FILE_MAX);
}

static int init_read(const char *path, struct text *out, struct diag *d)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	struct lines lines = {};

	if (fd < 0)
		return diag_errno(d, errno, "cannot read %s", path);
	ret = init_feed(fd, path, &lines, out, d);
	lines_free(&lines);
	close(fd);
	return ret;
}

/* If a command is refused, *line is set to it. */
static int set_up(struct fs *fs, const struct options *o, struct mount *mount,
		  struct text *commands, const char **line, struct diag *d)
{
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
	return mount_attach(mount, o, d) ?: fs_open(fs, mount->fuse_fd, d);
}

static void process_prepare(void)
{
	struct rlimit files;
	sigset_t signals;

	/* Before any thread starts, so that only the loop sees them. */
	fs_ending_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Fixed, so that large tables and listings go back to the system. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
}

static int serve(const struct options *o, struct mount *mount, struct text *commands, int ready_fd)
{
	const char *line = NULL;
	static struct fs fs;
	struct diag d;
	int status;

	fs = (struct fs){ .ready_fd = ready_fd,
			  .signal_fd = -1,
			  .again_fd = -1,
			  .has_group = o->has_group,
			  .group = o->group };
	process_prepare();
	status = set_up(&fs, o, mount, commands, &line, &d) ? complain(line, &d) : 0;
	if (!status)
		fs_run(&fs);
	mount_close(mount);
	fs_close(&fs);
	tracer_close(fs.tracer);
	fd_close(&fs.ready_fd);
	fd_close(&fs.owner_fd);
	return status;
}

static int daemon_await(pid_t child, int ready_fd)
{
	int status = 0;
	char byte;

	if (read(ready_fd, &byte, 1) == 1)
		return 0;
	waitpid(child, &status, 0);
	if (!WIFEXITED(status) || !WEXITSTATUS(status))
		fputs("tracefs: the daemon ended before it was ready\n", stderr);
	return 1;
}

static int start(const struct options *o, struct text *commands)
{
	int ready[2] = { -1, -1 };
	struct mount mount;
	struct diag d;
	pid_t child;

	/* A daemon that kept its caller's pipes would keep their readers waiting. */
	if (!o->foreground)
		close_range(3, ~0U, 0);
	if (mount_prepare(&mount, o->directory, &d))
		return complain(NULL, &d);
	if (o->foreground)
		return serve(o, &mount, commands, -1);
	child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		diag_set_errno(&d, errno, "cannot start the daemon");
		return complain(NULL, &d);
	}
	close(ready[!!child]);
	if (child) {
		close(mount.fuse_fd);
		return daemon_await(child, ready[0]);
	}
	setsid();
	return serve(o, &mount, commands, ready[1]);
}

/* A file's own name may have a colon. */
static int list_print(char *word, struct text *out, struct diag *d)
{
	char *colon = access(word, F_OK) ? strchr(word, ':') : NULL;

	if (!colon)
		return file_targets_print(word, out, d);
	*colon = '\0';
	return function_lines_print(word, colon + 1, out, d);
}

int main(int argc, char **argv)
{
	struct text text = {};
	struct options o;
	struct diag d;
	int status = 0;

	if (options_parse(argc, argv, &o, &d))
		return complain(NULL, &d);
	if (o.asked == ASKED_EXEC)
		return exec_traced(argv[2], argv + 3);
	if (o.asked == ASKED_HELP)
		options_print_usage(&text);
	else if (o.asked == ASKED_VERSION)
		text_puts(&text, "tracefs " TRACEFS_VERSION "\n");
	else if (o.asked == ASKED_CHECK)
		status = !features_print(&text);
	else if (o.asked == ASKED_LIST)
		status = list_print(argv[2], &text, &d) ? complain(NULL, &d) : 0;
	else if (o.init && init_read(o.init, &text, &d))
		status = complain(text.length ? text_string(&text) : NULL, &d);
	else if (text_string(&text))
		status = start(&o, &text);
	if (o.asked != ASKED_MOUNT)
		fputs(text_string(&text), stdout);
	text_free(&text);
	return status;
}
