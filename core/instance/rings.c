// SPDX-License-Identifier: GPL-2.0-only
/* An instance has a transport, and a ring for each online CPU. When idle only the top does. */
#include "instance/internal.h"

static int transport_try(struct instance *in, const struct transport_ops *ops, struct diag *d)
{
	int ret = ops->open(&in->transport, in->host->kernel, d);

	if (ret)
		ops->close(&in->transport);
	else
		in->transport.ops = ops;
	return ret;
}

static void transport_choose(struct instance *in, const struct transport_ops *ops,
			     const char *reason)
{
	mount_lock(&in->host->lock);
	in->chosen.ops = ops;
	snprintf(in->chosen.reason, sizeof(in->chosen.reason), "%.255s", reason);
	mount_unlock(&in->host->lock);
}

/* The top chooses first, and other instances start with its choice. Each may fall back. */
static int transport_open(struct instance *in, struct diag *d)
{
	const struct settings *s = &in->host->settings;
	bool wants_ringbuf = s->transport == TRANSPORT_RINGBUF;
	int ret;

	if (s->overwrite && wants_ringbuf)
		return diag_fail(
			d, EINVAL, 0,
			"overwrite needs the module, so it cannot go with transport=ringbuf");
	if (!in->chosen.ops)
		transport_choose(in, wants_ringbuf ? &transport_ringbuf : &transport_module,
				 s->transport == TRANSPORT_AUTO ?
					 "the module is loaded, and is the cheaper one" :
					 "the mount options ask for it");
	ret = transport_try(in, in->chosen.ops, d);
	if (!ret || in->chosen.ops == &transport_ringbuf)
		return ret;
	if (s->overwrite || s->transport == TRANSPORT_MODULE) {
		diag_append(d, s->overwrite ? "; overwrite needs the module" :
					      "; transport=ringbuf needs no module");
		return ret;
	}
	transport_choose(in, &transport_ringbuf, d->text);
	return transport_try(in, &transport_ringbuf, d);
}

static void ring_free(struct instance *in, struct ring *ring)
{
	charge_release(&ring->charge);
	in->transport.ops->ring_close(&in->transport, ring);
}

int rings_provide(struct instance *in, int first, int count, const bool *wanted, struct diag *d)
{
	struct transport *t = &in->transport;
	struct ring **rings = calloc(count, sizeof(struct ring *));
	int ret = rings ? 0 : diag_no_memory(d), unwatched = 0;
	size_t made = 0;

	for (int i = 0; !ret && i < count; i++) {
		struct charge charge = {};

		if (!wanted[i] || in->drain.cpus[first + i].ring)
			continue;
		/* A ring is locked in memory, with a few pages beside it. */
		ret = charge_add(&charge, t->ring_size + 4UL * getpagesize(), "a ring", d);
		ret = ret ?: t->ops->ring_open(t, first + i, &rings[made], d);
		if (ret)
			charge_release(&charge);
		else
			rings[made++]->charge = charge;
	}
	if (!ret && made && t->ops->rings_offer)
		ret = t->ops->rings_offer(t, rings, made, d);
	for (size_t i = 0; ret && i < made; i++)
		ring_free(in, rings[i]);
	for (size_t i = 0; !ret && i < made; i++) {
		int error;

		mount_lock(&in->host->lock);
		error = drain_ring_add(&in->drain, rings[i]);
		mount_unlock(&in->host->lock);
		if (error)
			unwatched = diag_errno(d, error, "cannot watch the ring of CPU %d",
					       rings[i]->cpu);
	}
	free(rings);
	return ret ?: unwatched;
}

void ring_close(struct instance *in, int cpu)
{
	struct ring *ring;

	mount_lock(&in->host->lock);
	ring = drain_ring_take(&in->drain, cpu);
	mount_unlock(&in->host->lock);
	if (ring)
		ring_free(in, ring);
}

int rings_open(struct instance *in, struct diag *d)
{
	assert_control(in);
	if (in->transport.ops)
		return 0;
	if (transport_open(in, d) || rings_provide(in, 0, in->store.cpu_count, in->online, d)) {
		rings_close(in);
		return diag_code(d);
	}
	return 0;
}

void rings_close(struct instance *in)
{
	assert_control(in);
	if (in->transport.ops) {
		for (int cpu = 0; cpu < in->store.cpu_count; cpu++)
			ring_close(in, cpu);
		in->transport.ops->close(&in->transport);
	}
	mount_lock(&in->host->lock);
	in->transport.ops = NULL;
	mount_unlock(&in->host->lock);
}

void rings_close_if_idle(struct instance *in)
{
	bool needed = false;
	struct feed *feed;

	if (instance_is_top(in) || in->probes || !in->transport.ops)
		return;
	mount_lock(&in->host->lock);
	DL_FOREACH(in->store.feeds, feed)
		needed |= feed->in_rings;
	mount_unlock(&in->host->lock);
	if (!needed)
		rings_close(in);
}
