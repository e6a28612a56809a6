/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Moves records from the rings to the store, and knows up to what time they
 * have all arrived. The first record after a quiet spell wakes it; from then
 * on a timer does, until a pass finds nothing.
 *
 * Threads: whoever has the baton.
 */
#ifndef STREAM_DRAIN_H
#define STREAM_DRAIN_H

#include "base/events.h"
#include "stream/store.h"
#include "stream/transport.h"

struct drain_cpu {
	struct drain *drain;
	struct watch watch;
	int cpu;
	struct ring *ring; /* NULL while the CPU has none */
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
	bool stop_seen;
	/* Runs after each pass, before any reader does. */
	void (*passed)(struct drain *drain);
};

int drain_init(struct drain *d, struct transport *t, struct store *s, int epoll_fd);
/* Closes the rings. Accepts a zeroed one. */
void drain_free(struct drain *d);

/* Takes over the ring; its CPU must have none. */
int drain_ring_add(struct drain *d, struct ring *ring);
/* Drains the CPU's ring a last time, and gives it back. */
struct ring *drain_ring_take(struct drain *d, int cpu);

/* Takes in every record that is finished. */
void drain_now(struct drain *d);
/* Makes the store hold all that a snapshot should, also with overwrite. */
int drain_for_snapshot(struct drain *d);
/* Makes the rings forget what they hold. */
void drain_forget(struct drain *d);

#endif
