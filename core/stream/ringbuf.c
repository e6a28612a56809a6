// SPDX-License-Identifier: GPL-2.0-only
/* This transport uses BPF ring buffers, for kernels that cannot load the module. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "kernel/system.h"
#include "stream/transport.h"

struct bpf_ring {
	struct ring ring;
	struct ring_buffer *consumer;
	/* The rest belongs to the drain that is running. */
	record_callback *take;
	void *context;
	size_t taken, budget;
};

static struct bpf_ring *bpf_ring_of(struct ring *ring)
{
	return container_of(ring, struct bpf_ring, ring);
}

static int buffer_create(size_t size, struct diag *d)
{
	return map_create(BPF_MAP_TYPE_RINGBUF, "tracefs_ring", 0, 0, size, 0, d);
}

static int ringbuf_open(struct transport *t, struct kernel *kernel, struct diag *d)
{
	LIBBPF_OPTS(bpf_map_create_opts, options);
	struct ring_access *access = &t->maps->rings;
	int example = buffer_create(getpagesize(), d);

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
	struct bpf_ring *b = context;
	const struct tracefs_record *record = data;

	if (size >= sizeof(*record) && size <= TRACEFS_RECORD_MAX &&
	    TRACEFS_PADDED(record->size) == size)
		b->take(b->context, record, 1);
	b->taken += size;
	/* Without a limit libbpf would go on for as long as a flood does. */
	return b->taken < b->budget ? 0 : -EAGAIN;
}

static void ringbuf_ring_close(struct transport *t, struct ring *ring)
{
	ring_buffer__free(bpf_ring_of(ring)->consumer);
	fd_close(&ring->fd);
	free(bpf_ring_of(ring));
}

static int ringbuf_ring_open(struct transport *t, int cpu, struct ring **out, struct diag *d)
{
	struct bpf_ring *b = calloc(1, sizeof(*b));
	int ret;

	if (!b)
		return diag_no_memory(d);
	b->ring = (struct ring){ .cpu = cpu, .fd = buffer_create(t->ring_size, d) };
	ret = min(b->ring.fd, 0);
	if (!ret && !(b->consumer = ring_buffer__new(b->ring.fd, sample_take, b, NULL)))
		ret = -errno;

	if (ret) {
		ringbuf_ring_close(t, &b->ring);
		return diag_errno(d, ret, "cannot make a ring of %zu bytes for CPU %d",
				  t->ring_size, cpu);
	}
	*out = &b->ring;
	return 0;
}

/* Adds the rings in one batch, since the kernel ends each update with a grace period. */
static int ringbuf_rings_offer(struct transport *t, struct ring *const *rings, size_t count,
			       struct diag *d)
{
	int *cpus = calloc(count, 2 * sizeof(*cpus)), *fds;
	int ret;

	if (!cpus)
		return diag_no_memory(d);
	fds = cpus + count;
	for (size_t i = 0; i < count; i++) {
		cpus[i] = rings[i]->cpu;
		fds[i] = rings[i]->fd;
	}
	ret = bpf_map_update_batch(t->maps->rings.rings_fd, cpus, fds, &(u32){ count }, NULL);
	free(cpus);
	return ret ? system_refused(d, ret, "cannot put the rings into their BPF map") : 0;
}

static void ringbuf_flush(struct transport *t, struct ring *ring)
{
	store_release(&t->maps->state->cpus[ring->cpu].credit, 0);
	/* Either a program sees this store, or the drain sees that the program has entered. */
	fence();
}

static size_t ringbuf_drain(struct transport *t, struct ring *ring, record_callback *take,
			    void *context)
{
	struct bpf_ring *b = bpf_ring_of(ring);

	b->take = take;
	b->context = context;
	b->taken = 0;
	b->budget = t->ring_size;
	ring_buffer__consume(b->consumer);
	return b->taken;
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
