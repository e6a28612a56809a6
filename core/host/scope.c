// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/escape.h"
#include "compile/scope.h"
#include "host/pids.h"
#include "kernel/system.h"
#include "process/process.h"

/* Each look finds the children forked during the one before. */
#define FAMILY_LOOKS 8

static void scope_commit(struct host *h, struct scope *s, enum scope_kind kind, pid_t pid,
			 char *cgroup)
{
	baton_take(&h->baton);
	free(s->cgroup);
	s->kind = kind;
	s->pid = pid;
	s->cgroup = cgroup;
	baton_give(&h->baton);
	if (!pid)
		fd_close(&s->fork_link_fd);
}

static int forks_follow(struct host *h, struct scope *s, struct diag *d)
{
	int program;

	if (s->fork_link_fd >= 0)
		return 0;
	program = program_load_fork(&h->maps, &s->maps.pids, h->kernel, d);
	if (program < 0)
		return program;
	s->fork_link_fd = bpf_raw_tracepoint_open("sched_process_fork", program);
	close(program);
	if (s->fork_link_fd < 0)
		return system_refused(d, s->fork_link_fd, "cannot follow forks");
	return 0;
}

/* Returns 1 if it found a process that was not marked yet, 0, or an error. */
static int family_mark(const struct host *h, struct pid_set *set, pid_t root, bool afresh)
{
	pid_list family = {};
	int ret = process_family(root, &family);
	bool news = false;

	if (ret) {
		vec_free(&family);
		return ret;
	}
	if (afresh)
		memset(set, 0, sizeof(*set));
	vec_for_each(member, &family) {
		pid_t global = pid_global(h, *member);

		news |= global > 0 && pid_set_add(set, global);
	}
	vec_free(&family);
	return news;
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
	if (pid_check(pid, d) || scope_maps_open(&s->maps, d) || forks_follow(h, s, d))
		return diag_code(d);
	for (int looks = 0, news = 1; news && looks < FAMILY_LOOKS; looks++) {
		news = family_mark(h, s->maps.pids.memory, pid, !looks && pid != s->pid);
		if (news < 0 && !looks)
			return system_refused(d, news, "cannot list the descendants");
	}
	scope_commit(h, s, SCOPE_PID, pid, NULL);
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

int scope_set_cgroup(struct host *h, struct scope *s, const char *path, struct diag *d)
{
	int fd, ret = scope_maps_open(&s->maps, d);
	char *copy;

	if (ret)
		return ret;
	fd = cgroup_open(path, d);
	if (fd < 0)
		return fd;
	copy = strdup(path);
	ret = copy ? bpf_map_update_elem(s->maps.cgroup_fd, &(u32){ 0 }, &fd, BPF_ANY) : -ENOMEM;
	close(fd);
	if (ret) {
		free(copy);
		return system_refused(d, ret, "cannot set the cgroup");
	}
	scope_commit(h, s, SCOPE_CGROUP, 0, copy);
	return 0;
}

void scope_set_all(struct host *h, struct scope *s)
{
	scope_commit(h, s, SCOPE_ALL, 0, NULL);
}

void scope_print(const struct scope *s, struct text *out)
{
	assert_baton();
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
	scope_maps_close(&s->maps);
	free(s->cgroup);
	*s = SCOPE_INIT;
}
