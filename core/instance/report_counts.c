// SPDX-License-Identifier: GPL-2.0-only
/* Makes the files that show the counters of probes and spans. */
#include "export/export.h"
#include "instance/internal.h"

int report_profile(struct report *r)
{
	struct instance *in = r->subject.instance;
	int width = strlen("probe");
	struct probe *probe;

	instance_count_missed(in);
	mount_lock(&in->host->lock);
	DL_FOREACH(in->probes, probe)
		width = max(width, (int)strlen(probe->name));
	text_printf(&r->text, "%-*s %10s", width, "probe", "hits");
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&r->text, " %10s", counter_names[i]);
	DL_FOREACH(in->probes, probe) {
		u64 counts[COUNTERS] = {};

		probe_counts_add(in, probe, NO_CPU, counts);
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

	instance_count_missed(in);
	mount_lock(&in->host->lock);
	if (subject->cpu != NO_CPU)
		memcpy(counts, in->cpus[subject->cpu].retired, sizeof(counts));
	DL_FOREACH(in->probes, probe) {
		if (!subject->probe || probe == subject->probe) {
			probe_counts_add(in, probe, subject->cpu, counts);
			found = true;
		}
	}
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
