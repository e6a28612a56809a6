// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "base/escape.h"
#include "bpf/programs.h"
#include "host/host.h"
#include "kernel/system.h"

/* Each scan of a process's descendants finds the children forked during the scan before. */
#define FAMILY_SCANS 8

static __u64 *word_of(struct pid_set *set, pid_t global)
{
	return &set->words[global / 64 % PID_WORDS];
}

static u64 bit_of(pid_t global)
{
	return 1ULL << (u32)global % 64;
}

bool pid_set_add(struct pid_set *set, pid_t global)
{
	u64 bit = bit_of(global);

	return global > 0 &&
	       !(__atomic_fetch_or(word_of(set, global), bit, __ATOMIC_SEQ_CST) & bit);
}

void pid_set_remove(struct pid_set *set, pid_t global)
{
	/* A program changes other bits of the word at each fork. */
	__sync_fetch_and_and(word_of(set, global), ~bit_of(global));
}

bool pid_set_has(struct pid_set *set, pid_t global)
{
	return global > 0 && (load_acquire(word_of(set, global)) & bit_of(global));
}

pid_t pid_global(const struct host *h, pid_t pid)
{
	union bpf_iter_link_info which = { .task.tid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which,
		    .iter_info_len = sizeof(which));
	int iterator __cleanup(fd_close) = -1;

	if (h->global_pid_fd < 0)
		return pid;
	iterator = iterator_open(h->global_pid_fd, &options);
	if (iterator < 0 || read(iterator, &pid, sizeof(pid)) != sizeof(pid))
		return -ESRCH;
	return pid;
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

static int family_follow(struct host *h, struct scope *s, pid_t pid, struct diag *d)
{
	const struct shared *pids = &s->maps.pids;
	bool is_complete = false;

	if (pid_check(pid, d))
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
	return 0;
}

static int cgroup_set(struct scope *s, int fd)
{
	struct scope_state *state = s->maps.pids.memory;
	int ret = bpf_map_update_elem(s->maps.cgroup_fd, &(u32){ 0 }, &fd, BPF_ANY);

	if (ret)
		return ret;
	store_release(&s->cgroup_id, inode_at(fd, ""));
	store_release(&state->cgroup_id, s->cgroup_id);
	return 0;
}

/* Sets *folder, which the caller frees. */
static int path_follow(struct scope *s, const char *path, char **folder, struct diag *d)
{
	int fd __cleanup(fd_close) = cgroup_open(path, d), ret;

	if (fd < 0)
		return fd;
	*folder = realpath(path_format("/proc/self/fd/%d", fd), NULL);
	ret = *folder ? cgroup_set(s, fd) : -errno;
	return ret ? system_refused(d, ret, "cannot set the cgroup") : 0;
}

static int name_follow(struct host *h, struct scope *s, struct cgroup_choice wanted, struct diag *d)
{
	if (cgroups_look_up(h, &wanted, d))
		return diag_code(d);
	cgroups_choose(&s->choice, &wanted);
	store_release(&((struct scope_state *)s->maps.pids.memory)->slot, s->choice.slot);
	return 0;
}

int scope_set(struct host *h, struct scope *s, const struct scope *wanted, struct diag *d)
{
	char *word = wanted->word ? strdup(wanted->word) : NULL, *folder = NULL;
	struct cgroup_choice choice = { wanted->is_of_units, .name = word };
	enum scope_kind kind = wanted->kind;

	if (wanted->word && !word)
		return diag_no_memory(d);
	if ((kind != SCOPE_ALL && scope_maps_open(&s->maps, d)) ||
	    (kind == SCOPE_PID && family_follow(h, s, wanted->pid, d)) ||
	    (kind == SCOPE_CGROUP && path_follow(s, word, &folder, d)) ||
	    (kind == SCOPE_NAMED && name_follow(h, s, choice, d))) {
		free(word);
		free(folder);
		return diag_code(d);
	}
	if (kind != SCOPE_NAMED)
		cgroups_choose(&s->choice, NULL);
	mount_lock();
	free((char *)s->word);
	free(s->cgroup_folder);
	s->kind = kind;
	s->pid = wanted->pid;
	s->is_of_units = wanted->is_of_units;
	s->word = word;
	s->cgroup_folder = folder;
	mount_unlock();
	if (kind != SCOPE_PID) {
		fd_close(&s->fork_link_fd);
		fd_close(&s->exec_link_fd);
	}
	return 0;
}

void scope_users(struct host *h, const struct scope *s, struct users *out)
{
	pid_list all __cleanup(vec_free) = {};

	if (s->kind == SCOPE_CGROUP)
		cgroup_processes(cgroup_open(s->word, &(struct diag){}), &out->pids);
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

void scope_follow(struct scope *s)
{
	int fd __cleanup(fd_close) = -1;

	if (s->kind != SCOPE_CGROUP)
		return;
	fd = cgroup_open(s->cgroup_folder, &(struct diag){});
	if (fd < 0 || (inode_at(fd, "") != s->cgroup_id && cgroup_set(s, fd)))
		store_release(&s->cgroup_id, 0);
}

bool scope_exists(const struct scope *s)
{
	assert_mount_locked();
	if (s->pid)
		return process_exists(s->pid);
	return s->kind != SCOPE_CGROUP || load_acquire(&s->cgroup_id);
}

bool scope_is_waiting(const struct scope *s)
{
	assert_mount_locked();
	return s->kind == SCOPE_NAMED && !load_acquire(&s->choice.count);
}

void scope_print(const struct scope *s, struct text *out)
{
	assert_mount_locked();
	if (s->pid)
		text_printf(out, "pid %d", s->pid);
	else if (s->kind == SCOPE_NAMED)
		text_puts(out, s->is_of_units ? "unit " : "container ");
	else
		text_puts(out, s->word ? "cgroup " : "all");
	if (s->word)
		escape_quoted(out, s->word, strlen(s->word));
}
