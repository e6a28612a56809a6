/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a stream's reader, and the processes down its pipe, out of every instance's trace, since
 * two readers that traced each other would feed each other.
 *
 * Threads: the mount lock's holder. The search for those processes runs in the pool.
 */
#pragma once

#include "host/host.h"

struct pipeline;

/* Returns NULL if out of memory. */
struct pipeline *pipeline_new(struct host *h);
/* Lets the pipeline's processes be traced again. Accepts NULL. */
void pipeline_free(struct pipeline *p);

/* Call this for each read. It searches again now and then, as a shell starts stages one by one. */
void pipeline_track_reader(struct pipeline *p, pid_t thread);
/* Returns false until a search has seen every stage. A reply before that would be traced. */
bool pipeline_is_known(const struct pipeline *p);
