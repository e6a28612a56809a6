/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An inspector is a short-lived process that touches users' files in the daemon's stead. Their file
 * system may hang, and their contents may be made to exhaust or mislead a parser.
 *
 * It has a limit on its memory, and each task has a deadline. It has none of the daemon's
 * descriptors, so one that is stuck keeps no probe alive. The daemon in turn never holds a user's
 * file open, since even a close() can wait for the file system. Its answers are untrusted input.
 *
 * Inspectors are forked from a spawner, which is a copy of the daemon from before that had threads
 * or much memory. So a task is an ordinary function, and may keep state in static variables for the
 * later tasks of its inspector.
 *
 * Threads: any but the loop. An inspector is used by one thread.
 */
#ifndef PROCESS_INSPECTOR_H
#define PROCESS_INSPECTOR_H

#include <sys/types.h>

#include "base/diag.h"
#include "process/parcel.h"

/* Runs in the inspector. Returns 0, or a negative errno with the diag filled in. */
typedef int inspector_task(struct parcel *given, struct parcel *answer, struct diag *d);

/* A zeroed one has no process; its first task starts one. */
struct inspector {
	pid_t pid;
	int socket, pidfd;
	int losses; /* how many of its processes have hung or died */
};

/*
 * Runs the task, and frees what it was given. The caller frees the answer, which is empty on a
 * failure. The path is that of the file which the task is about. If the task hangs or dies, the
 * inspector's state is lost, and tasks about that path fail at once for a while.
 */
int inspector_run(struct inspector *in, const char *path, inspector_task *task,
		  struct parcel *given, struct parcel *answer, struct diag *d);
void inspector_end(struct inspector *in);
/* Fills in the refusal of an answer that has the wrong form. */
int inspector_misspoke(const char *path, struct diag *d);

/* For a task, before it parses: from then on the inspector can only read and lease files. */
void inspector_drop_privileges(void);

/*
 * Forks the spawner, which otherwise happens at the first need. announce() is called with the
 * spawner's id before its first inspector is made.
 */
void inspectors_start(void (*announce)(void *context, pid_t spawner), void *context);
void inspectors_stop(void);
/* The spawner, which otherwise only sleeps; or 0. */
pid_t inspectors_spawner(void);

#endif
