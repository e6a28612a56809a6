/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A record has only a cgroup's id, which the kernel never gives to another. This keeps the names of
 * each id for the printers, also after the cgroup has gone. host/cgroups.h fills it. A daemon
 * serves one mount, so the names are global.
 *
 * Threads: any; it has its own lock.
 */
#pragma once

#include "base/text.h"

enum cgroup_name {
	CGROUP_CONTAINER,
	CGROUP_UNIT,
	CGROUP_PATH,
	CGROUP_NAMES,
};

struct cgroup_learner {
	/* Tells whether cgroups have been made whose names are not here yet. It never waits. */
	bool (*is_behind)(void);
	void (*catch_up)(void);
};

void cgroup_names_learn_by(const struct cgroup_learner *learner);
/* Copies the names, unless the id has some already or memory is short. */
void cgroup_names_add(u64 id, const char *const names[CGROUP_NAMES]);
void cgroup_names_forget(u64 id);

/* Returns false if the id's names have to wait for cgroup_names_load(), which the loop may not. */
bool cgroup_names_ready(u64 id);
void cgroup_names_load(void);
/* Appends a name without escaping, unless out is NULL. Returns false if the id is unknown. */
bool cgroup_name_print(u64 id, enum cgroup_name which, struct text *out);
