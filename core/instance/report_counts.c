// SPDX-License-Identifier: GPL-2.0-only
/* Files made of the probes' counters, tables and maps, and of a whole snapshot. */
#include <sys/mman.h>
#include <utlist.h>

#include "export/export.h"
#include "instance/internal.h"
#include "instance/reports.h"
#include "state/entries.h"
#include "state/open.h"

int report_profile(struct report *r)
{
	struct instance *in = r->subject.instance;
	int width = strlen("probe");
	struct probe *probe;

	instance_count_missed(in);
	instance_lock(in);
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
	instance_unlock(in);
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
	instance_lock(in);
	if (subject->cpu != NO_CPU)
		memcpy(counts, in->cpus[subject->cpu].retired, sizeof(counts));
	DL_FOREACH(in->probes, probe) {
		if (!subject->probe || probe == subject->probe) {
			probe_counts_add(in, probe, subject->cpu, counts);
			found = true;
		}
	}
	instance_unlock(in);
	text_printf(&r->text, "hits %llu\n", counts_hits(counts));
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&r->text, "%s %llu\n", counter_names[i], counts[i]);
	return found ? 0 : -ENOENT;
}

static int table_read(struct table *t, const struct ksyms *ksyms, struct usyms *usyms,
		      struct rows *out)
{
	return rows_collect((struct cells){ &t->format, table_visit, t }, ksyms, usyms, out);
}

static int rows_report(struct report *r, rows_printer *print)
{
	struct instance *in = r->subject.instance;
	struct open_spans open = {};
	struct rows rows = {};
	struct ksyms *ksyms;
	struct table *table;
	int ret = -ENOENT;

	if (r->subject.span)
		ret = span_read(r->subject.span, in->host->kernel, &open);
	instance_lock(in);
	ksyms = instance_symbols_get(in);
	table = r->subject.probe ? table_get(r->subject.probe->table) : NULL;
	instance_unlock(in);
	if (table)
		ret = table_read(table, ksyms, in->host->usyms, &rows);
	else if (!ret)
		ret = open_spans_rows(&open, ksyms, in->host->usyms, &rows);
	if (!ret)
		print(&rows, &r->text);
	rows_free(&rows);
	open_spans_free(&open);
	table_put(table);
	ksyms_put(ksyms);
	return ret;
}

static int open_report(struct report *r, enum style style)
{
	struct instance *in = r->subject.instance;
	struct open_spans open;
	struct ksyms *ksyms;
	int ret = span_read(r->subject.span, in->host->kernel, &open);

	instance_lock(in);
	ksyms = instance_symbols_get(in);
	instance_unlock(in);
	if (!ret)
		ret = open_spans_print(&open, style, ksyms, in->host->usyms, &r->text);
	open_spans_free(&open);
	ksyms_put(ksyms);
	return ret;
}

int report_open(struct report *r)
{
	return open_report(r, STYLE_TEXT);
}

int report_open_json(struct report *r)
{
	return open_report(r, STYLE_JSON);
}

static int map_report(struct report *r, enum style style)
{
	struct instance *in = r->subject.instance;
	const struct probe *probe = r->subject.probe;
	struct user_map map = { .fd = -1 };
	struct ksyms *ksyms;
	int ret = -ENOENT;

	instance_lock(in);
	if (probe->targets)
		ret = user_map_copy(&probe->targets->resolution.maps[r->subject.map], &map);
	ksyms = instance_symbols_get(in);
	instance_unlock(in);
	if (!ret)
		ret = entries_print(&map, style, ksyms, &r->text);
	user_map_free(&map);
	ksyms_put(ksyms);
	return ret;
}

int report_map(struct report *r)
{
	return map_report(r, STYLE_TEXT);
}

int report_map_json(struct report *r)
{
	return map_report(r, STYLE_JSON);
}

int report_span_stats(struct report *r)
{
	u64 counts[SPAN_COUNTERS];

	assert_baton();
	span_count(r->subject.span, counts);
	for (int i = 0; i < SPAN_COUNTERS; i++)
		text_printf(&r->text, "%s %llu\n", span_counter_names[i], counts[i]);
	return 0;
}

