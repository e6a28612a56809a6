// SPDX-License-Identifier: GPL-2.0-only
/* Files made of what is in maps: tables, open spans, and the maps of users' objects. */
#include <utlist.h>

#include "export/export.h"
#include "instance/internal.h"
#include "instance/reports.h"
#include "state/entries.h"
#include "state/open.h"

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
	mount_lock(&in->host->lock);
	ksyms = instance_symbols_get(in);
	table = r->subject.probe ? table_get(r->subject.probe->table) : NULL;
	mount_unlock(&in->host->lock);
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

	mount_lock(&in->host->lock);
	ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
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

	mount_lock(&in->host->lock);
	if (probe->targets)
		ret = user_map_copy(&probe->targets->resolution.maps[r->subject.map], &map);
	ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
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

int report_table(struct report *r)
{
	return rows_report(r, rows_print_table);
}

int report_table_json(struct report *r)
{
	return rows_report(r, rows_print_json);
}

static int stacks_report(struct report *r, rows_printer *print)
{
	if (r->subject.probe && probe_has_trees(r->subject.probe))
		return trees_report(r->subject.instance, r->subject.probe, print, &r->text);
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
	mount_lock(&in->host->lock);
	ksyms = instance_symbols_get(in);
	ret = census_take(c, in);
	mount_unlock(&in->host->lock);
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
