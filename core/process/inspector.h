/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An inspector is a short-lived process that touches users' files on the daemon's behalf. The file
 * system of such a file may hang, and its contents may be made to exhaust or mislead a parser.
 *
 * An inspector has a limit on its memory, and each task has a deadline. It has none of the daemon's
 * descriptors, so one that is stuck keeps no probe alive. The daemon in turn never holds a user's
 * file open, since even close() can wait for the file system. Answers are untrusted input.
 *
 * Inspectors are forked from the spawner, a copy of the daemon that was made before the daemon had
 * threads or much memory. So a task is an ordinary function, and may keep state in static variables
 * for the later tasks of its inspector.
 *
 * Threads: any but the loop. An inspector is used by one thread.
 */
#pragma once

#include "base/diag.h"
#include "process/message.h"

/* A task runs in the inspector. It returns 0, or a negative errno with the diag filled in. */
typedef int inspector_task(struct message *given, struct message *answer, struct diag *d);

/* A zeroed inspector has no process; its first task starts one. */
struct inspector {
	pid_t pid;
	int socket, pidfd;
	int losses; /* how many of its processes have hung or died */
};

/*
 * Runs a task about the file at that path, and frees "given". The caller frees the answer, which is
 * empty on failure. If the task hangs or dies, the inspector's state is lost, and tasks about that
 * path fail at once for a while.
 */
int inspector_run(struct inspector *in, const char *path, inspector_task *task,
		  struct message *given, struct message *answer, struct diag *d);
void inspector_end(struct inspector *in);
/* Reports that an answer has the wrong form. Returns -EIO. */
int inspector_answer_refuse(const char *path, struct diag *d);

/* A task calls this before it parses. The inspector can then only read and lease files. */
void inspector_drop_privileges(void);
/* A task calls this before it maps so much of a file, which then does not count as its memory. */
void inspector_mapping_allow(size_t bytes);

/*
 * Forks the spawner, which otherwise happens at the first need. announce() is called with the
 * spawner's id before its first inspector is made.
 */
void inspectors_start(void (*announce)(void *context, pid_t spawner), void *context);
void inspectors_stop(void);
/* Returns the spawner's pid, or 0. The spawner is idle except when it forks. */
pid_t inspectors_spawner(void);
