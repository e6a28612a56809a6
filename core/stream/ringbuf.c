// SPDX-License-Identifier: GPL-2.0-only
/* This transport uses BPF ring buffers, for kernels that cannot load the module. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "kernel/system.h"
#include "stream/transport.h"

static int ringbuf_open(struct transport *t, struct kernel *kernel, struct diag *d)
{
	LIBBPF_OPTS(bpf_map_create_opts, options);
	struct ring_access *access = &t->maps->rings;
	int example = map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_ring", 0, 0, getpagesize(), 0, d);

	*access = (struct ring_access){ .rings_fd = -1, .ring_size = t->ring_size };
	if (example < 0)
		return example;
	options.inner_map_fd = example;
	access->rings_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "tracefs_rings", sizeof(u32),
					  sizeof(u32), t->maps->host->cpu_count, &options);
	close(example);
	if (access->rings_fd < 0)
		return system_refused(d, access->rings_fd, "cannot create a BPF map");
	return 0;
}

static void ringbuf_close(struct transport *t)
{
	fd_close(&t->maps->rings.rings_fd);
}

static int sample_take(void *context, void *data, size_t size)
{
	const struct tracefs_record *record = data;
	struct ring *ring = context;

	if (size >= sizeof(*record) && size <= TRACEFS_RECORD_MAX &&
	    TRACEFS_PADDED(record->size) == size)
		ring->take(ring->context, record, 1);
	ring->taken += size;
	/* Without a limit libbpf would go on for as long as a flood does. */
	return ring->taken < ring->transport->ring_size ? 0 : -EAGAIN;
}

static void ringbuf_ring_close(struct ring *ring)
{
	ring_buffer__free(ring->consumer);
	close(ring->fd);
}

static int ringbuf_ring_open(struct ring *ring)
{
	ring->fd = map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_ring", 0, 0,
			      ring->transport->ring_size, 0, &(struct diag){});
	if (ring->fd < 0)
		return ring->fd;
	ring->consumer = ring_buffer__new(ring->fd, sample_take, ring, NULL);
	return ring->consumer ? 0 : -errno;
}

/* Adds the rings in one batch, since the kernel ends each update with a grace period. */
static int ringbuf_rings_offer(struct transport *t, const struct ring *list, struct diag *d)
{
	int *cpus = calloc(t->maps->host->cpu_count, 2 * sizeof(*cpus)), *fds, ret;
	u32 count = 0;

	if (!cpus)
		return diag_no_memory(d);
	fds = cpus + t->maps->host->cpu_count;
	for (const struct ring *ring = list; ring; ring = ring->next) {
		cpus[count] = ring->cpu;
		fds[count++] = ring->fd;
	}
	ret = bpf_map_update_batch(t->maps->rings.rings_fd, cpus, fds, &count, NULL);
	free(cpus);
	return ret ? system_refused(d, ret, "cannot put the rings into their BPF map") : 0;
}

static u64 ringbuf_flush(struct ring *ring)
{
	store_release(&ring->transport->maps->state->cpus[ring->cpu].credit, 0);
	/* Either a program sees this store, or the drain sees that the program has entered. */
	fence();
	return 0;
}

static size_t ringbuf_drain(struct ring *ring)
{
	ring->taken = 0;
	ring_buffer__consume(ring->consumer);
	return ring->taken;
}

const struct transport_ops transport_ringbuf = {
	.name = "ringbuf",
	.outlives_cpu = true,
	.open = ringbuf_open,
	.close = ringbuf_close,
	.ring_open = ringbuf_ring_open,
	.rings_offer = ringbuf_rings_offer,
	.ring_close = ringbuf_ring_close,
	.flush = ringbuf_flush,
	.drain = ringbuf_drain,
};
