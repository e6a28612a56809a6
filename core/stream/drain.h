/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Moves records from the rings to the store.
 *
 * Waking. The first record after a quiet spell wakes the drain, and so does each further quarter
 * of a ring. From then on a tick drains, until a pass finds nothing. Only a flush makes the next
 * record wake it again, so a busy ring costs its writers few wake-ups and an idle one no ticks.
 *
 * Order. A program adds to its CPU's "entered" before its record gets a time, and to "lost" if
 * the ring refuses it. While entered is ahead of arrived + lost, a record is on its way, and it
 * is no older than that CPU's last one. The horizon is the oldest such time, and a file that
 * merges CPUs prints nothing newer. A program that may yet send nothing takes its 1 back.
 *
 * Loss. Each record carries its probe's count of losses on that CPU, so a gap is noted where it
 * happened. A gap that no record follows is noted when "lost" has moved.
 *
 * Inlets (stream/inlet.h). A perf buffer's records go in among those of its CPU's ring, and wait
 * while an older one may be on its way. The rest go to the notes' history.
 *
 * Threads: whoever has the mount lock.
 */
#ifndef STREAM_DRAIN_H
#define STREAM_DRAIN_H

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
	u64 stalled_since_ns, written_off;
	size_t since_flush; /* bytes */
	bool awake; /* its next record may not wake us */
};

struct drain {
	struct transport *transport;
	struct store *store;
	struct instance_state *state;
	struct drain_cpu *cpus;
	int epoll_fd;
	struct timer tick;
	/* Due at once: however many rings call, the loop's next round has one pass. */
	struct timer call;
	struct inlet *inlets; /* those of no CPU's history */
	struct timer poll; /* for them */
	bool stop_seen;
	bool awaits_rows; /* the streams do not end before the last interval's rows are in */
	/* Runs after each pass, before any reader does. */
	void (*passed)(struct drain *drain);
};

int drain_init(struct drain *d, struct transport *t, struct store *s, int epoll_fd);
/* It must have no ring. Accepts a zeroed one. */
void drain_free(struct drain *d);

/* Takes over the ring; its CPU must have none. */
int drain_ring_add(struct drain *d, struct ring *ring);
/* Drains the CPU's ring a last time, and gives it back; NULL if it has none. */
struct ring *drain_ring_take(struct drain *d, int cpu);

/* Takes over the inlet, unless it fails. */
int drain_inlet_add(struct drain *d, struct inlet *inlet);
/* The first of that feed and of that CPU, or NULL. NULL and NO_CPU stand for any. */
struct inlet *drain_inlet_find(const struct drain *d, const struct feed *feed, int cpu);
/* Takes in what it has a last time, and gives it up. */
void drain_inlet_remove(struct drain *d, struct inlet *inlet);

/* Takes in every record that is finished. */
void drain_now(struct drain *d);
/* Makes the store hold all that a snapshot should, also with overwrite. */
int drain_for_snapshot(struct drain *d);
/* Makes the rings forget what they hold. */
void drain_forget(struct drain *d);

#endif
