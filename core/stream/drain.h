/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The drain moves records from the rings to the store.
 *
 * Waking. The first record after a quiet spell wakes the drain, and so does each further quarter of
 * a ring. From then on a tick drains, until a pass finds nothing. Only a flush makes the next
 * record wake the drain again, so a busy ring costs its writers few wake-ups, and an idle one needs
 * no ticks.
 *
 * Order. A program adds 1 to its CPU's "entered" before its record gets a time, and to "lost" if
 * the ring refuses the record. While entered is ahead of arrived + lost, a record is in flight, and
 * it is no older than that CPU's last one. The horizon is the oldest such time, and a file that
 * merges CPUs prints nothing newer. A program that sends nothing after all takes its 1 back.
 * Processors may reorder, so programs change these counts with fetching atomics, which are full
 * barriers, and the daemon reads them with load_acquire().
 *
 * Loss. Each record carries its probe's count of losses on that CPU, so the @lost note stands where
 * the gap is. A gap that no record follows gets its note when "lost" has changed.
 *
 * Inlets (stream/inlet.h). A perf buffer's records go in among those of its CPU's ring, and wait
 * while an older one may be in flight. Other inlets' records go to the notes' history.
 *
 * Threads: the mount lock's holder.
 */
#pragma once

#include "base/events.h"
#include "stream/inlet.h"
#include "stream/transport.h"

struct drain_cpu {
	struct drain *drain;
	struct watch watch;
	int cpu;
	struct ring *ring; /* NULL while the CPU has none */
	struct inlet *inlets;
	u64 arrived, lost; /* together they catch up with cpu_state.entered */
	u64 last_time_ns;
	u64 stalled_since_ns; /* since when a record has been in flight and none has come; or 0 */
	u64 written_off; /* records that have entered, and that the drain waits for no longer */
	size_t since_flush; /* the bytes drained since the last flush */
	bool awake; /* its next record may not wake the loop, so it needs the tick */
};

struct drain {
	struct transport *transport;
	struct store *store;
	struct instance_state *state;
	struct drain_cpu *cpus; /* one for each history; that of the notes has only inlets */
	struct timer tick;
	struct timer call; /* expires at once, so that many rings that wake us cause one pass */
	struct timer poll; /* polls the inlets that may send without waking us */
	bool stop_seen;
	bool awaits_rows; /* the streams do not end before the last interval's rows are in */
	bool awaits_misses; /* nor before what the kernel has missed is counted after the stop */
	/* The drain calls this after each pass, before any reader runs. */
	void (*passed)(struct drain *drain);
};

int drain_init(struct drain *d, struct transport *t, struct store *s);
/* The drain must have no ring left. Accepts a zeroed drain. */
void drain_free(struct drain *d);

/* Takes over the ring; its CPU must have none. */
int drain_ring_add(struct drain *d, struct ring *ring);
/* Drains the CPU's ring a last time and returns it, or NULL if the CPU has none. */
struct ring *drain_ring_take(struct drain *d, int cpu);

/* Takes over the inlet, unless this call fails. */
int drain_inlet_add(struct drain *d, struct inlet *inlet, struct diag *diag);
/* Returns the first inlet of that feed and CPU, or NULL. A NULL feed and NO_CPU match any. */
struct inlet *drain_inlet_find(const struct drain *d, const struct feed *feed, int cpu);
/* Empties the inlet a last time, and gives it back to the caller. */
void drain_inlet_remove(struct drain *d, struct inlet *inlet);

/* Takes in every record that is finished. */
void drain_now(struct drain *d);
/* Makes the store hold all that a snapshot should, also with overwrite. */
int drain_for_snapshot(struct drain *d);
/* Makes the rings forget what they hold. */
void drain_forget(struct drain *d);
