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

/*
 * This callback gets count records that lie in a row and have the same size, id and lost. They stay
 * valid until it returns. Their size has been checked.
 */
typedef void record_callback(void *context, const struct tracefs_record *record, size_t count);

struct ring {
	int cpu;
	int fd; /* signals an edge when the kernel wants the ring drained */
	struct charge charge; /* made and released by the ring's owner */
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

	int (*ring_open)(struct transport *t, int cpu, struct ring **out, struct diag *d);
	/* If this is set, programs find new rings only after it. Each call is slow. */
	int (*rings_offer)(struct transport *t, struct ring *const *rings, size_t count,
			   struct diag *d);
	void (*ring_close)(struct transport *t, struct ring *ring);

	/* Makes all finished records visible, and the next one wake us. */
	void (*flush)(struct transport *t, struct ring *ring);
	/* Consumes at most a ringful of what is visible. Returns the bytes. */
	size_t (*drain)(struct transport *t, struct ring *ring, record_callback *take,
			void *context);

	/* With overwrite, gives the records since the last forget(), oldest first. */
	int (*replay)(struct transport *t, struct ring *ring, record_callback *take, void *context);
	void (*forget)(struct transport *t, struct ring *ring);
};

extern const struct transport_ops transport_module, transport_ringbuf;
