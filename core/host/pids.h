/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Processes as the programs know them: by their ids in the initial namespace. Some are left out
 * of every instance's trace, since two readers that traced each other would feed each other.
 */
#ifndef HOST_PIDS_H
#define HOST_PIDS_H

#include "host/host.h"

/* Leaves the daemon out, unless the settings say "self". */
int pids_open(struct host *h, struct diag *d);
void pids_close(struct host *h);

/* A process's global id, or a negative errno. Any thread. */
pid_t pid_global(const struct host *h, pid_t pid);

/* Returns whether it was not in the set yet. Any thread. */
bool pid_set_add(struct pid_set *set, pid_t global);
bool pid_set_has(struct pid_set *set, pid_t global);

/* For inspectors_start(): leaves the spawner out, and each inspector from its fork on. */
void inspectors_exclude(void *host, pid_t spawner);

/* Counted: each add needs its remove. They need the mount lock. */
int exclusion_add(struct host *h, pid_t global);
void exclusion_remove(struct host *h, pid_t global);

#endif