int report_table(struct report *r)
{
	return rows_report(r, rows_print_table);
}

int report_table_json(struct report *r)
{
	return rows_report(r, rows_print_json);
}

static int trees_report(struct report *r, rows_printer *print)
{
	struct instance *in = r->subject.instance;
	struct probe *probe = r->subject.probe;
	struct snapshot *snapshot = NULL;
	struct ksyms *ksyms;
	int ret;

	instance_lock(in);
	ret = drain_for_snapshot(&in->drain);
	if (!ret)
		ret = snapshot_take(&in->store, (struct selection){ NO_CPU, &probe->feed },
				    &snapshot);
	ksyms = instance_symbols_get(in);
	instance_unlock(in);
	if (!ret)
		ret = trees_sum_print(snapshot, probe->name, ksyms, print, &r->text);
	instance_lock(in);
	snapshot_free(snapshot);
	instance_unlock(in);
	ksyms_put(ksyms);
	return ret;
}

static int stacks_report(struct report *r, rows_printer *print)
{
	if (r->subject.probe && probe_has_trees(r->subject.probe))
		return trees_report(r, print);
	return rows_report(r, print);
}

int report_folded(struct report *r)
{
	return stacks_report(r, rows_print_folded);
}

int report_flame(struct report *r)
{
	return stacks_report(r, flame_print);
}

/* What "metrics" needs of every probe, copied so that any of them may go meanwhile. */
struct census {
	struct arena names;
	size_t count;
	struct probe_report reports[LIMIT_PROBES];
	struct table *tables[LIMIT_PROBES];
	size_t span_count;
	struct span_report spans[3 * LIMIT_PROBES];
};

static int census_take(struct census *c, const struct instance *in)
{
	struct probe *probe;
	struct span *span;

	DL_FOREACH(in->probes, probe) {
		c->reports[c->count].name = arena_strdup(&c->names, probe->name);
		probe_counts_add(in, probe, NO_CPU, c->reports[c->count].counts);
		c->tables[c->count++] = table_get(probe->table);
	}
	DL_FOREACH(in->spans, span) {
		c->spans[c->span_count].name = arena_strdup(&c->names, span->name);
		span_count(span, c->spans[c->span_count++].counts);
	}
	return c->names.failed ? -ENOMEM : 0;
}

static void census_free(struct census *c)
{
	for (size_t i = 0; i < c->count; i++) {
		rows_free(&c->reports[i].rows);
		table_put(c->tables[i]);
	}
	arena_free(&c->names);
	free(c);
}

int report_metrics(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct census *c = calloc(1, sizeof(*c));
	struct ksyms *ksyms;
	int ret;

	if (!c)
		return -ENOMEM;
	instance_count_missed(in);
	instance_lock(in);
	ksyms = instance_symbols_get(in);
	ret = census_take(c, in);
	instance_unlock(in);
	for (size_t i = 0; !ret && i < c->count; i++)
		if (c->tables[i])
			ret = table_read(c->tables[i], ksyms, in->host->usyms, &c->reports[i].rows);
	if (!ret) {
		metrics_print(c->reports, c->count, &r->text);
		metrics_print_spans(c->spans, c->span_count, &r->text);
	}
	census_free(c);
	ksyms_put(ksyms);
	return ret;
}

int report_tracedat(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct snapshot *snapshot = NULL;
	struct ksyms *ksyms;
	int ret;

	r->fd = memfd_create("snapshot.dat", MFD_CLOEXEC);
	if (r->fd < 0)
		return -errno;
	instance_lock(in);
	ret = drain_for_snapshot(&in->drain);
	if (!ret)
		ret = snapshot_take(&in->store, (struct selection){ NO_CPU, NULL }, &snapshot);
	ksyms = instance_symbols_get(in);
	instance_unlock(in);
	if (!ret)
		ret = tracedat_write(snapshot, ksyms, in->host->usyms, r->fd, &r->charge);
	instance_lock(in);
	snapshot_free(snapshot);
	instance_unlock(in);
	ksyms_put(ksyms);
	return ret;
}
