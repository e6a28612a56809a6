/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that an inspector has open, and what the daemon can ask of them. An inspector opens all
 * of its files before it reads one, since their process may be about to exit, and since it gives up
 * its privileges to read.
 *
 * Threads: any but the loop.
 */
#ifndef PROCESS_OPENED_H
#define PROCESS_OPENED_H

#include <sys/stat.h>

#include "process/inspector.h"
#include "process/jit.h"
#include "process/reach.h"
#include "process/unwind.h"

#define OPENED_MAX 64

/* The daemon's handle on one. Its uses fail with EBADF once the inspector has been lost. */
struct opened {
	struct inspector *inspector;
	const char *path; /* not owned */
	int number; /* below OPENED_MAX; the caller chooses it */
	/* The inspector fills in the rest. */
	struct opened_facts {
		struct stat st;
		u64 address; /* where the inspector has mapped it, or 0 */
		struct jit_process jit;
	} facts;
};

/* Opens the file that a process has mapped; or with facts.jit as it is known, its JIT's list. */
int opened_find(struct opened *o, const struct file_name *name, const struct mapper *by,
		struct diag *d);
/*
 * Opens the ELF file at that path, and as many of the libraries that it needs as there is room for.
 * Returns how many that are in all.
 */
int opened_program(struct inspector *in, const char *path, struct opened *out, size_t room,
		   struct diag *d);

/* These take no more memory than the room. Free *out whatever they return. */
int opened_symbols(const struct opened *o, size_t room, struct binary *out, struct diag *d);
int opened_rules(const struct opened *o, size_t room, struct unwind_table *out, struct diag *d);
/* Has the inspector run a BPF program, which so sees the inspector's mappings. */
int opened_run(const struct opened *o, int program_fd, struct diag *d);

#endif
