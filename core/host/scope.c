// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/escape.h"
#include "compile/scope.h"
#include "host/scope.h"
#include "kernel/system.h"

/* Each look finds the children forked during the one before. */
#define FAMILY_LOOKS 8

static bool bit_set(u64 *bitmap, pid_t pid)
{
	u64 bit = 1ULL << (u32)pid % 64;

	return !(__atomic_fetch_or(&bitmap[pid / 64 % PID_WORDS], bit, __ATOMIC_SEQ_CST) & bit);
}

pid_t scope_global_pid(const struct tracer *t, pid_t pid)
{
	union bpf_iter_link_info which = { .task.tid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which,
		    .iter_info_len = sizeof(which));
	int iterator;

	if (t->scope.global_pid_fd < 0)
		return pid;
	iterator = iterator_open(t->scope.global_pid_fd, &options);
	if (iterator < 0 || read(iterator, &pid, sizeof(pid)) != sizeof(pid))
		pid = -ESRCH;
	fd_close(&iterator);
	return pid;
}

int exclusion_add(struct tracer *t, pid_t pid)
{
	struct excluded *fresh;

	vec_for_each(excluded, &t->excluded) {
		if (excluded->pid == pid) {
			excluded->refs++;
			return 0;
		}
	}
	fresh = vec_push(&t->excluded);
	if (!fresh)
		return -ENOMEM;
	*fresh = (struct excluded){ pid, 1 };
	bit_set(((u64 *)t->host.excluded.memory), pid);
	return 0;
}

void exclusion_remove(struct tracer *t, pid_t pid)
{
	vec_for_each(excluded, &t->excluded) {
		if (excluded->pid != pid || --excluded->refs)
			continue;
		((u64 *)t->host.excluded.memory)[pid / 64 % PID_WORDS] &= ~(1ULL << pid % 64);
		*excluded = t->excluded.items[--t->excluded.count];
		return;
	}
}

static void scope_commit(struct tracer *t, enum scope_kind scope, pid_t pid, char *cgroup)
{
	struct diag ignored;

	baton_take(&t->baton);
	free(t->scope.cgroup);
	t->scope.cgroup = cgroup;
	t->scope.pid = pid;
	t->scope.by_command = true;
	store_release(&t->maps.state->scope, scope);
	baton_give(&t->baton);
	if (!pid)
		fd_close(&t->scope.fork_link_fd);
	mappings_update(t, false, true, &ignored);
}

static int forks_follow(struct tracer *t, struct diag *d)
{
	int program = t->scope.fork_link_fd < 0 ? program_load_fork(&t->host, &t->scope_maps.pids,
								    t->attacher.kernel, d) :
						  0;

	if (t->scope.fork_link_fd >= 0 || program < 0)
		return program;
	t->scope.fork_link_fd = bpf_raw_tracepoint_open("sched_process_fork", program);
	close(program);
	return t->scope.fork_link_fd < 0 ?
		       system_refused(d, t->scope.fork_link_fd, "cannot follow forks") :
		       0;
}

/* Returns 1 if it found a process that was not marked yet, 0, or an error. */
static int family_mark(struct tracer *t, pid_t root, bool afresh)
{
	pid_list family = {};
	int ret = process_family(root, &family);
	bool news = false;

	if (ret) {
		vec_free(&family);
		return ret;
	}
	if (afresh)
		memset(t->scope_maps.pids.memory, 0, sizeof(struct pid_set));
	vec_for_each(member, &family) {
		pid_t global = scope_global_pid(t, *member);

		news |= global > 0 && bit_set(t->scope_maps.pids.memory, global);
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

int scope_set_pid(struct tracer *t, pid_t pid, struct diag *d)
{
	int ret = pid_check(pid, d) ?: forks_follow(t, d);

	if (ret)
		return ret;
	ret = family_mark(t, pid, pid != t->scope.pid);
	if (ret < 0)
		return system_refused(d, ret, "cannot list the descendants");
	for (int looks = 1; ret && looks < FAMILY_LOOKS; looks++)
		ret = family_mark(t, pid, false);
	scope_commit(t, SCOPE_PID, pid, NULL);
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

int scope_set_cgroup(struct tracer *t, const char *path, struct diag *d)
{
	int fd = cgroup_open(path, d);
	char *copy;
	int ret;

	if (fd < 0)
		return fd;
	copy = strdup(path);
	ret = copy ? bpf_map_update_elem(t->scope_maps.cgroup_fd, &(u32){ 0 }, &fd, BPF_ANY) :
		     -ENOMEM;
	close(fd);
	if (ret) {
		free(copy);
		return system_refused(d, ret, "cannot set the cgroup");
	}
	scope_commit(t, SCOPE_CGROUP, 0, copy);
	return 0;
}

void scope_set_all(struct tracer *t)
{
	scope_commit(t, SCOPE_ALL, 0, NULL);
}

void scope_print(const struct tracer *t, struct text *out)
{
	if (t->scope.pid) {
		text_printf(out, "pid %d", t->scope.pid);
	} else if (t->scope.cgroup) {
		text_puts(out, "cgroup ");
		escape_quoted(out, t->scope.cgroup, strlen(t->scope.cgroup));
	} else {
		text_puts(out, "all");
	}
}

int scope_open(struct tracer *t, struct diag *d)
{
	const struct settings *s = &t->settings;
	int ret = 0;

	if (process_namespace(getpid()) != INITIAL_PID_NAMESPACE) {
		t->scope.global_pid_fd = program_load_global_pid(t->attacher.kernel, d);
		if (t->scope.global_pid_fd < 0) {
			diag_append(
				d,
				"; a daemon in a pid namespace needs that program to know itself");
			return diag_code(d);
		}
	}
	if (!s->self && exclusion_add(t, max(scope_global_pid(t, getpid()), 1)))
		return diag_no_memory(d);
	if (s->pid && (ret = scope_set_pid(t, s->pid, d)))
		diag_append(d, " (pid=%d)", s->pid);
	else if (s->cgroup)
		ret = scope_set_cgroup(t, s->cgroup, d);
	t->scope.by_command = false;
	return ret;
}

void scope_close(struct tracer *t)
{
	fd_close(&t->scope.fork_link_fd);
	fd_close(&t->scope.global_pid_fd);
	free(t->scope.cgroup);
	vec_free(&t->excluded);
}
