/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A scope says whose hits count: a process with its descendants, a cgroup, the containers or units
 * of some name, or all processes.
 *
 * Threads: one thread changes a scope, and takes the mount lock to do so.
 */
#pragma once

#include "base/text.h"
#include "bpf/maps.h"
#include "host/cgroups.h"

/* The first four members describe a scope. */
struct scope {
	enum scope_kind kind;
	pid_t pid;
	bool is_of_units;
	const char *word; /* a cgroup's path as it was written, or a name */
	char *cgroup_folder; /* NULL for the other kinds */
	u64 cgroup_id; /* 0 while no cgroup has that path; any thread may load this */
	struct cgroup_choice choice;
	struct scope_maps maps; /* closed until something needs them */
	int fork_link_fd, exec_link_fd;
};

#define SCOPE_INIT ((struct scope){ .kind = SCOPE_ALL, .fork_link_fd = -1, .exec_link_fd = -1 })

/* Makes s as described, or fails and changes nothing. SCOPE_ALL frees all but its maps. */
int scope_set(struct host *h, struct scope *s, const struct scope *wanted, struct diag *d);
/* Moves a cgroup's scope to the cgroup that has its path now. */
void scope_follow(struct scope *s);

/*
 * Programs know a process by its global id, which is its id in the initial namespace. This returns
 * it, or a negative errno. Any thread may call it and the next three.
 */
pid_t pid_global(const struct host *h, pid_t pid);
/* An errno is in no set. The first returns whether it has added one. */
bool pid_set_add(struct pid_set *set, pid_t global);
void pid_set_remove(struct pid_set *set, pid_t global);
bool pid_set_has(struct pid_set *set, pid_t global);

int pid_check(pid_t pid, struct diag *d);

/* Appends the scope's processes. It also takes a scope that was only described, and has no maps. */
void scope_users(struct host *h, const struct scope *s, struct users *out);

/* Prints what follows "scope" in its command. Needs the mount lock. */
void scope_print(const struct scope *s, struct text *out);

/* Returns whether the scope's process or cgroup exists. Needs the mount lock. */
bool scope_exists(const struct scope *s);
/* Returns whether nothing has the scope's name at present. Needs the mount lock. */
bool scope_is_waiting(const struct scope *s);
