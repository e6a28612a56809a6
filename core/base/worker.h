/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread that runs slow jobs in order, so that the loop need not; or a few that share them. */
#ifndef BASE_WORKER_H
#define BASE_WORKER_H

#include "base/mount_lock.h"

/* Embed it in what the job works on. */
struct job {
	/* On the worker, without the mount lock. */
	void (*run)(struct job *job);
	/* Optional; next, with the mount lock. The last of the two may free the job. */
	void (*finish)(struct job *job);
	struct job *prev, *next;
};

struct worker;

int worker_new(struct mount_lock *lock, const char *name, struct worker **out);
/* Lets it start more threads, up to so many in all, when jobs would wait. They then overlap. */
void worker_widen(struct worker *w, size_t threads);

/* Any thread. */
void worker_submit(struct worker *w, struct job *job);
/* Whether the calling thread is that worker. */
bool worker_is_current(const struct worker *w);
/* Whether a new job would have to wait. */
bool worker_is_busy(struct worker *w);
/* Takes back a job that has not begun, and says whether it could. */
bool worker_withdraw(struct worker *w, struct job *job);

/* Runs what is queued first, so call it without the mount lock. Accepts NULL. */
void worker_free(struct worker *w);

#endif
