// SPDX-License-Identifier: GPL-2.0-only
/* The mount is in no directory at any time, so it goes with this process, however that ends. */
#include <dirent.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "run.h"

int mount_fd = -1, daemon_pidfd = -1;
static int stop_fd = -1;

static int mount_make(int fuse_fd)
{
	char number[16];
	const char *settings[][2] = {
		{ "source", "none" },	   { "subtype", "tracefs" }, { "fd", number },
		{ "rootmode", "40000" },   { "user_id", "0" },	     { "group_id", "0" },
		{ "default_permissions" }, { "allow_other" },
	};
	int context = fsopen("fuse", FSOPEN_CLOEXEC), fd;
	bool failed = context < 0;

	snprintf(number, sizeof(number), "%d", fuse_fd);
	for (size_t i = 0; !failed && i < ARRAY_SIZE(settings); i++)
		failed = fsconfig(context, settings[i][1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG,
				  settings[i][0], settings[i][1], 0);
	failed = failed || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
	fd = failed ? -1 : fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOATIME);
	if (fd < 0)
		err(1, "the kernel refused the mount");
	close(context);
	return fd;
}

void mount_start(const char *options)
{
	siginfo_t end = {};
	char device[32];
	int fuse_fd;
	pid_t pid;

	if (geteuid())
		errx(1, "only root can trace; use sudo");
	fuse_fd = open("/dev/fuse", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (fuse_fd < 0)
		errx(1, "cannot open /dev/fuse: %m; "
			"run modprobe fuse, or give the container that device");
	mount_fd = mount_make(fuse_fd);
	pid = fork();
	if (!pid) {
		/* In a session of its own it outlives a Ctrl-C, after which the tables are read. */
		setsid();
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			fcntl(fd, F_SETFD, 0);
		fcntl(fuse_fd, F_SETFD, 0);
		snprintf(device, sizeof(device), "/dev/fd/%d", fuse_fd);
		execl(daemon_path, "tracefs", "-f", "-o", options, device, NULL);
		warn("%s", daemon_path);
		_exit(1);
	}
	if (pid < 0 || (daemon_pidfd = pidfd_open(pid, 0)) < 0)
		err(1, "cannot start the daemon");
	close(fuse_fd);
	/* This waits until the daemon is ready, or has ended. If it exits, it has said why. */
	stop_fd = openat(mount_fd, "ctl", O_WRONLY | O_CLOEXEC);
	if (stop_fd >= 0)
		return;
	if (errno != ENOTCONN && errno != ECONNREFUSED && errno != ECONNABORTED)
		mount_fail("ctl");
	waitid(P_PIDFD, daemon_pidfd, &end, WEXITED);
	if (end.si_code != CLD_EXITED || !end.si_status)
		warnx("the daemon ended before it was ready");
	exit(1);
}

void mount_end(void)
{
	if (!pidfd_send_signal(daemon_pidfd, SIGTERM, NULL, 0))
		TEMP_FAILURE_RETRY(waitid(P_PIDFD, daemon_pidfd, &(siginfo_t){}, WEXITED));
}

void mount_stop(void)
{
	/* It fails only if the daemon has ended, which the next read reports. */
	TEMP_FAILURE_RETRY(write(stop_fd, "stop\n", strlen("stop\n")));
}

void mount_fail(const char *path)
{
	if (errno == ENOTCONN || errno == ECONNABORTED)
		errx(1, "the daemon has ended, so the trace is not whole");
	err(1, "the mount's file %s", path);
}

bool mount_has(const char *path)
{
	if (!faccessat(mount_fd, path, F_OK, 0))
		return true;
	if (errno != ENOENT && errno != ENOTDIR)
		mount_fail(path);
	return false;
}

int mount_open(const char *path, int flags)
{
	int fd = (int)TEMP_FAILURE_RETRY(openat(mount_fd, path, flags | O_CLOEXEC));

	if (fd < 0)
		mount_fail(path);
	return fd;
}

char *mount_read(const char *path)
{
	static struct text text;

	do {
		text.length = 0;
		errno = -text_read_file(&text, mount_fd, path);
	} while (errno == EINTR);
	if (errno)
		mount_fail(path);
	return text.data;
}

const char *mount_value(const char *path, const char *key)
{
	for (char *rest = mount_read(path), *line; (line = text_next_line(&rest));)
		if (streq(strsep(&line, " "), key) && line)
			return line;
	return "";
}

bool folder_list(int dir_fd, const char *path, string_list *out)
{
	struct dirent **entries;
	int count = scandirat(dir_fd, path, &entries, NULL, alphasort);

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		string_add(out, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return true;
}

string_list mount_list(const char *file)
{
	string_list probes __cleanup(strings_free) = {}, found = {};
	char path[PATH_MAX];

	if (!folder_list(mount_fd, "probes", &probes))
		mount_fail("probes");
	vec_for_each(name, &probes) {
		snprintf(path, sizeof(path), "probes/%s/%s", *name, file);
		if (**name != '.' && mount_has(path))
			string_add(&found, path);
	}
	return found;
}

const char *folder_name(const char *path)
{
	static char folder[PATH_MAX];
	const char *slash = strrchr(path, '/');

	snprintf(folder, sizeof(folder), "%.*s", slash ? (int)(slash - path) : PATH_MAX - 1, path);
	return basename(folder);
}

const char *ctl_offer(const char *fmt, ...)
{
	int fd = mount_open("ctl", O_WRONLY), length;
	ssize_t done = 0;
	va_list args;
	char *lines;

	va_start(args, fmt);
	length = vasprintf(&lines, fmt, args);
	va_end(args);
	must_have(length < 0 ? NULL : lines);
	lines[length++] = '\n';
	/* A write that Ctrl-Z has cancelled has changed nothing, and is made again. */
	for (ssize_t at = 0; done >= 0 && at < length; at += done)
		done = TEMP_FAILURE_RETRY(write(fd, lines + at, length - at));
	close(fd);
	free(lines);
	return done < 0 ? mount_read("error") : NULL;
}

void ctl_tell(const char *lines)
{
	const char *refusal = ctl_offer("%s", lines);

	if (!refusal)
		return;
	fputs(refusal, stderr);
	exit(1);
}
