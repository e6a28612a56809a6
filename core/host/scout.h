/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Looks at the files of each process whose stack is walked, while it can still be done: their rules
 * go to the unwinder, and their symbols to usyms. It opens nothing until a probe needs it.
 *
 * Threads: control threads call these. The loop takes the walk's questions, and a worker answers.
 */
#ifndef HOST_SCOUT_H
#define HOST_SCOUT_H

#include <pthread.h>

#include "base/events.h"
#include "base/worker.h"
#include "process/process.h"

struct host;

struct scout {
	pthread_mutex_t opening;
	struct unwinder *unwinder; /* NULL until then, and on a kernel that cannot walk */
	struct ring_buffer *questions;
	struct watch watch;
	struct job job;
	pid_list asked; /* the job's, while it runs */
};

#define SCOUT_INIT ((struct scout){ .opening = PTHREAD_MUTEX_INITIALIZER })

/* Lets programs that are compiled from now on walk user stacks, if the kernel allows. */
int scout_open(struct host *h, struct diag *d);
/* Once its worker has ended. */
void scout_close(struct scout *s);

/* These spare the first hits the wait for their rules. They need scout_open(). */
void scout_processes(struct host *h, const pid_list *pids);
/* With the libraries that it needs. */
int scout_program(struct host *h, const char *path, struct diag *d);

#endif
