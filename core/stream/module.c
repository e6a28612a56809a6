// SPDX-License-Identifier: GPL-2.0-only
/* This transport uses the module's rings, which are AUX areas of perf events. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "kernel/modules.h"
#include "kernel/system.h"
#include "record/record.h"
#include "stream/transport.h"

/* Before the AUX area come perf's user page and one data page, whose notices we do not need. */
#define CONTROL_SIZE (2 * (size_t)getpagesize())
#define HEADER sizeof(struct tracefs_record)
/* Like records are taken in runs of at most so many bytes, while they are still in the cache. */
#define RUN_MAX ((size_t)TRACEFS_RECORD_MAX)

static struct perf_event_attr event_attr(const struct transport *t)
{
	return (struct perf_event_attr){
		.type = t->pmu_type,
		.config = t->maps->rings.key,
		.disabled = 1,
		.aux_watermark = 8, /* the module decides when to wake us */
	};
}

static int channel_claim(struct transport *t, struct diag *d)
{
	u64 *key = &t->maps->rings.key;

	/* A dying daemon's programs must not find the rings of the next. */
	if (getrandom(key, sizeof(*key), GRND_INSECURE) < 0)
		return diag_errno(d, errno, "cannot get a random number");
	for (int tries = 0; tries < TRACEFS_CHANNELS; tries++, ++*key) {
		struct perf_event_attr attr = event_attr(t);

		t->channel_fd = perf_open_anywhere(&attr);
		if (t->channel_fd >= 0)
			return 0;
		if (t->channel_fd != -EBUSY)
			return system_refused(d, t->channel_fd,
					      "cannot open the module's perf event");
	}
	return diag_fail(d, EBUSY, 0, "the module already serves its limit of %d mounts",
			 TRACEFS_CHANNELS);
}

static int module_open(struct transport *t, struct kernel *kernel, struct diag *d)
{
	struct ring_access *access = &t->maps->rings;
	const char *module = TRACEFS_MODULE_NAME;

	*access = (struct ring_access){ .by_kfunc = true, .btf_fd = -1, .ring_size = t->ring_size };
	t->channel_fd = -1;
	if (!kernel_has_btf(kernel))
		return diag_fail(d, EOPNOTSUPP, 0,
				 "the kernel has no BTF, which the module needs; "
				 "use one with CONFIG_DEBUG_INFO_BTF");
	t->pmu_type = module_prepare(d);
	if (t->pmu_type < 0)
		return t->pmu_type;
	if (channel_claim(t, d))
		return diag_code(d);

	kernel_lock(kernel);
	access->output_id = kernel_function(kernel, module, "tracefs_bpf_output").btf_id;
	access->extra_id = kernel_function(kernel, module, "tracefs_bpf_extra").btf_id;
	access->user_word_id = kernel_function(kernel, module, "tracefs_bpf_user_word").btf_id;
	kernel_unlock(kernel);
	if (!access->output_id || !access->extra_id)
		return diag_fail(d, EOPNOTSUPP, 0,
				 "the module has no BTF, so programs cannot call it; "
				 "install pahole and build it again");
	access->btf_fd = module_btf_open(module);
	if (access->btf_fd < 0)
		return system_refused(d, access->btf_fd, "cannot open the module's BTF");
	return 0;
}

static void module_close(struct transport *t)
{
	fd_close(&t->maps->rings.btf_fd);
	fd_close(&t->channel_fd);
}

static void module_ring_close(struct ring *ring)
{
	if (ring->data != MAP_FAILED)
		munmap(ring->data, ring->transport->ring_size);
	if (ring->page != MAP_FAILED)
		munmap(ring->page, CONTROL_SIZE);
	close(ring->fd);
}

static int module_ring_open(struct ring *ring)
{
	const struct transport *t = ring->transport;
	struct perf_event_attr attr = event_attr(t);

	ring->fd = perf_open(&attr, -1, ring->cpu);
	if (ring->fd < 0)
		return ring->fd;
	ring->data = MAP_FAILED;
	ring->page = mmap(NULL, CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (ring->page == MAP_FAILED)
		return -errno;
	ring->page->aux_offset = CONTROL_SIZE;
	ring->page->aux_size = t->ring_size;
	ring->data = mmap(NULL, t->ring_size, PROT_READ | (t->overwrite ? 0 : PROT_WRITE),
			  MAP_SHARED, ring->fd, (off_t)CONTROL_SIZE);
	return ring->data == MAP_FAILED || ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static u64 module_flush(struct ring *ring)
{
	u64 reserved = 0;

	if (read(ring->fd, &reserved, sizeof(reserved)) < 0)
		reserved = 0;
	return max(reserved, load_acquire(&ring->page->aux_head));
}

static void ring_copy(const struct ring *ring, u64 from, size_t size, void *to)
{
	size_t at = from & (ring->transport->ring_size - 1);
	size_t first = min(size, ring->transport->ring_size - at);

	memcpy(mempcpy(to, ring->data + at, first), ring->data, size - first);
}

static size_t module_drain(struct ring *ring)
{
	u64 head = load_acquire(&ring->page->aux_head), start = ring->page->aux_tail;
	u64 joined[TRACEFS_RECORD_MAX / sizeof(u64)];
	const size_t ring_size = ring->transport->ring_size;

	for (u64 tail = start, size, count; tail < head; tail += count * size) {
		size_t at = tail & (ring_size - 1);
		const void *record = ring->data + at;

		size = TRACEFS_PADDED(*(const u16 *)(ring->data + at));
		if (unlikely(size < HEADER || size > sizeof(joined) || size > head - tail))
			break;
		if (unlikely(at + size > ring_size)) {
			ring_copy(ring, tail, size, joined);
			record = joined;
			count = 1;
		} else {
			count = records_alike(record, size,
					      min(min(head - tail, ring_size - at), RUN_MAX));
		}
		ring->take(ring->context, record, count);
	}
	store_release(&ring->page->aux_tail, head);
	return head - start;
}

static int module_replay(struct ring *ring)
{
	const struct transport *t = ring->transport;
	u8 *copy = malloc(t->ring_size);
	u64 head, base, intact, start;

	if (!copy)
		return -ENOMEM;
	module_flush(ring);
	head = load_acquire(&ring->page->aux_head);
	base = head - min(head, t->ring_size);
	ring_copy(ring, base, head - base, copy);
	/* Writers may have overwritten the oldest part. The copy must be done before we ask. */
	fence();
	intact = module_flush(ring);
	intact = max(intact - min(intact, t->ring_size), max(base, ring->floor));

	/* Each record is followed by its padded size, which leads back to the oldest whole one. */
	for (start = head; start >= intact + HEADER + sizeof(u64);) {
		u64 size = *(u64 *)(copy + (start - base) - sizeof(u64));

		if (size < HEADER || size > TRACEFS_RECORD_MAX ||
		    size + sizeof(u64) > start - intact)
			break;
		start -= size + sizeof(u64);
	}
	while (start < head) {
		const struct tracefs_record *record = (const void *)(copy + (start - base));

		ring->take(ring->context, record, 1);
		start += TRACEFS_PADDED(record->size) + sizeof(u64);
	}
	free(copy);
	return 0;
}

const struct transport_ops transport_module = {
	.name = "module",
	.open = module_open,
	.close = module_close,
	.ring_open = module_ring_open,
	.ring_close = module_ring_close,
	.flush = module_flush,
	.drain = module_drain,
	.replay = module_replay,
};
