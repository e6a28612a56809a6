/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Programs know a process by its global id, which is its id in the initial namespace. Readers are
 * excluded from every instance's trace, since two that traced each other would feed each other.
 */
#pragma once

#include "host/host.h"

/* Excludes the daemon itself, unless the settings say "self". */
int pids_open(struct host *h, struct diag *d);

/* Returns a process's global id, or a negative errno. Any thread may call it. */
pid_t pid_global(const struct host *h, pid_t pid);

/* Any thread may call these, and an errno is in no set. The first returns whether it has added one. */
bool pid_set_add(struct pid_set *set, pid_t global);
void pid_set_remove(struct pid_set *set, pid_t global);
bool pid_set_has(struct pid_set *set, pid_t global);

/* Excludes the spawner, and each inspector from its fork on. It is for inspectors_start(). */
void inspectors_exclude(void *host, pid_t spawner);
