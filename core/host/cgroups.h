/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names every cgroup, from the first need until the daemon ends.
 *
 * A program announces each new cgroup with its path. The daemon then reads the container's name at
 * once, while the runtime's files are there. It keeps the names for the printers
 * (process/cgroup_names.h), so a field or a key is only the cgroup's id, and is never early.
 *
 * A filter and a scope must decide at the hit. For them the daemon writes a struct cgroup_entry to
 * a map. A hit that comes before its cgroup's entry counts as missed.
 *
 * Threads: any but the loop, without the mount lock.
 */
#pragma once

#include "process/container.h"
#include "process/users.h"

struct host;

/* A choice is the cgroups that a scope by name has. A zeroed one is not in use. */
struct cgroup_choice {
	bool is_of_units;
	const char *name; /* not owned */
	char id[CONTAINER_ID_LENGTH + 1]; /* set if the name is the start of this container's id */
	u32 slot; /* in a struct cgroup_entry; from 1 */
	size_t count; /* how many cgroups it has; any thread may load this */
};

#define NO_HIERARCHY                                                                               \
	"names come from the machine's whole hierarchy of cgroups, of version 2, and that is not " \
	"mounted at /sys/fs/cgroup"

/* Begins to name the cgroups, unless that has been done. -ENOENT means NO_HIERARCHY. */
int cgroups_follow(struct host *h, struct diag *d);

/* Fills in a choice that is not in use. It refuses the start of several containers' ids. */
int cgroups_look_up(struct host *h, struct cgroup_choice *c, struct diag *d);
/* Puts c in use with what "wanted" says, or if that is NULL takes it out of use. */
void cgroups_choose(struct cgroup_choice *c, const struct cgroup_choice *wanted);
/* Appends the processes of a choice, and the roots that its containers are about to have. */
void cgroups_users(const struct cgroup_choice *c, struct users *out);

/* Opens a cgroup, given its folder or its path in the hierarchy, and returns the descriptor. */
int cgroup_open(const char *path, struct diag *d);
/* Appends the processes of the cgroup that is open as fd, and of those beneath it. Closes fd. */
void cgroup_processes(int fd, pid_list *out);
