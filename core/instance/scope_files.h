/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Under a scope, a target's file is also each file that its name or path means to the scope's
 * processes. For each of those the line is resolved again, and joins the target's former files.
 *
 * The files are looked for after each command, when a cgroup joins or leaves the scope, and when
 * one of its processes maps a file that none has mapped before.
 *
 * Threads: the control thread. The loop adds the sightings, under the mount lock.
 */
#pragma once

#include "base/worker.h"
#include "process/mappings.h"
#include "source/target.h"

struct instance;
struct scope;

/* A sighting is a file that a process has mapped. */
struct sighting {
	u64 device, inode, generation, time_ns;
	pid_t pid;
	char *path;
};

typedef vec(struct sighting) sighting_list;

struct scope_files {
	struct mappings *mappings; /* NULL unless there is a scope and a probe in a file */
	sighting_list fresh, known;
	struct job job;
	bool job_is_queued;
	bool is_commanded; /* a write is waiting for the files */
};

/* Works as target_new() does, but also tries the files of that scope if the daemon's will not do. */
int target_new_under(struct instance *in, const struct scope *scope, const char *line, size_t start,
		     int cpu, struct target **out, struct diag *d);

/* Tells whether the target's name for its file means more than the daemon's path would. */
bool target_name_matters(const struct instance *in, const struct target *t);

/* Brings all the targets up to date. Returns whether to call it again a moment later. */
bool scope_files_follow(struct instance *in, struct inspector *inspector);
/* Lets go of what was found for an earlier scope, at the next scope_files_follow(). */
void scope_files_forget(struct instance *in);
/* Stops watching what the processes map, until the next scope_files_follow(). */
void scope_files_unwatch(struct instance *in);
