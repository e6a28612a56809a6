// SPDX-License-Identifier: GPL-2.0-only
/* Makes the files that show the counters of probes and spans. */
#include "export/export.h"
#include "instance/internal.h"

/* Returns false if the report is of an instant that came before the probe. */
static bool counts_add(const struct report *r, const struct probe *probe, u64 out[COUNTERS])
{
	const u64 *then = r->instant ? instant_counts(r->instant, probe) : NULL;

	if (!r->instant)
		probe_counts_add(r->subject.instance, probe, r->subject.cpu, out);
	for (int i = 0; then && i < COUNTERS; i++)
		out[i] += then[i];
	return then || !r->instant;
}

int report_profile(struct report *r)
{
	struct instance *in = r->subject.instance;
	int width = strlen("probe");
	struct probe *probe;

	if (!r->instant)
		instance_count_missed(in);
	mount_lock(&in->host->lock);
	DL_FOREACH(in->probes, probe)
		width = max(width, (int)strlen(probe->name));
	text_printf(&r->text, "%-*s %10s", width, "probe", "hits");
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&r->text, " %10s", counter_names[i]);
	DL_FOREACH(in->probes, probe) {
		u64 counts[COUNTERS] = {};

		if (!counts_add(r, probe, counts))
			continue;
		text_printf(&r->text, "\n%-*s %10llu", width, probe->name, counts_hits(counts));
		for (int i = 0; i < COUNTERS; i++)
			text_printf(&r->text, " %10llu", counts[i]);
	}
	mount_unlock(&in->host->lock);
	text_putc(&r->text, '\n');
	return 0;
}

int report_stats(struct report *r)
{
	const struct subject *subject = &r->subject;
	struct instance *in = subject->instance;
	u64 counts[COUNTERS] = {};
	bool found = !subject->probe;
	struct probe *probe;

	if (!r->instant)
		instance_count_missed(in);
	mount_lock(&in->host->lock);
	if (subject->cpu != NO_CPU)
		memcpy(counts, in->cpus[subject->cpu].retired, sizeof(counts));
	DL_FOREACH(in->probes, probe)
		if (!subject->probe || probe == subject->probe)
			found |= counts_add(r, probe, counts);
	mount_unlock(&in->host->lock);
	text_printf(&r->text, "hits %llu\n", counts_hits(counts));
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&r->text, "%s %llu\n", counter_names[i], counts[i]);
	return found ? 0 : -ENOENT;
}

int report_span_stats(struct report *r)
{
	u64 counts[SPAN_COUNTERS];

	assert_mount_locked();
	span_count(r->subject.span, counts);
	for (int i = 0; i < SPAN_COUNTERS; i++)
		text_printf(&r->text, "%s %llu\n", span_counter_names[i], counts[i]);
	return 0;
}
