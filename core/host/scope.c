// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/escape.h"
#include "bpf/programs.h"
#include "host/pids.h"
#include "kernel/system.h"

/* Each scan of a process's descendants finds the children forked during the scan before. */
#define FAMILY_SCANS 8

/* Makes s the scope that "what" describes, and takes over its strings. */
static void scope_commit(struct host *h, struct scope *s, struct scope what)
{
	if (!what.name)
		cgroups_choose(&s->choice, NULL);
	mount_lock(&h->lock);
	free(s->name);
	s->name = what.name;
	s->is_of_units = what.is_of_units;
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
	bool is_complete = false;

	if (pid_check(pid, d) || scope_maps_open(&s->maps, d))
		return diag_code(d);
	if (s->fork_link_fd < 0)
		s->fork_link_fd = forks_follow(&h->maps, pids, 0, d);
	if (s->fork_link_fd >= 0 && s->exec_link_fd < 0)
		s->exec_link_fd = execs_follow(&h->maps, pids, d);
	if (s->fork_link_fd < 0 || s->exec_link_fd < 0)
		return diag_code(d);
	for (int scans = 0; !is_complete && scans < FAMILY_SCANS; scans++) {
		pid_list family __cleanup(vec_free) = {};
		int ret = process_family(pid, &family);

		if (ret && !scans)
			return system_refused(d, ret, "cannot list the descendants");
		if (!scans && pid != s->pid)
			memset(pids->memory, 0, sizeof(struct pid_set));
		is_complete = !ret;
		vec_for_each(member, &family)
			is_complete &= !pid_set_add(pids->memory, pid_global(h, *member));
	}
	scope_commit(h, s, (struct scope){ .kind = SCOPE_PID, .pid = pid });
	return 0;
}

static int cgroup_set(struct scope *s, int fd)
{
	struct scope_state *state = s->maps.pids.memory;
	int ret = bpf_map_update_elem(s->maps.cgroup_fd, &(u32){ 0 }, &fd, BPF_ANY);

	if (!ret)
		store_release(&state->cgroup_id, inode_at(fd, ""));
	return ret;
}

int scope_set_cgroup(struct host *h, struct scope *s, const char *path, struct diag *d)
{
	struct scope fresh = { .kind = SCOPE_CGROUP };
	int fd __cleanup(fd_close) = -1, ret;

	if (scope_maps_open(&s->maps, d))
		return diag_code(d);
	fd = cgroup_open(path, d);
	if (fd < 0)
		return fd;
	fresh.cgroup = strdup(path);
	fresh.cgroup_folder = realpath(path_format("/proc/self/fd/%d", fd), NULL);
	fresh.cgroup_id = inode_at(fd, "");
	ret = fresh.cgroup && fresh.cgroup_folder ? cgroup_set(s, fd) : -errno;
	if (ret) {
		free(fresh.cgroup);
		free(fresh.cgroup_folder);
		return system_refused(d, ret, "cannot set the cgroup");
	}
	scope_commit(h, s, fresh);
	return 0;
}

int scope_set_name(struct host *h, struct scope *s, bool is_of_units, const char *name,
		   struct diag *d)
{
	struct cgroup_choice wanted = { is_of_units, .name = name };
	struct scope fresh = { SCOPE_NAMED, .is_of_units = is_of_units };

	if (scope_maps_open(&s->maps, d) || cgroups_look_up(h, &wanted, d))
		return diag_code(d);
	wanted.name = fresh.name = strdup(name);
	if (!fresh.name)
		return diag_no_memory(d);
	cgroups_choose(&s->choice, &wanted);
	store_release(&((struct scope_state *)s->maps.pids.memory)->slot, s->choice.slot);
	scope_commit(h, s, fresh);
	return 0;
}

void scope_users(struct host *h, const struct scope *s, struct users *out)
{
	pid_list all __cleanup(vec_free) = {};

	if (s->kind == SCOPE_CGROUP)
		cgroup_processes(cgroup_open(s->cgroup, &(struct diag){}), &out->pids);
	else if (s->kind == SCOPE_NAMED)
		cgroups_users(&s->choice, out);
	else if (s->kind == SCOPE_PID && !s->maps.pids.memory)
		process_family(s->pid, &out->pids);
	else if (s->kind == SCOPE_PID)
		processes_list(&all);
	/* A scope's own set also has the descendants whose parents have gone. */
	vec_for_each(pid, &all)
		if ((*pid != getpid() || h->settings.self) && *pid != inspectors_spawner() &&
		    pid_set_has(s->maps.pids.memory, pid_global(h, *pid)))
			pid_list_add(&out->pids, *pid);
}

void scope_follow(struct host *h, struct scope *s)
{
	int fd __cleanup(fd_close) = s->cgroup ? cgroup_open(s->cgroup_folder, &(struct diag){}) :
						 -1;
	u64 id = inode_at(fd, "");

	if (id == s->cgroup_id)
		return;
	if (id && cgroup_set(s, fd))
		id = 0;
	hold_mount(&h->lock);
	s->cgroup_id = id;
}

bool scope_exists(const struct scope *s)
{
	assert_mount_locked();
	if (s->pid)
		return process_exists(s->pid);
	return !s->cgroup || s->cgroup_id;
}

bool scope_is_waiting(const struct scope *s)
{
	assert_mount_locked();
	return s->name && !load_acquire(&s->choice.count);
}

void scope_set_all(struct host *h, struct scope *s)
{
	scope_commit(h, s, (struct scope){ .kind = SCOPE_ALL });
}

void scope_print(const struct scope *s, struct text *out)
{
	const char *word = s->cgroup ?: s->name;

	assert_mount_locked();
	if (s->pid)
		text_printf(out, "pid %d", s->pid);
	else if (s->name)
		text_puts(out, s->is_of_units ? "unit " : "container ");
	else
		text_puts(out, s->cgroup ? "cgroup " : "all");
	if (word)
		escape_quoted(out, word, strlen(word));
}
