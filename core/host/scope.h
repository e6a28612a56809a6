/* SPDX-License-Identifier: GPL-2.0-only */
/* Whose hits count: the scope, and the processes that are left out. */
#ifndef HOST_SCOPE_H
#define HOST_SCOPE_H

#include "instance/tracer.h"

/* Applies the mount options. */
int scope_open(struct tracer *t, struct diag *d);
void scope_close(struct tracer *t);

/* The control thread. Each changes nothing if it fails. */
int scope_set_pid(struct tracer *t, pid_t pid, struct diag *d);
int scope_set_cgroup(struct tracer *t, const char *path, struct diag *d);
void scope_set_all(struct tracer *t);

/* Returns a descriptor for a cgroup's folder, or its path in the hierarchy. */
int cgroup_open(const char *path, struct diag *d);
int pid_check(pid_t pid, struct diag *d);

/* "all", "pid PID" or "cgroup PATH". Needs the baton. */
void scope_print(const struct tracer *t, struct text *out);

/* A process's id as the programs see it, or a negative errno. Any thread. */
pid_t scope_global_pid(const struct tracer *t, pid_t pid);

/* Counted: each add needs its remove. They take global ids, and need the baton. */
int exclusion_add(struct tracer *t, pid_t pid);
void exclusion_remove(struct tracer *t, pid_t pid);

#endif
