// SPDX-License-Identifier: GPL-2.0-only
/*
 * An instance has a transport, and a ring for each online CPU. When idle only the top does. Each
 * ring buffer of a user's object has one inlet, and each perf buffer one for each CPU. This file
 * keeps those, and the probes' events, in step with the CPUs that are online.
 */
#include "instance/internal.h"

static void transport_choose(struct instance *in, const struct transport_ops *ops,
			     const char *reason)
{
	hold_mount();
	in->chosen.ops = ops;
	snprintf(in->chosen.reason, sizeof(in->chosen.reason), "%.255s", reason);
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
	while ((ret = in->chosen.ops->open(&in->transport, in->host->kernel, d))) {
		in->chosen.ops->close(&in->transport);
		if (in->chosen.ops == &transport_ringbuf)
			return ret;
		if (s->overwrite || s->transport == TRANSPORT_MODULE) {
			diag_append(d, s->overwrite ? "; overwrite needs the module" :
						      "; transport=ringbuf needs no module");
			return ret;
		}
		transport_choose(in, &transport_ringbuf, d->text);
	}
	in->transport.ops = in->chosen.ops;
	return 0;
}

static void ring_free(struct ring *ring)
{
	charge_release(&ring->charge);
	if (ring->fd >= 0)
		ring->transport->ops->ring_close(ring);
	free(ring);
}

/* Appends a ring to the list. One that fails to open stays there, for the caller to free. */
static int ring_open(struct transport *t, int cpu, struct ring **list, struct diag *d)
{
	struct ring *ring = malloc(sizeof(*ring));
	size_t size = t->ring_size;
	int ret;

	if (!ring)
		return diag_no_memory(d);
	*ring = (struct ring){ t, .cpu = cpu, .fd = -1 };
	LL_APPEND(*list, ring);
	/* A ring is locked in memory, with a few pages beside it. */
	if (charge_add(&ring->charge, size + 4UL * getpagesize(), "a ring", d))
		return diag_code(d);
	ret = t->ops->ring_open(ring);
	return ret ? diag_errno(d, ret, "cannot make a ring of %zu bytes for CPU %d", size, cpu) :
		     0;
}

/* Gives a ring to that CPU if it lacks one. With NO_CPU it does so for all online CPUs, or none. */
static int rings_provide(struct instance *in, int only, struct diag *d)
{
	struct transport *t = &in->transport;
	struct ring *made = NULL, *ring, *next;
	int ret = 0;

	for (int cpu = 0; !ret && cpu < in->store.cpu_count; cpu++)
		if ((only == NO_CPU ? in->online[cpu] : cpu == only) && !in->drain.cpus[cpu].ring)
			ret = ring_open(t, cpu, &made, d);
	if (!ret && made && t->ops->rings_offer)
		ret = t->ops->rings_offer(t, made, d);
	if (ret) {
		LL_FOREACH_SAFE(made, ring, next)
			ring_free(ring);
		return ret;
	}
	LL_FOREACH(made, ring) {
		hold_mount();
		int error = drain_ring_add(&in->drain, ring);

		if (error)
			ret = diag_errno(d, error, "cannot watch the ring of CPU %d", ring->cpu);
	}
	return ret;
}

static void ring_close(struct instance *in, int cpu)
{
	struct ring *ring;

	mount_lock();
	ring = drain_ring_take(&in->drain, cpu);
	mount_unlock();
	if (ring)
		ring_free(ring);
}

int rings_open(struct instance *in, struct diag *d)
{
	assert_control(in);
	if (in->transport.ops)
		return 0;
	if (!transport_open(in, d) && !rings_provide(in, NO_CPU, d))
		return 0;
	rings_close(in);
	return diag_code(d);
}

void rings_close(struct instance *in)
{
	assert_control(in);
	if (!in->transport.ops)
		return;
	for (int cpu = 0; cpu < in->store.cpu_count; cpu++)
		ring_close(in, cpu);
	in->transport.ops->close(&in->transport);
	hold_mount();
	in->transport.ops = NULL;
}

void rings_close_if_idle(struct instance *in)
{
	bool needed = false;

	if (instance_is_top(in) || in->probes || !in->transport.ops)
		return;
	mount_lock();
	for (const struct feed *feed = in->store.feeds; feed; feed = feed->next)
		needed |= feed->in_rings;
	mount_unlock();
	if (!needed)
		rings_close(in);
}

