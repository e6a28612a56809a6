// SPDX-License-Identifier: GPL-2.0-only
/* Files made of the probes' counters and tables. */
#include <sys/mman.h>
#include <utlist.h>

#include "export/export.h"
#include "views.h"

int view_profile(struct view *v)
{
	struct tracer *t = &v->fs->tracer;
	struct probe *probe;
	int width = 5;

	tracer_count_missed(t);
	baton_take(&t->baton);
	DL_FOREACH(t->probes, probe)
		width = max(width, (int)strlen(probe->name));
	text_printf(&v->text, "%-*s %10s", width, "probe", "hits");
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&v->text, " %10s", counter_names[i]);
	DL_FOREACH(t->probes, probe) {
		u64 counts[COUNTERS] = {};

		probe_counts_add(t, probe, NO_CPU, counts);
		text_printf(&v->text, "\n%-*s %10llu", width, probe->name, counts_hits(counts));
		for (int i = 0; i < COUNTERS; i++)
			text_printf(&v->text, " %10llu", counts[i]);
	}
	baton_give(&t->baton);
	text_putc(&v->text, '\n');
	return 0;
}

int view_stats(struct view *v)
{
	struct tracer *t = &v->fs->tracer;
	const struct entry *node = v->node;
	struct probe *probe;
	u64 counts[COUNTERS] = {};
	bool found = !node->probe;

	tracer_count_missed(t);
	baton_take(&t->baton);
	if (node->cpu != NO_CPU)
		memcpy(counts, t->cpus[node->cpu].retired, sizeof(counts));
	DL_FOREACH(t->probes, probe) {
		if (!node->probe || probe == node->probe) {
			probe_counts_add(t, probe, node->cpu, counts);
			found = true;
		}
	}
	baton_give(&t->baton);
	text_printf(&v->text, "hits %llu\n", counts_hits(counts));
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&v->text, "%s %llu\n", counter_names[i], counts[i]);
	return found ? 0 : -ENOENT;
}

/* Needs the baton. The caller puts the result. */
static struct ksyms *symbols_get(struct tracer *t)
{
	mappings_drain(t->mappings);
	return ksyms_get(t->ksyms);
}

static int rows_render(struct view *v, void (*print)(const struct rows *rows, struct text *out))
{
	struct tracer *t = &v->fs->tracer;
	struct ksyms *ksyms;
	struct rows rows;
	int ret;

	baton_take(&t->baton);
	ksyms = symbols_get(t);
	baton_give(&t->baton);
	ret = table_read(v->node->probe->table, ksyms, t->usyms, &rows);
	if (!ret)
		print(&rows, &v->text);
	rows_free(&rows);
	ksyms_put(ksyms);
	return ret;
}

int view_table(struct view *v)
{
	return rows_render(v, rows_print_table);
}

int view_table_json(struct view *v)
{
	return rows_render(v, rows_print_json);
}

int view_folded(struct view *v)
{
	return rows_render(v, rows_print_folded);
}

int view_flame(struct view *v)
{
	return rows_render(v, flame_print);
}

int view_metrics(struct view *v)
{
	struct tracer *t = &v->fs->tracer;
	struct probe_report *reports = calloc(LIMIT_PROBES, sizeof(*reports));
	struct probe *probes[LIMIT_PROBES], *probe;
	struct ksyms *ksyms;
	size_t count = 0;
	int ret = 0;

	if (!reports)
		return -ENOMEM;
	tracer_count_missed(t);
	baton_take(&t->baton);
	ksyms = symbols_get(t);
	DL_FOREACH(t->probes, probe) {
		probe->feed.refs++;
		reports[count].name = probe->name;
		probe_counts_add(t, probe, NO_CPU, reports[count].counts);
		probes[count++] = probe;
	}
	baton_give(&t->baton);

	for (size_t i = 0; !ret && i < count; i++)
		ret = probes[i]->table ?
			      table_read(probes[i]->table, ksyms, t->usyms, &reports[i].rows) :
			      0;
	if (!ret)
		metrics_print(reports, count, &v->text);

	for (size_t i = 0; i < count; i++)
		rows_free(&reports[i].rows);
	baton_take(&t->baton);
	for (size_t i = 0; i < count; i++)
		probes[i]->feed.refs--;
	store_collect(&t->store);
	baton_give(&t->baton);
	ksyms_put(ksyms);
	free(reports);
	return ret;
}

int view_tracedat(struct view *v)
{
	struct tracer *t = &v->fs->tracer;
	struct snapshot *snapshot = NULL;
	struct ksyms *ksyms;
	int ret;

	v->fd = memfd_create("snapshot.dat", MFD_CLOEXEC);
	if (v->fd < 0)
		return -errno;
	baton_take(&t->baton);
	ret = drain_for_snapshot(&t->drain) ?:
		      snapshot_take(&t->store, (struct selection){ NO_CPU, NULL }, &snapshot);
	ksyms = symbols_get(t);
	baton_give(&t->baton);
	ret = ret ?: tracedat_write(snapshot, ksyms, t->usyms, v->fd);
	baton_take(&t->baton);
	snapshot_free(snapshot);
	baton_give(&t->baton);
	ksyms_put(ksyms);
	return ret;
}
