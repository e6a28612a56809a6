/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes in what a user's program sends through a buffer of its own: a ring buffer, or one CPU's
 * part of a perf event array. Such a program heeds no switch, so what arrives while its probe is
 * off is thrown away here.
 *
 * An inlet looks one record ahead. So the drain can put its records among those of the rings and of
 * other inlets, in the order of their times.
 *
 * Threads: whoever has the mount lock, but for the two calls that open and close one.
 */
#ifndef STREAM_INLET_H
#define STREAM_INLET_H

#include "base/events.h"
#include "record/buffer.h"
#include "stream/store.h"

struct inlet {
	struct inlet *next; /* in its drain's list for that history */
	struct watch watch;
	struct drain *drain;
	int fd; /* signals an edge when it has records */

	const struct buffer *buffer;
	struct feed *feed;
	int cpu; /* of a perf buffer; else NO_CPU */
	int history_cpu; /* that, or NO_CPU if its records are to show no CPU and no task */
	bool is_on; /* as it was when the records that are waiting were sent */
	bool is_busy; /* it has had a record since its losses were last asked for */
	struct charge charge;

	struct ring_buffer *ring;
	struct perf_buffer *perf;
	u64 lost_told, lost_counted; /* by perf's records; and by those or its counter */
	u64 lost_waiting; /* goes before the head */
	size_t size, taken; /* bytes: of the buffer, and from it in this pass */
	bool has_head;
	union {
		struct tracefs_record head;
		u64 words[TRACEFS_RECORD_MAX / sizeof(u64)];
	};
};

/* A perf buffer gets that many bytes. */
int inlet_open(const struct buffer *buffer, struct feed *feed, int cpu, size_t size,
	       struct inlet **out, struct diag *d);
void inlet_close(struct inlet *inlet);

/* Moves the records up to that time from a list of inlets to their history, the oldest first. */
void inlets_take(struct inlet *list, struct store *s, u64 until_ns);

/* When they want the next pass, beside those that they signal for. */
enum inlet_wish {
	INLET_POLLED = 1 << 0, /* now and then: a program can send with BPF_RB_NO_WAKEUP */
	INLET_BUSY = 1 << 1, /* at the next tick */
	INLET_BEHIND = 1 << 2, /* at once */
};

/*
 * The same for the last time in a pass. It also notes the losses that no record has followed, and
 * whether each probe is on. Returns their wishes.
 */
unsigned int inlets_settle(struct inlet *list, struct store *s, u64 until_ns, bool is_stopped);

#endif
