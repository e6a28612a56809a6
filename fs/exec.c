// SPDX-License-Identifier: GPL-2.0-only
/* A shell makes calls of its own between a write and an execve(); tracefs --exec makes none. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>

#include "base/base.h"
#include "exec.h"
#include "process/search.h"

enum {
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN,
	STATUS_NOT_FOUND
};

int exec_traced(const char *ctl, char **command)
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
