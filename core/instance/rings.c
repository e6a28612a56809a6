// SPDX-License-Identifier: GPL-2.0-only
/* An instance's transport, and a ring for each online CPU. Only the top has them when idle. */
#include <stdio.h>
#include <utlist.h>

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

static void transport_note(struct instance *in, const struct transport_ops *ops, const char *reason)
{
	mount_lock(&in->host->lock);
	in->chosen.ops = ops;
	snprintf(in->chosen.reason, sizeof(in->chosen.reason), "%.255s", reason);
	mount_unlock(&in->host->lock);
}

/* Another instance starts with the top's choice. It too falls back, if the module is full. */
static int transport_open(struct instance *in, struct diag *d)
{
	const struct settings *s = &in->host->settings;
	int ret;

	if (in->chosen.ops == &transport_ringbuf)
		return transport_try(in, &transport_ringbuf, d);
	ret = transport_try(in, &transport_module, d);
	if (!ret)
		return 0;
	if (s->overwrite || s->transport == TRANSPORT_MODULE) {
		diag_append(d, s->overwrite ? "; overwrite needs the module" :
					      "; transport=ringbuf needs no module");
		return ret;
	}
	transport_note(in, &transport_ringbuf, d->text);
	return transport_try(in, &transport_ringbuf, d);
}

static int transport_choose(struct instance *in, struct diag *d)
{
	const struct settings *s = &in->host->settings;

	if (s->overwrite && s->transport == TRANSPORT_RINGBUF)
		return diag_fail(
			d, EINVAL, 0,
			"overwrite needs the module, so it cannot go with transport=ringbuf");
	if (s->transport == TRANSPORT_AUTO)
		transport_note(in, &transport_module,
			       "the module is loaded, and is the cheaper one");
	else
		transport_note(in,
			       s->transport == TRANSPORT_MODULE ? &transport_module :
								  &transport_ringbuf,
			       "the mount options ask for it");
	return 0;
}

static int ring_adopt(struct instance *in, struct ring *ring, struct diag *d)
{
	int ret;

	mount_lock(&in->host->lock);
	ret = drain_ring_add(&in->drain, ring);
	mount_unlock(&in->host->lock);
	return ret ? diag_errno(d, ret, "cannot watch the ring of CPU %d", ring->cpu) : 0;
}

/* A ring is locked in memory, with a few pages beside it. */
static int ring_new(struct instance *in, int cpu, struct ring **out, struct diag *d)
{
	struct transport *t = &in->transport;
	struct charge charge = {};

	if (charge_add(&charge, t->ring_size + 4UL * getpagesize(), "a ring", d) ||
	    t->ops->ring_open(t, cpu, out, d)) {
		charge_release(&charge);
		return diag_code(d);
	}
	(*out)->charge = charge;
	return 0;
}

static void ring_free(struct instance *in, struct ring *ring)
{
	charge_release(&ring->charge);
	in->transport.ops->ring_close(&in->transport, ring);
}

/* Gives a ring to each of these CPUs that has none: to all of them, or to none. */
static int rings_provide(struct instance *in, int first, int count, const bool *wanted,
			 struct diag *d)
{
	const struct transport_ops *ops = in->transport.ops;
	struct ring **rings = calloc(count, sizeof(struct ring *));
	int ret = rings ? 0 : diag_no_memory(d);
	bool unwatched = false;
	size_t made = 0;

	for (int i = 0; !ret && i < count; i++) {
		if (!wanted[i] || in->drain.cpus[first + i].ring)
			continue;
		ret = ring_new(in, first + i, &rings[made], d);
		made += !ret;
	}
	if (!ret && made && ops->rings_offer)
		ret = ops->rings_offer(&in->transport, rings, made, d);
	for (size_t i = 0; i < made; i++) {
		if (ret)
			ring_free(in, rings[i]);
		else if (ring_adopt(in, rings[i], d))
			unwatched = true;
	}
	free(rings);
	return unwatched ? diag_code(d) : ret;
}

static void ring_close(struct instance *in, int cpu)
{
	struct ring *ring;

	mount_lock(&in->host->lock);
	ring = drain_ring_take(&in->drain, cpu);
	mount_unlock(&in->host->lock);
	if (ring)
		ring_free(in, ring);
}

/* With no ring its hits count as lost, and the next look tries again. */
void ring_provide(struct instance *in, int cpu)
{
	struct diag ignored;

	if (in->transport.ops)
		rings_provide(in, cpu, 1, &(bool){ true }, &ignored);
}

void ring_withdraw(struct instance *in, int cpu)
{
	if (in->transport.ops && !in->transport.ops->outlives_cpu)
		ring_close(in, cpu);
}

int rings_open(struct instance *in, struct diag *d)
{
	assert_control(in);
	if (in->transport.ops)
		return 0;
	if (!in->chosen.ops && transport_choose(in, d))
		return diag_code(d);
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
