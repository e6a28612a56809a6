/* SPDX-License-Identifier: GPL-2.0-only */
/* Processes, as /proc shows them. Pids are in the daemon's namespace. */
#pragma once

#include "base/text.h"
#include "base/vec.h"

struct process {
	pid_t pid, parent;
	char name[32];
	bool busy; /* running, or in a wait that signals do not end */
};

typedef vec(pid_t) pid_list;

/*
 * Finds the process of a thread. The loop may call this: unlike most of /proc, it does not wait for
 * the thread's exec, which may be waiting for the daemon.
 */
int process_of(pid_t tid, struct process *out);

bool process_exists(pid_t pid);

/* Appends a file of /proc/PID. Returns 0 or a negative errno. */
int proc_read(pid_t pid, const char *file, struct text *out);
/* Returns the last number on the line of /proc/PID/status that the key starts, or 0. */
long status_number(const char *status, const char *key);

bool pid_list_has(const pid_list *list, pid_t pid);
int pid_list_add(pid_list *list, pid_t pid);

/* These append to out, and return 0 or a negative errno. */
int processes_list(pid_list *out);
int process_threads(pid_t pid, pid_list *out);
/* Lists the process and all its descendants. */
int process_family(pid_t root, pid_list *out);
/* Lists the process and all whose standard input it feeds through pipes. */
int process_pipeline(pid_t first, pid_list *out);
/* Adds journald, if a stage writes to it. */
void pipeline_journal_add(pid_list *stages);
/* Returns whether a stage writes to a pipe that no stage has as its standard input. */
bool pipeline_has_open_end(const pid_list *stages);
/* Returns whether the shell that gave the stage its pipe may still be starting other stages. */
bool process_shell_is_busy(pid_t stage);

/* Translates a pid from the viewer's pid namespace to the daemon's, or returns -ESRCH. */
pid_t process_seen_by(pid_t viewer, pid_t pid);

/* Returns whether the process has that inode of a FUSE file open. The loop may call this. */
bool process_holds(pid_t pid, u64 inode);

/* This is the inode number of the machine's first pid namespace. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU
