// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "bpf/programs.h"
#include "host/pids.h"
#include "kernel/system.h"
#include "process/process.h"

/* Each scan of a process's descendants finds the children forked during the scan before. */
#define FAMILY_SCANS 8

/* Makes s the scope that "what" describes, and takes over its strings. */
static void scope_commit(struct host *h, struct scope *s, struct scope what)
{
	mount_lock(&h->lock);
	free(s->cgroup);
	free(s->cgroup_folder);
	s->kind = what.kind;
	s->pid = what.pid;
	s->cgroup = what.cgroup;
	s->cgroup_folder = what.cgroup_folder;
	s->cgroup_id = what.cgroup_id;
	mount_unlock(&h->lock);
	if (what.pid)
		return;
	fd_close(&s->fork_link_fd);
	fd_close(&s->exec_link_fd);
}

/* Adds root and its descendants to the set. Returns 1 if any was new, 0, or an error. */
static int family_add(const struct host *h, struct pid_set *set, pid_t root, bool empty_first)
{
	pid_list family = {};
	int ret = process_family(root, &family);
	bool any_new = false;

	if (!ret && empty_first)
		memset(set, 0, sizeof(*set));
	for (size_t i = 0; !ret && i < family.count; i++) {
		pid_t global = pid_global(h, family.items[i]);

		any_new |= global > 0 && pid_set_add(set, global);
	}
	vec_free(&family);
	return ret ?: any_new;
}

int pid_check(pid_t pid, struct diag *d)
{
	struct process process;

	if (pid <= 0 || process_of(pid, &process))
		return diag_fail(d, ESRCH, 0, "no such process");
	if (process.pid != pid)
		return diag_fail(d, ESRCH, 0,
				 "that is a thread of process %d; a scope takes a whole process",
				 process.pid);
	return 0;
}

int scope_set_pid(struct host *h, struct scope *s, pid_t pid, struct diag *d)
{
	const struct shared *pids = &s->maps.pids;

	if (pid_check(pid, d) || scope_maps_open(&s->maps, d))
		return diag_code(d);
	if (s->fork_link_fd < 0)
		s->fork_link_fd = forks_follow(&h->maps, pids, d);
	if (s->fork_link_fd >= 0 && s->exec_link_fd < 0)
		s->exec_link_fd = execs_follow(&h->maps, pids, d);
	if (s->fork_link_fd < 0 || s->exec_link_fd < 0)
		return diag_code(d);
	for (int scans = 0, found = 1; found && scans < FAMILY_SCANS; scans++) {
		found = family_add(h, pids->memory, pid, !scans && pid != s->pid);
		if (found < 0 && !scans)
			return system_refused(d, found, "cannot list the descendants");
	}
	scope_commit(h, s, (struct scope){ .kind = SCOPE_PID, .pid = pid });
	return 0;
}

int cgroup_open(const char *path, struct diag *d)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };

	for (size_t i = *path != '/'; i < ARRAY_SIZE(roots); i++) {
		char full[PATH_MAX];
		struct statfs fs;
		int fd;

		snprintf(full, sizeof(full), "%s%s", roots[i], path);
		fd = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && !fstatfs(fd, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC)
			return fd;
		fd_close(&fd);
	}
	return diag_fail(
		d, ENOENT, 0,
		"no cgroup \"%s\"; it must be one of version 2, such as /sys/fs/cgroup/system.slice",
		path);
}

static u64 cgroup_id(int fd)
{
	struct stat st;

	return fstat(fd, &st) ? 0 : st.st_ino;
}

static int cgroup_set(struct scope *s, int fd)
{
	struct scope_state *state = s->maps.pids.memory;
	int ret = bpf_map_update_elem(s->maps.cgroup_fd, &(u32){ 0 }, &fd, BPF_ANY);

	if (!ret)
		store_release(&state->cgroup_id, cgroup_id(fd));
	return ret;
}

int scope_set_cgroup(struct host *h, struct scope *s, const char *path, struct diag *d)
{
	struct scope fresh = { .kind = SCOPE_CGROUP };
	int fd, ret = scope_maps_open(&s->maps, d);
	char link[32];

	if (ret)
		return ret;
	fd = cgroup_open(path, d);
	if (fd < 0)
		return fd;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	fresh.cgroup = strdup(path);
	fresh.cgroup_folder = realpath(link, NULL);
	fresh.cgroup_id = cgroup_id(fd);
	ret = fresh.cgroup && fresh.cgroup_folder ? cgroup_set(s, fd) : -errno;
	close(fd);
	if (ret) {
		free(fresh.cgroup);
		free(fresh.cgroup_folder);
		return system_refused(d, ret, "cannot set the cgroup");
	}
	scope_commit(h, s, fresh);
	return 0;
}

void scope_follow(struct host *h, struct scope *s)
{
	struct diag ignored;
	int fd;
	u64 id;

	if (!s->cgroup)
		return;
	fd = cgroup_open(s->cgroup_folder, &ignored);
	id = cgroup_id(fd);
	if (id && id != s->cgroup_id && cgroup_set(s, fd))
		id = 0;
	fd_close(&fd);
	mount_lock(&h->lock);
	s->cgroup_id = id;
	mount_unlock(&h->lock);
}

bool scope_exists(const struct scope *s)
{
	assert_mount_locked();
	if (s->pid)
		return process_exists(s->pid);
	return !s->cgroup || s->cgroup_id;
}

void scope_set_all(struct host *h, struct scope *s)
{
	scope_commit(h, s, (struct scope){ .kind = SCOPE_ALL });
}

void scope_print(const struct scope *s, struct text *out)
{
	assert_mount_locked();
	if (s->pid) {
		text_printf(out, "pid %d", s->pid);
	} else if (s->cgroup) {
		text_puts(out, "cgroup ");
		escape_quoted(out, s->cgroup, strlen(s->cgroup));
	} else {
		text_puts(out, "all");
	}
}

void scope_close(struct scope *s)
{
	fd_close(&s->fork_link_fd);
	fd_close(&s->exec_link_fd);
	scope_maps_close(&s->maps);
	free(s->cgroup);
	free(s->cgroup_folder);
	*s = SCOPE_INIT;
}
