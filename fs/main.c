// SPDX-License-Identifier: GPL-2.0-only
/* tracefs(8). The command returns once the daemon is ready, or has said why not. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "bpf/features.h"
#include "fs.h"
#include "lang/lines.h"
#include "process/search.h"
#include "source/uprobe/list.h"

#define INIT_FILE_MAX (8 << 20)

#define STATUS_FAILED 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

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
