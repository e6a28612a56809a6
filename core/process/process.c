// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "kernel/system.h"
#include "process/process.h"

#define proc_path(pid, file) path_format("/proc/%d/%s", pid, file)

int proc_read(pid_t pid, const char *file, struct text *out)
{
	return text_read_file(out, AT_FDCWD, proc_path(pid, file));
}

static const char *value_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? at + strlen(key) : "";
}

long status_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtol(tab, NULL, 10) : 0;
}

int process_of(pid_t tid, struct process *out)
{
	char status[512];
	int ret = system_read_start(proc_path(tid, "status"), status, sizeof(status));
	const char *name = value_after(status, "Name:\t");

	snprintf(out->name, sizeof(out->name), "%.*s", (int)strcspn(name, "\n"), name);
	out->busy = strspn(value_after(status, "\nState:\t"), "RD");
	out->pid = (pid_t)strtol(value_after(status, "\nTgid:"), NULL, 10);
	out->parent = (pid_t)strtol(value_after(status, "\nPPid:"), NULL, 10);
	return ret;
}

bool process_exists(pid_t pid)
{
	return !kill(pid, 0) || errno != ESRCH;
}

bool pid_list_has(const pid_list *list, pid_t pid)
{
	vec_for_each(item, list)
		if (*item == pid)
			return true;
	return false;
}

int pid_list_add(pid_list *list, pid_t pid)
{
	return vec_add(list, pid);
}

static int numbers_list(const char *path, pid_list *out)
{
	DIR *dir = opendir(path);
	struct dirent *entry;
	int ret = 0;

	if (!dir)
		return -errno;
	while (!ret && (entry = readdir(dir)))
		if (isdigit((u8)entry->d_name[0]))
			ret = pid_list_add(out, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(dir);
	return ret;
}

int processes_list(pid_list *out)
{
	return numbers_list("/proc", out);
}

int process_threads(pid_t pid, pid_list *out)
{
	return numbers_list(proc_path(pid, "task"), out);
}

static u64 parent_of(pid_t pid)
{
	struct process process;

	return process_of(pid, &process) ? 0 : process.parent;
}

static u64 itself(pid_t pid)
{
	return pid;
}

static u64 linked_inode(pid_t pid, const char *file, const char *prefix)
{
	char link[64] = "";

	if (readlink(proc_path(pid, file), link, sizeof(link) - 1) < 0)
		return 0;
	return strtoull(skip_prefix(link, prefix) ?: "", NULL, 10);
}

static u64 input_pipe(pid_t pid)
{
	return linked_inode(pid, "fd/0", "pipe:[");
}

static u64 output_pipe(pid_t pid)
{
	return linked_inode(pid, "fd/1", "pipe:[");
}

/* Returns the inode number of a process's pid namespace, or 0 if it is unknown. */
static u64 process_namespace(pid_t pid)
{
	return linked_inode(pid, "ns/pid", "pid:[");
}

/* Lists "first" and all that it leads to. Process a leads to b if gives(a) equals takes(b). */
static int closure_find(pid_t first, u64 (*gives)(pid_t), u64 (*takes)(pid_t), pid_list *out)
{
	pid_list all __cleanup(vec_free) = {};
	size_t next = out->count;
	u64 *taken;
	int ret = pid_list_add(out, first);

	if (ret || !gives(first))
		return ret;
	ret = processes_list(&all);
	taken = calloc(all.count + 1, sizeof(*taken));
	if (!taken)
		return -ENOMEM;
	for (size_t i = 0; !ret && i < all.count; i++)
		taken[i] = all.items[i] == first ? 0 : takes(all.items[i]);
	for (; !ret && next < out->count; next++) {
		u64 given = gives(out->items[next]);

		for (size_t i = 0; given && !ret && i < all.count; i++) {
			if (taken[i] == given) {
				taken[i] = 0;
				ret = pid_list_add(out, all.items[i]);
			}
		}
	}
	free(taken);
	return ret;
}

int process_family(pid_t root, pid_list *out)
{
	return closure_find(root, itself, parent_of, out);
}

int process_pipeline(pid_t first, pid_list *out)
{
	return closure_find(first, output_pipe, input_pipe, out);
}

static bool writes_to_journal(pid_t pid)
{
	int pidfd __cleanup(fd_close) = linked_inode(pid, "fd/1", "socket:[") ? pidfd_open(pid, 0) :
										-1;
	int fd __cleanup(fd_close) = pidfd < 0 ? -1 : pidfd_getfd(pidfd, STDOUT_FILENO, 0);
	struct sockaddr_un peer = {};

	getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) - 1 });
	return peer.sun_family == AF_UNIX && streq(peer.sun_path, "/run/systemd/journal/stdout");
}

