/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The unwinder keeps the rules by which programs walk user stacks (bpf/walk.h), in one array for
 * each version of each file. They stay for the life of the mount, or until others need the room.
 *
 * It preloads the files of each process whose stack is walked, while the process is still there,
 * and their symbols go to usyms. It opens nothing until a probe needs it.
 *
 * Threads: control threads call these. The loop takes the walk's requests, and the pool answers.
 */
#pragma once

#include "process/process.h"

struct host;
struct unwinder;

/* Lets programs that are compiled from now on walk user stacks, if the kernel allows. */
int preloader_open(struct host *h, struct diag *d);

/* These load rules ahead, so that the first hits need not wait. They need preloader_open(). */
void preload_processes(struct host *h, const pid_list *pids);
/* Loads the rules of a program and of the libraries that it needs. */
int preload_program(struct host *h, const char *path, struct diag *d);
