/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A transport carries records from the kernel, with one ring for each online CPU.
 *
 * Threads: the mount lock's holder. ring_open(), rings_offer() and ring_close() are slow and touch
 * nothing that is in use, so they run without the lock.
 */
#pragma once

#include "bpf/maps.h"
#include "kernel/kernel.h"

struct ring {
	struct transport *transport;
	struct ring *next; /* in the list of those that are opened together */
	int cpu;
	int fd; /* signals an edge when the kernel wants the ring drained */
	struct charge charge; /* made and released by the ring's owner */
	/*
	 * This gets count records that lie in a row and have the same size, id and lost. They stay
	 * valid until it returns. Their size has been checked.
	 */
	void (*take)(void *context, const struct tracefs_record *record, size_t count);
	void *context;

	struct perf_event_mmap_page *page; /* this and the next two are the module's */
	u8 *data;
	u64 floor; /* the position before which a replay takes nothing */

	struct ring_buffer *consumer; /* this and the next are for a BPF ring buffer */
	size_t taken; /* the bytes that the running drain has taken */
};

struct transport {
	const struct transport_ops *ops;
	struct instance_maps *maps;
	size_t ring_size;
	bool overwrite;
	int pmu_type; /* the module's type of perf event */
	int channel_fd; /* an event that holds the module's channel for us */
};

struct transport_ops {
	const char *name;
	bool outlives_cpu; /* a ring still works when its CPU has been offline */
	/* open() fills in maps->rings. close() accepts a transport that failed to open. */
	int (*open)(struct transport *t, struct kernel *kernel, struct diag *d);
	void (*close)(struct transport *t);

	/* Returns 0 or a negative errno. Either way, close the ring if it has got a descriptor. */
	int (*ring_open)(struct ring *ring);
	/* If this is set, programs find new rings only after it. Each call is slow. */
	int (*rings_offer)(struct transport *t, const struct ring *list, struct diag *d);
	void (*ring_close)(struct ring *ring);

	/*
	 * Makes all finished records visible, and the next one wake us. A ring that can overwrite
	 * returns how far writers have reserved, which may be past what is visible.
	 */
	u64 (*flush)(struct ring *ring);
	/* Consumes at most a ringful of what is visible. Returns the bytes. */
	size_t (*drain)(struct ring *ring);
	/* With overwrite, gives the records from the floor on, oldest first. */
	int (*replay)(struct ring *ring);
};

extern const struct transport_ops transport_module, transport_ringbuf;
