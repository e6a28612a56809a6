// SPDX-License-Identifier: GPL-2.0-only
/* Gives each ring buffer of a user's object one inlet, and each perf buffer one for each CPU. */
#include "instance/internal.h"

/* Opens the inlets of the perf buffers on that CPU, or with NO_CPU those of the ring buffers. */
static int inlets_provide(struct instance *in, struct probe *probe, const struct resolution *r,
			  int cpu, struct diag *d)
{
	for (size_t i = 0; i < r->buffer_count; i++) {
		const struct buffer *buffer = &r->buffers[i];
		struct inlet *inlet;
		int ret;

		if (buffer->is_perf != (cpu != NO_CPU))
			continue;
		if (inlet_open(buffer, &probe->feed, cpu, in->host->settings.ring_size, &inlet, d))
			return diag_code(d);
		/*
		 * With overwrite a snapshot empties the CPUs' histories. In a pid namespace perf's
		 * ids are not the global ones. Either way the records can show no CPU and no task.
		 */
		if (in->host->settings.overwrite || in->maps.host->pid_namespace.inode)
			inlet->history_cpu = NO_CPU;
		mount_lock(&in->host->lock);
		ret = drain_inlet_add(&in->drain, inlet);
		mount_unlock(&in->host->lock);
		if (ret) {
			inlet_close(inlet);
			return diag_errno(d, ret, "cannot watch %s", buffer->name);
		}
	}
	return 0;
}

void inlets_close(struct instance *in, const struct probe *probe, int cpu)
{
	struct inlet *inlet;

	assert_control(in);
	while ((inlet = drain_inlet_find(&in->drain, probe ? &probe->feed : NULL, cpu))) {
		mount_lock(&in->host->lock);
		drain_now(&in->drain);
		drain_inlet_remove(&in->drain, inlet);
		mount_unlock(&in->host->lock);
		inlet_close(inlet);
	}
}

int inlets_open(struct instance *in, struct probe *probe, const struct target *target,
		struct diag *d)
{
	for (int cpu = NO_CPU; cpu < in->store.cpu_count; cpu++) {
		if (cpu != NO_CPU && !in->online[cpu])
			continue;
		if (inlets_provide(in, probe, &target->resolution, cpu, d)) {
			inlets_close(in, probe, NO_CPU);
			return diag_code(d);
		}
	}
	return 0;
}

void inlets_cpu_provide(struct instance *in, int cpu)
{
	struct probe *probe;
	struct diag ignored;

	DL_FOREACH(in->probes, probe) {
		const struct resolution *r = &probe->targets->resolution;

		if (r->buffer_count && !drain_inlet_find(&in->drain, &probe->feed, cpu) &&
		    inlets_provide(in, probe, r, cpu, &ignored))
			inlets_close(in, probe, cpu);
	}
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
