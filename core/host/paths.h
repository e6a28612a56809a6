/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Watches a set of paths with inotify, and the table of mounts. It tells when a path may have come
 * to mean another file or folder, or when its file was written.
 *
 * Threads: one thread sets the paths, and takes the mount lock to do so. The loop sets the timer.
 */
#pragma once

#include "base/events.h"
#include "base/vec.h"
#include "process/inspector.h"

/* A step is one name in a path, with the watch on the folder that has it, or on the file itself. */
typedef vec(struct path_step {
	int watch; /* negative if a change there would go unseen */
	u32 name_hash; /* a name that shares it only causes a needless check */
}) path_steps;

struct paths {
	struct timer *timer; /* not owned; a change makes it expire at once */
	int fd; /* inotify; -1 until it is needed */
	int mounts_fd; /* likewise */
	struct watch watch, mounts_watch;
	path_steps steps, next;
	bool is_partial; /* some change would go unseen by the next set */
};

/* Needs the mount lock. */
void paths_close(struct paths *p);

/* Adds an absolute path to the next set. The inspector walks it. */
void paths_add(struct paths *p, struct inspector *in, const char *path);
/*
 * Replaces the set by the next. Check the paths after this, so that no change falls between.
 * Returns whether some change would go unseen.
 */
bool paths_commit(struct paths *p);
