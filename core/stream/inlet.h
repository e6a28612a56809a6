/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An inlet takes in what a user's program sends through a buffer of its own: a ring buffer, or one
 * CPU's part of a perf event array. Such a program cannot be switched off, so the inlet throws away
 * what arrives while its probe is off.
 *
 * An inlet reads one record ahead, its head. So the drain can put its records in time order among
 * those of the rings and of other inlets.
 *
 * Threads: the mount lock's holder. inlet_open() and inlet_close() do not need the lock.
 */
#pragma once

#include "record/buffer.h"
#include "stream/store.h"

struct inlet {
	const struct buffer *buffer;
	struct feed *feed;
	int cpu; /* a perf buffer's CPU; else NO_CPU */
	int history_cpu; /* as cpu, or NO_CPU if its records are to show no CPU and no task */
	size_t size, taken; /* the buffer's bytes, and those taken from it in this pass */

	struct inlet *next; /* in its drain's list for that history */
	int fd; /* signals an edge when it has records */
	bool is_on; /* whether the probe was on when the waiting records were sent */
	bool is_busy; /* it has had a record since its losses were last asked for */
	struct charge charge;

	struct ring_buffer *ring;
	struct perf_buffer *perf;
	u64 lost_told; /* the losses that perf's records have reported */
	u64 lost_counted; /* the losses known from those records or from perf's counter */
	u64 lost_waiting; /* losses whose note goes before the head */
	bool has_head;
	union {
		struct tracefs_record head;
		u64 words[TRACEFS_RECORD_MAX / sizeof(u64)];
	};
};

/* The caller sets the members up to size, which a ring buffer ignores, and zeroes the rest. */
int inlet_open(struct inlet *inlet, struct diag *d);
/* Frees the inlet, also one that failed to open. */
void inlet_close(struct inlet *inlet);

/* Moves the records up to that time from a list of inlets to their history, the oldest first. */
void inlets_take(struct inlet *list, struct store *s, u64 until_ns);

/* These flags say when inlets need the next pass even if they do not signal. */
enum inlet_need {
	INLET_POLLED = 1 << 0, /* now and then: a program can send with BPF_RB_NO_WAKEUP */
	INLET_BUSY = 1 << 1, /* at the next tick */
	INLET_BEHIND = 1 << 2, /* at once */
};

/*
 * Ends a pass: does as inlets_take(), adds notes for the losses that no record has followed, and
 * reads whether each probe is on. Returns the inlets' flags of enum inlet_need.
 */
unsigned int inlets_settle(struct inlet *list, struct store *s, u64 until_ns, bool is_stopped);
