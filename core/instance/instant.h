/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An instant is an instance's records and counters at one moment, for files that must agree.
 *
 * Probes keep running, so a table is read a little later, and a counter moves while the records are
 * drained. So "recorded" is read before and after. Of the values that it has passed through, the
 * instant shows the one nearest to what the snapshot or the table holds.
 *
 * Threads: take and free it with the mount lock. In between, one worker may use it.
 */
#pragma once

#include "instance/tracer.h"

/* The caller holds the instance and its probes, and frees *out whatever this returns. */
int instant_take(struct instance *in, struct instant **out);
/* Makes the counters agree with the snapshots. Call it without the mount lock. */
int instant_settle(struct instant *instant);
/* Ends the worker's use. Prints the times, and where counters and contents still differ. */
void instant_finish(struct instant *instant, struct text *out);
/* Accepts NULL. */
void instant_free(struct instant *instant);
