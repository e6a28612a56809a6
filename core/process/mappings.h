/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows through perf what processes map, so that user stacks get names even after their process
 * has gone.
 *
 * Threads: the control thread opens and frees it; the mount lock's holder drains it.
 */
#pragma once

#include "base/diag.h"
#include "base/events.h"
#include "process/process.h"
#include "process/usyms.h"

struct mappings;

/* This reads the code that a running process has mapped now. It starts with only its pid. */
struct maps_reader {
	pid_t pid;
	struct mapping mapping;
	FILE *file;
	char *line;
	size_t size;
};

/* Fills in the next mapping. Call it until it returns false, which frees what the reader has. */
bool maps_read(struct maps_reader *r);
/* Records what a running process has mapped now. */
void mappings_scan(struct usyms *u, pid_t pid);

struct mappings_options {
	/* The changes go to usyms. If that is NULL, each mapping wakes the loop, which calls mapped(). */
	struct usyms *usyms;
	void (*mapped)(void *context, pid_t pid, const struct mapping *mapping);
	void (*overflowed)(void *context);
	/*
	 * A set-user-id exec takes a process's own perf events away. So if a filter can tell the followed
	 * processes from others, the events are the CPUs'.
	 */
	bool (*filter)(void *context, pid_t pid);
	void *context;
};

/* Follows the processes in "only" and their later children, or every process if that is NULL. */
int mappings_open(struct mappings_options o, const pid_list *only, const bool *online,
		  int cpu_count, struct mappings **out, struct diag *d);
/* These start and stop the loop's draining of the buffers. Both need the mount lock. */
void mappings_watch(struct mappings *m);
void mappings_unwatch(struct mappings *m);
/* These accept NULL. */
void mappings_drain(struct mappings *m);
/* Returns whether a buffer has overflowed, after which the caller must open a replacement. */
bool mappings_have_gap(const struct mappings *m);
void mappings_free(struct mappings *m);
