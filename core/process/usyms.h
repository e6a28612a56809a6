/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names for addresses in user processes, also after they have exited: what
 * each one had mapped and when, and the symbols of those files.
 *
 * Threads: any; it has its own lock. Only usyms_load() and usyms_looks_run() wait for
 * inspectors, and they do so without it.
 */
#ifndef PROCESS_USYMS_H
#define PROCESS_USYMS_H

#include "base/text.h"
#include "process/files.h"

struct usyms;

struct mapping {
	u64 time_ns; /* since when */
	u64 start, size, offset;
	u64 inode;
	const char *path;
	u64 device;
};

struct usyms *usyms_new(void);
void usyms_free(struct usyms *u);

/* What happened; reports may come in any order. */
void usyms_mapped(struct usyms *u, pid_t pid, const struct mapping *m);
void usyms_forked(struct usyms *u, pid_t pid, pid_t parent, u64 time_ns);
void usyms_executed(struct usyms *u, pid_t pid, u64 time_ns);
void usyms_exited(struct usyms *u, pid_t pid);
/* Finds the exits that happened while nobody was following. */
void usyms_sweep(struct usyms *u);
/* Reports are missing from then on. A process gets names again when it is scanned. */
void usyms_lost(struct usyms *u, u64 time_ns);

/* False if the file there is yet to be read; usyms_load() then does that. */
bool usyms_ready(struct usyms *u, pid_t pid, struct period when, u64 address);
void usyms_load(struct usyms *u);

typedef vec(struct look) look_list;

/* Adds a look at each file of the process that the list lacks. */
void usyms_looks_begin(struct usyms *u, pid_t pid, look_list *looks);
/* Runs and ends up to OPENED_MAX of them, which reads the symbols that are not known. */
void usyms_looks_run(struct usyms *u, struct look *looks, size_t count, look_visitor *visit,
		     void *context);

/*
 * Appends the function, else FILE+OFFSET, else the address; not escaped. It is the address too
 * if the process had something else there later in the period. Returns whether the name can change
 * while the mappings do not, as a JIT's can.
 */
bool usyms_name(struct usyms *u, pid_t pid, struct period when, u64 address, struct text *out);
/* When the process's mappings had last changed, as of that time; 0 if that is not known. */
u64 usyms_changed_at(struct usyms *u, pid_t pid, u64 time_ns);

#endif
