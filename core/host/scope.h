/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A scope says whose hits count: a process with its descendants, a cgroup, or all processes.
 *
 * Threads: one thread changes a scope, and takes the mount lock to do so.
 */
#ifndef HOST_SCOPE_H
#define HOST_SCOPE_H

#include "base/text.h"
#include "bpf/maps.h"

struct host;

struct scope {
	enum scope_kind kind;
	pid_t pid;
	char *cgroup; /* as it was written */
	char *cgroup_folder;
	u64 cgroup_id; /* 0 while no cgroup has that path */
	struct scope_maps maps; /* closed until something needs them */
	int fork_link_fd, exec_link_fd;
};

#define SCOPE_INIT ((struct scope){ .kind = SCOPE_ALL, .fork_link_fd = -1, .exec_link_fd = -1 })

/* These change nothing if they fail. */
int scope_set_pid(struct host *h, struct scope *s, pid_t pid, struct diag *d);
int scope_set_cgroup(struct host *h, struct scope *s, const char *path, struct diag *d);
void scope_set_all(struct host *h, struct scope *s);
/* Moves a cgroup's scope to the cgroup that has its path now. */
void scope_follow(struct host *h, struct scope *s);
void scope_close(struct scope *s);

/* Opens a cgroup, given its folder or its path in the hierarchy, and returns the descriptor. */
int cgroup_open(const char *path, struct diag *d);
int pid_check(pid_t pid, struct diag *d);

/* Prints "all", "pid PID" or "cgroup PATH". Needs the mount lock. */
void scope_print(const struct scope *s, struct text *out);

/* Returns whether the scope's process or cgroup exists. Needs the mount lock. */
bool scope_exists(const struct scope *s);

#endif
