/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows, through perf, what processes map, so that user stacks get names
 * after their process has gone.
 *
 * Threads: the control thread opens and frees it; the mount lock's holder drains it.
 */
#ifndef PROCESS_MAPPINGS_H
#define PROCESS_MAPPINGS_H

#include "base/diag.h"
#include "base/events.h"
#include "process/process.h"
#include "process/usyms.h"

struct mappings;

/* Takes over what a running process has mapped now. */
void mappings_scan(struct usyms *u, pid_t pid);

/* Follows those processes and their later children, or with NULL every one. */
int mappings_open(struct usyms *usyms, const pid_list *only, const bool *online, int cpu_count,
		  struct mappings **out, struct diag *d);
/* Has the loop drain it when it fills. With the mount lock, as is unwatch. */
void mappings_watch(struct mappings *m, int epoll_fd, void (*overflowed)(void *context),
		    void *context);
void mappings_unwatch(struct mappings *m, int epoll_fd);
/* These accept NULL. */
void mappings_drain(struct mappings *m);
/* Whether it has overflowed, so that a new one must take its place. */
bool mappings_have_gap(const struct mappings *m);
void mappings_free(struct mappings *m);

#endif
