/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a reader, and the processes down its pipe, out of the trace.
 *
 * Threads: whoever has the mount lock. The search runs on a worker.
 */
#ifndef HOST_PIPELINE_H
#define HOST_PIPELINE_H

#include "host/host.h"

struct pipeline;

/* NULL if out of memory. */
struct pipeline *pipeline_new(struct host *h);
/* Lets them be traced again. Accepts NULL. */
void pipeline_free(struct pipeline *p);

/* Call it for each read. It looks again now and then: a shell starts the stages one by one. */
void pipeline_note_read(struct pipeline *p, pid_t thread);
/* False until a search has seen every stage; a reply before that would be traced. */
bool pipeline_is_known(const struct pipeline *p);

#endif
