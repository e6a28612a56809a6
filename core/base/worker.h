/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A worker is a queue of jobs and the threads that run them, so that the loop need not. It starts
 * with one thread, and adds one, up to its limit, whenever a job would have to wait for a thread.
 *
 * Threads: any.
 */
#pragma once

#include "base/events.h"

/* Jobs of one kind run in order, one at a time. The pool has room for a thread for each kind. */
enum job_kind {
	JOB_PLAIN, /* no kind: such jobs overlap if the worker has several threads */
	JOB_REPORT, /* makes a table, a file of counters or an export */
	JOB_LISTING, /* lists the kernel's functions or events */
	JOB_SYMBOLS, /* reads the symbols of users' programs for a stream */
	JOB_PRELOAD, /* reads the files of a process whose stack was walked */
	JOB_INTERVAL, /* turns the rows of finished intervals into records */
	JOB_CGROUPS, /* names the cgroups that have been made */
	JOB_SHORT, /* finds a reader's pipeline, counts missed hits or joins a control thread */
	JOB_KINDS,
};

/* A job is embedded in what it works on. The last of its callbacks may free it. */
struct job {
	enum job_kind kind;
	void (*run)(struct job *job); /* called without the mount lock */
	void (*finish)(struct job *job); /* called next, with the mount lock; may be NULL */
	struct job *prev, *next;
};

struct worker_options {
	const char *name; /* the name of each thread */
	size_t max_threads;
	/* If set, the thread calls this before each sleep, and a system suspend ends the sleep. */
	void (*before_sleep)(void *context);
	void *context;
};

struct worker;

int worker_new(struct worker_options options, struct worker **out);
/* Runs the queued jobs first, so the caller must not hold the mount lock. Accepts NULL. */
void worker_free(struct worker *w);

void worker_submit(struct worker *w, struct job *job);
/* Takes back a job that has not begun. Returns false if it is too late. */
bool worker_withdraw(struct worker *w, struct job *job);
/* Returns whether any job is queued or running. */
bool worker_is_busy(struct worker *w);
/* Returns whether the calling thread is one of the worker's. */
bool worker_is_current(const struct worker *w);
