/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's rings, one for each online CPU.
 *
 * Threads: whoever has the mount lock, but for the three calls that make and end
 * rings, which are slow and touch nothing that is in use.
 */
#ifndef STREAM_TRANSPORT_H
#define STREAM_TRANSPORT_H

#include "bpf/maps.h"
#include "kernel/kernel.h"

/*
 * Gets count records, which lie in a row and have the same size, id and lost.
 * They stay valid until it returns. Their size is checked.
 */
typedef void record_callback(void *context, const struct tracefs_record *record, size_t count);

struct ring {
	int cpu;
	int fd; /* signals an edge when the kernel wants the ring drained */
	struct charge charge; /* its owner's */
};

struct transport {
	const struct transport_ops *ops;
	struct instance_maps *maps;
	size_t ring_size;
	bool overwrite;
	int pmu_type; /* of the module */
	int channel_fd; /* an event that holds the module's channel for us */
};

struct transport_ops {
	const char *name;
	bool outlives_cpu; /* a ring still works when its CPU has been offline */
	/* Fills in maps->rings. close() accepts one that failed to open. */
	int (*open)(struct transport *t, struct kernel *kernel, struct diag *d);
	void (*close)(struct transport *t);

	int (*ring_open)(struct transport *t, int cpu, struct ring **out, struct diag *d);
	/* If set, programs find new rings only after this. Each call is slow. */
	int (*rings_offer)(struct transport *t, struct ring *const *rings, size_t count,
			   struct diag *d);
	void (*ring_close)(struct transport *t, struct ring *ring);

	/* Makes all finished records visible, and the next one wake us. */
	void (*flush)(struct transport *t, struct ring *ring);
	/* Consumes at most a ringful of what is visible. Returns the bytes. */
	size_t (*drain)(struct transport *t, struct ring *ring, record_callback *take,
			void *context);

	/* With overwrite: what it holds from the last forget() on, oldest first. */
	int (*replay)(struct transport *t, struct ring *ring, record_callback *take, void *context);
	void (*forget)(struct transport *t, struct ring *ring);
};

extern const struct transport_ops transport_module, transport_ringbuf;

#endif
