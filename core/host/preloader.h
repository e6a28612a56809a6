/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The preloader reads the files of each process whose stack is walked, while the process is still
 * there. Their rules go to the unwinder, and their symbols to usyms. It opens nothing until a probe
 * needs it.
 *
 * Threads: control threads call these. The loop takes the walk's requests, and the pool answers.
 */
#pragma once

#include "base/events.h"
#include "base/worker.h"
#include "process/process.h"

struct host;

struct preloader {
	pthread_mutex_t start_lock;
	struct unwinder *unwinder; /* NULL until needed, and if the kernel cannot walk stacks */
	struct ring_buffer *questions;
	struct watch watch;
	struct job job;
	pid_list asked; /* the processes that the job is to read */
};

/* Lets programs that are compiled from now on walk user stacks, if the kernel allows. */
int preloader_open(struct host *h, struct diag *d);
/* Call this only after the pool has ended. */
void preloader_close(struct preloader *s);

/* These load rules ahead, so that the first hits need not wait. They need preloader_open(). */
void preload_processes(struct host *h, const pid_list *pids);
/* Loads the rules of a program and of the libraries that it needs. */
int preload_program(struct host *h, const char *path, struct diag *d);
