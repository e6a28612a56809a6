/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that an inspector has open, and what the daemon can ask about them. An inspector opens
 * all its files before it reads any, because their process may be about to exit, and because it
 * gives up its privileges before it reads.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "process/binary.h"
#include "process/inspector.h"
#include "process/unwind.h"

#define OPENED_MAX 64
#define ANCESTORS_TRIED 4
/* perf gives this path to generated code. As its inode, the daemon uses the process's id. */
#define ANONYMOUS_PATH "//anon"

/* A mapper is a process that has mapped a file, through which the file can be reached. */
struct mapper {
	/* The process comes first. If it has exited, an ancestor may share its container. */
	pid_t pids[1 + ANCESTORS_TRIED];
	u64 start, size, time_ns;
};

/*
 * This is how perf and /proc/PID/maps identify a file. In the subvolumes of btrfs, different files
 * can have one device, inode and path, so there a name holds only for the process that it has.
 */
struct file_name {
	pid_t process; /* 0 if it holds for all */
	u32 generation; /* the inode's, if the name has a process and perf gave it; else 0 */
	u64 device, inode;
	char path[];
};

/* These facts tell a JIT's list from another user's, or from an earlier process's. */
struct jit_process {
	pid_t own_pid; /* in its own namespace; 0 until it has been seen */
	uid_t user;
	u64 started_ns;
	enum {
		RUNTIME_OTHER,
		RUNTIME_JAVA,
		RUNTIME_NODE
	} runtime;
	bool has_ended, has_had_list;
};

/* This is the daemon's handle on such a file. It gives EBADF once the inspector has been lost. */
struct opened {
	struct inspector *inspector;
	const char *path; /* not owned */
	int number; /* below OPENED_MAX; the caller chooses it */
	/* The inspector fills in the rest. */
	struct opened_facts {
		struct stat st;
		u64 address; /* where the inspector has mapped it, or 0 */
		char name[64]; /* the end of its path; it may lack the NUL */
		struct jit_process jit;
	} facts;
};

/* Opens a file that a process has mapped. For a JIT's list, facts.jit is also an input. */
int opened_find(struct opened *o, const struct file_name *name, struct mapper by, struct diag *d);
/* Opens an ELF file and the libraries that it needs, up to max_count. Returns how many are open. */
int opened_program(struct inspector *in, const char *path, struct opened *out, size_t max_count,
		   struct diag *d);

/* These take at most max_bytes of memory. Free *out even on failure. */
int opened_symbols(const struct opened *o, size_t max_bytes, struct binary *out);
int opened_rules(const struct opened *o, size_t max_bytes, struct unwind_table *out);
/* Answers as places_describe() does. */
int opened_lines(const struct opened *o, const u64 *offsets, size_t count, struct message *answer,
		 struct diag *d);
/* Has the inspector run a BPF program, so that the program sees the inspector's mappings. */
int opened_run(const struct opened *o, int program_fd);

/*
 * jit.c: opens a process's list, and returns a descriptor or -1. If the process lives, this updates
 * *known. If the process was never seen alive, the list must be root's and written since mapped_ns.
 */
int jit_list_open(pid_t pid, u64 mapped_ns, struct jit_process *known);
/* Fills an empty b, with addresses as offsets. Returns 0 or a negative errno; free b either way. */
int jit_list_read(struct binary *b, int fd, size_t max_bytes);
