// SPDX-License-Identifier: GPL-2.0-only
/*
 * The command's process is forked before anything is changed, and waits at a gate. So it can be
 * the scope while the probes are defined, and its first traced call is its execve().
 */
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "process/search.h"
#include "run.h"

char command_program[PATH_MAX];
int command_pidfd = -1;
static int gate[2] = { -1, -1 };

pid_t command_fork(char **command)
{
	char found[PATH_MAX];
	const char *path = strchr(*command, '/') ? *command : found;
	/* A parent that ignores SIGCHLD would get no status. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t pid;

	if (path == found && !program_search(*command, getenv("PATH") ?: STANDARD_PATH, found))
		errx(STATUS_NOT_FOUND, "%s: command not found", *command);
	if (!realpath(path, command_program))
		*command_program = '\0';
	pid = pipe2(gate, O_CLOEXEC) ? -1 : fork();
	if (!pid) {
		int status;

		signal(SIGCHLD, inherited);
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		close(gate[1]);
		if (TEMP_FAILURE_RETRY(read(gate[0], &(char){ 0 }, 1)) != 1)
			_exit(1);
		execvp(path, command);
		status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
		warn("%s", *command);
		_exit(status);
	}
	if (pid < 0 || (command_pidfd = pidfd_open(pid, 0)) < 0)
		err(1, "cannot start %s", *command);
	fd_close(&gate[0]);
	return pid;
}

void command_release(void)
{
	/* If a signal has killed it at the gate, its status says so. */
	if (gate[1] >= 0 && write(gate[1], "", 1) < 0 && errno != EPIPE)
		err(1, "cannot start the command");
	fd_close(&gate[1]);
}

void command_end(void)
{
	static volatile sig_atomic_t is_asked;

	if (is_asked)
		return;
	is_asked = true;
	fd_close(&gate[1]);
	/* A stopped process acts on SIGTERM only once it goes on. */
	if (!pidfd_send_signal(command_pidfd, SIGTERM, NULL, 0))
		pidfd_send_signal(command_pidfd, SIGCONT, NULL, 0);
}

int command_wait(void)
{
	siginfo_t end = {};

	if (TEMP_FAILURE_RETRY(waitid(P_PIDFD, command_pidfd, &end, WEXITED)))
		return 0;
	return end.si_code == CLD_EXITED ? end.si_status : STATUS_OF_SIGNAL(end.si_status);
}