/*
 * The socket's credentials are those of init, which has made it, so this goes by the name. Any
 * process can take that name, but only root's own counts.
 */
void pipeline_journal_add(pid_list *stages)
{
	pid_list all __cleanup(vec_free) = {};
	bool is_logged = false;

	vec_for_each(stage, stages)
		is_logged = is_logged || writes_to_journal(*stage);
	if (!is_logged || processes_list(&all))
		return;
	vec_for_each(pid, &all) {
		struct text status __cleanup(text_free) = {};

		if (!proc_read(*pid, "status", &status) &&
		    skip_prefix(status.data, "Name:\tsystemd-journal\n") &&
		    status_number(status.data, "\nPPid:") == 1 &&
		    strstr(status.data, "\nUid:\t0\t"))
			pid_list_add(stages, *pid);
	}
}

bool pipeline_has_open_end(const pid_list *stages)
{
	vec_for_each(writer, stages) {
		u64 pipe = output_pipe(*writer);
		bool taken = !pipe;

		vec_for_each(reader, stages)
			taken = taken || input_pipe(*reader) == pipe;
		if (!taken)
			return true;
	}
	return false;
}

bool process_shell_is_busy(pid_t stage)
{
	struct text children __cleanup(text_free) = {};
	u64 pipe = output_pipe(stage);
	struct process shell, child;
	pid_t pid;

	/* Climb past wrappers such as timeout(1), which have the same output. */
	while (pipe && output_pipe(stage) == pipe)
		stage = (pid_t)parent_of(stage);
	if (!pipe || process_of(stage, &shell))
		return false;
	if (shell.busy ||
	    proc_read(shell.pid, path_format("task/%d/children", shell.pid), &children))
		return shell.busy;
	/* Until it has called exec, a child has its parent's name. */
	for (char *at = children.data; (pid = (pid_t)strtol(at, &at, 10));)
		if (!process_of(pid, &child) && child.busy && streq(child.name, shell.name))
			return true;
	return false;
}

pid_t process_seen_by(pid_t viewer, pid_t pid)
{
	u64 namespace = process_namespace(viewer);
	pid_list all __cleanup(vec_free) = {};

	if (namespace == process_namespace(getpid()))
		return pid;
	if (!namespace || processes_list(&all))
		return -ESRCH;
	vec_for_each(item, &all) {
		struct text status __cleanup(text_free) = {};

		if (process_namespace(*item) == namespace && !proc_read(*item, "status", &status) &&
		    status_number(status.data, "\nNSpid:") == pid)
			return *item;
	}
	return -ESRCH;
}

bool process_holds(pid_t pid, u64 inode)
{
	pid_list fds __cleanup(vec_free) = {};

	numbers_list(proc_path(pid, "fdinfo"), &fds);
	vec_for_each(fd, &fds) {
		struct text info __cleanup(text_free) = {};

		if (!proc_read(pid, path_format("fdinfo/%d", *fd), &info) &&
		    strtoull(value_after(info.data, "\nino:"), NULL, 10) == inode)
			return true;
	}
	return false;
}
