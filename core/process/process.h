/* SPDX-License-Identifier: GPL-2.0-only */
/* Processes, as /proc shows them. Pids are in the daemon's namespace. */
#ifndef PROCESS_PROCESS_H
#define PROCESS_PROCESS_H

#include <sys/types.h>

#include "base/text.h"
#include "base/vec.h"

struct process {
	pid_t pid, parent;
	char name[32];
	bool busy; /* running, or in a wait that signals do not end */
};

typedef vec(pid_t) pid_list;

/*
 * Finds the process of a thread. Safe on the loop: unlike most of /proc it
 * does not wait for the thread's exec, which may be waiting for us.
 */
int process_of(pid_t tid, struct process *out);

/* Whether all that is pending for it is news such as SIGCHLD. Safe on the loop. */
bool thread_has_only_news(pid_t tid);

bool process_exists(pid_t pid);

/* Appends a file of /proc/PID. Returns 0 or a negative errno. */
int proc_read(pid_t pid, const char *file, struct text *out);

bool pid_list_has(const pid_list *list, pid_t pid);
int pid_list_add(pid_list *list, pid_t pid);

/* These append to out, and return 0 or a negative errno. */
int processes_list(pid_list *out);
int process_threads(pid_t pid, pid_list *out);
/* The process itself, and all that descend from it. */
int process_family(pid_t root, pid_list *out);
/* The process itself, and all whose standard input it feeds through pipes. */
int process_pipeline(pid_t first, pid_list *out);
/* Whether one of them writes to a pipe that is the standard input of none. */
bool pipeline_has_open_end(const pid_list *stages);
/* Whether the process that gave it its pipe may still be starting other stages. */
bool process_shell_is_busy(pid_t stage);

/* The process that viewer knows as pid, or -ESRCH. */
pid_t process_seen_by(pid_t viewer, pid_t pid);

/* Whether it has a descriptor for that inode of a FUSE file. Safe on the loop. */
bool process_holds(pid_t pid, u64 inode);

/* The pid namespace of a process, as an inode number; 0 if unknown. */
u64 process_namespace(pid_t pid);
#define INITIAL_PID_NAMESPACE 0xeffffffcU

#endif