/* Opens the inlets of the perf buffers on that CPU, or with NO_CPU those of the ring buffers. */
static int inlets_provide(struct instance *in, struct probe *probe, const struct resolution *r,
			  int cpu, struct diag *d)
{
	/*
	 * With overwrite a snapshot empties the CPUs' histories. In a pid namespace perf's ids are
	 * not the global ones. Either way the records can show no CPU and no task.
	 */
	bool hides_cpu = in->host->settings.overwrite || in->maps.host->pid_namespace.inode;

	for (size_t i = 0; i < r->buffer_count; i++) {
		struct inlet *inlet;
		int ret;

		if (r->buffers[i].is_perf != (cpu != NO_CPU))
			continue;
		inlet = malloc(sizeof(*inlet));
		if (!inlet)
			return diag_no_memory(d);
		*inlet = (struct inlet){ &r->buffers[i], &probe->feed, cpu,
					 hides_cpu ? NO_CPU : cpu,
					 .size = in->host->settings.ring_size };
		ret = inlet_open(inlet, d);
		if (!ret) {
			hold_mount();
			ret = drain_inlet_add(&in->drain, inlet, d);
		}
		if (ret) {
			inlet_close(inlet);
			return ret;
		}
	}
	return 0;
}

void inlets_close(struct instance *in, const struct probe *probe, int cpu)
{
	struct inlet *inlet;

	assert_control(in);
	while ((inlet = drain_inlet_find(&in->drain, probe ? &probe->feed : NULL, cpu))) {
		mount_lock();
		drain_now(&in->drain);
		drain_inlet_remove(&in->drain, inlet);
		mount_unlock();
		inlet_close(inlet);
	}
}

int inlets_open(struct instance *in, struct probe *probe, const struct target *target,
		struct diag *d)
{
	for (int cpu = NO_CPU; cpu < in->store.cpu_count; cpu++) {
		if ((cpu == NO_CPU || in->online[cpu]) &&
		    inlets_provide(in, probe, &target->resolution, cpu, d)) {
			inlets_close(in, probe, NO_CPU);
			return diag_code(d);
		}
	}
	return 0;
}

void inlets_sites_print(const struct instance *in, const struct probe *probe, struct text *out)
{
	const struct resolution *r = &probe->targets->resolution;
	bool has_perf = false;

	for (size_t i = 0; i < r->buffer_count; i++)
		has_perf |= r->buffers[i].is_perf;
	for (int cpu = 0; has_perf && cpu < in->store.cpu_count; cpu++)
		if (in->online[cpu] && !drain_inlet_find(&in->drain, &probe->feed, cpu))
			text_printf(out, "note CPU %d got no perf buffer, and is not seen\n", cpu);
}

/* If a CPU gets no ring, its hits count as lost, and the next refresh tries again. */
static void buffers_provide(struct instance *in, int cpu)
{
	struct diag ignored;

	if (in->transport.ops)
		rings_provide(in, cpu, &ignored);
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		const struct resolution *r = &probe->targets->resolution;

		if (r->buffer_count && !drain_inlet_find(&in->drain, &probe->feed, cpu) &&
		    inlets_provide(in, probe, r, cpu, &ignored))
			inlets_close(in, probe, cpu);
	}
}

static void cpu_set(struct instance *in, int cpu, bool online)
{
	if (online) {
		buffers_provide(in, cpu);
	} else {
		if (in->transport.ops && !in->transport.ops->outlives_cpu)
			ring_close(in, cpu);
		inlets_close(in, NULL, cpu);
	}
	mount_lock();
	in->online[cpu] = online;
	in->cpus[cpu].seen = true;
	mount_unlock();
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		for (struct target *t = probe->targets; t; t = t->next)
			for_each_attachment(a, &t->resolution)
				if (a->def->source->cpu_changed)
					a->def->source->cpu_changed(a, &in->attacher, cpu);
	if (online)
		mappings_renew(in);

	hold_mount();
	drain_now(&in->drain);
	store_note(&in->store, cpu, ID_CPU, NULL, online, now_ns(), NULL);
	drain_now(&in->drain);
}

void cpus_refresh(struct instance *in)
{
	int count = in->store.cpu_count;
	bool *online = calloc(count, sizeof(*online));
	bool is_known = online && !cpus_online(online, count);

	assert_control(in);
	for (int cpu = 0; is_known && cpu < count; cpu++) {
		u64 generation = online[cpu] ? cpu_generation(cpu) : 0;

		/* A CPU with another generation has been offline, even if it is back. */
		if (in->online[cpu] && generation != in->cpus[cpu].generation)
			cpu_set(in, cpu, false);
		in->cpus[cpu].generation = generation;
		if (generation && !in->online[cpu])
			cpu_set(in, cpu, true);
		else if (generation)
			buffers_provide(in, cpu);
	}
	free(online);
}
