/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the files that a name or a path means to some processes, whose roots may be containers'.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "process/inspector.h"
#include "process/process.h"

/* A zeroed struct has no users. Each string of a text ends with a NUL. */
struct users {
	pid_list pids;
	struct text roots; /* folders that will be the roots of processes */
	struct text paths; /* what the processes have mapped at some time, under their roots */
};

void users_free(struct users *u);

struct used_file {
	struct stat st;
	bool is_overlaid;
	bool is_mapped; /* a process has it mapped now, or has had */
	/* The path leads through a process, so the open file keeps that one's mounts in use. */
	bool is_borrowed;
	char path[PATH_MAX]; /* by which the daemon's inspectors can open it */
};

typedef vec(struct used_file) used_file_list;

/* Tells whether the name or path of a target may mean a file that is mapped by that path. */
bool is_mapped_as(const char *path, const char *name);
/* Appends each file once. Returns 0 or an error. */
int used_files_find(struct inspector *in, const struct users *u, const char *name,
		    used_file_list *out, struct diag *d);

/* Only an inspector may call this. */
bool file_is_overlaid(int fd);
/* Tells whether a uprobe in one file is in the other too. Pass whether either is overlaid. */
bool same_real_file(const struct stat *a, const struct stat *b, bool is_overlaid);
