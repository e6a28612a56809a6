// SPDX-License-Identifier: GPL-2.0-only
/* Makes the files that show what is in maps: tables, open spans, and users' maps. */
#include "export/export.h"
#include "instance/internal.h"
#include "state/entries.h"
#include "state/open.h"
#include "state/unfinished.h"

static int table_read(struct table *t, bool with_json, const struct ksyms *ksyms,
		      struct usyms *usyms, struct rows *out)
{
	return rows_collect((struct cells){ &t->format, table_visit, t, with_json }, ksyms, usyms,
			    out);
}

/* Leaves out->span NULL unless the probe's table is to have what is unfinished. */
static int unfinished_get(struct instance *in, const struct probe *probe, struct arena *arena,
			  struct unfinished *out)
{
	u64 stopped_ns = instance_stopped_ns(in);

	assert_mount_locked();
	if (!probe->targets || !probe->targets->def->clauses.actions.unfinished_column ||
	    probe->disabled)
		return 0;
	*out = (struct unfinished){ .table = probe->table,
				    .span = span_get(probe->taken),
				    .kernel = in->host->kernel,
				    .kept = layout_copy(&target_plan(probe->targets, 0)->unfinished,
							arena),
				    .from_ns = max(in->started_ns, probe->switched_on_ns),
				    .until_ns = stopped_ns ?: FOREVER };
	return out->kept ? 0 : -ENOMEM;
}

static int probe_table_read(struct instance *in, const struct probe *probe, struct table *t,
			    bool with_json, const struct ksyms *ksyms, struct rows *out)
{
	struct unfinished u = {};
	struct arena arena = {};
	int ret;

	mount_lock(&in->host->lock);
	ret = unfinished_get(in, probe, &arena, &u);
	mount_unlock(&in->host->lock);
	if (!ret && u.span && u.table == t)
		ret = rows_collect((struct cells){ &t->format, unfinished_visit, &u, with_json },
				   ksyms, in->host->usyms, out);
	else if (!ret)
		ret = table_read(t, with_json, ksyms, in->host->usyms, out);
	out->lost[LOSS_SPAN] = u.unread;
	span_put(u.span);
	arena_free(&arena);
	return ret;
}

static int subject_rows_read(const struct report *r, struct subject_rows *out)
{
	struct instance *in = r->subject.instance;
	const struct probe *probe = r->subject.probe;
	bool with_json = r->style == STYLE_JSON || r->instant;
	u64 lost[LOSSES] = {};
	int ret = -ENOENT;

	if (r->subject.span)
		ret = span_read(r->subject.span, in->host->kernel, &out->open);
	instance_count_missed(in);
	mount_lock(&in->host->lock);
	if (probe && r->instant)
		instant_rows_begin(r->instant, probe);
	subject_losses_add(&r->subject, lost);
	out->ksyms = instance_symbols_get(in);
	out->table = probe ? table_get(probe->table) : NULL;
	mount_unlock(&in->host->lock);
	if (out->table)
		ret = probe_table_read(in, probe, out->table, with_json, out->ksyms, &out->rows);
	else if (!ret)
		ret = open_spans_rows(&out->open, with_json, out->ksyms, in->host->usyms,
				      &out->rows);
	for (int cause = 0; cause < LOSSES; cause++)
		out->rows.lost[cause] += lost[cause];
	if (!ret && probe && r->instant)
		instant_rows_end(r->instant, probe);
	return ret;
}

static int rows_report(struct report *r, rows_printer *print)
{
	const void *of = r->subject.probe ? (void *)r->subject.probe : r->subject.span;
	struct subject_rows own = {}, *s = r->instant ? instant_rows(r->instant) : &own;
	int ret;

	if (r->subject.probe && r->subject.probe->has_trees)
		return trees_report(r, print);
	if (s->of != of) {
		subject_rows_free(s);
		s->of = of;
		s->result = subject_rows_read(r, s);
	}
	ret = s->result;
	if (!ret)
		print(&s->rows, &r->text);
	subject_rows_free(&own);
	return ret;
}

static int open_report(struct report *r, bool is_pretty)
{
	struct instance *in = r->subject.instance;
	struct open_spans open;
	struct ksyms *ksyms;
	int ret = span_read(r->subject.span, in->host->kernel, &open);

	/* No end is seen after a stop, so nothing is known to have grown older since. */
	open.time_ns = instance_stopped_ns(in) ?: open.time_ns;
	mount_lock(&in->host->lock);
	ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
	if (!ret)
		ret = open_spans_print(&open, r->style, is_pretty, ksyms, in->host->usyms,
				       &r->text);
	open_spans_free(&open);
	ksyms_put(ksyms);
	return ret;
}

int report_open(struct report *r)
{
	return open_report(r, false);
}

int report_open_pretty(struct report *r)
{
	return open_report(r, true);
}

int report_map(struct report *r)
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
		ret = entries_print(&map, r->style, ksyms, &r->text);
	user_map_free(&map);
	ksyms_put(ksyms);
	return ret;
}

int report_table(struct report *r)
{
	return rows_report(r, r->style == STYLE_JSON ? rows_print_json : rows_print_table);
}

int report_table_pretty(struct report *r)
{
	return rows_report(r, rows_print_pretty);
}

int report_folded(struct report *r)
{
	return rows_report(r, rows_print_folded);
}

int report_flame(struct report *r)
{
	return rows_report(r, flame_print);
}

/* "metrics" copies what it needs of every probe and span, since any may go meanwhile. */
struct metrics_copy {
	struct arena names;
	struct ksyms *ksyms;
	struct usyms *usyms;
	size_t count;
	struct probe_report reports[LIMIT_PROBES];
	struct table *tables[LIMIT_PROBES];
	size_t span_count;
	struct span_report spans[3 * LIMIT_PROBES];
};

/* Each table's rows fit beside the tables, but all together may not. */
static int rows_load(void *copy, size_t probe)
{
	struct metrics_copy *c = copy;

	if (c->reports[probe].rows.packed)
		return 0;
	for (size_t i = 0; i < c->count && budget_is_short(); i++) {
		struct rows *rows = &c->reports[i].rows;

		rows_free(rows);
		*rows = (struct rows){ .format = rows->format };
	}
	return table_read(c->tables[probe], false, c->ksyms, c->usyms, &c->reports[probe].rows);
}

int report_metrics(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct metrics_copy *c = calloc(1, sizeof(*c));
	struct probe *probe;
	struct span *span;
	int ret;

	if (!c)
		return -ENOMEM;
	instance_count_missed(in);
	mount_lock(&in->host->lock);
	c->ksyms = instance_symbols_get(in);
	c->usyms = in->host->usyms;
	DL_FOREACH(in->probes, probe) {
		c->reports[c->count].name = arena_strdup(&c->names, probe->name);
		probe_counts_add(in, probe, NO_CPU, c->reports[c->count].counts);
		c->reports[c->count].rows.format = probe->table ? &probe->table->format : NULL;
		c->tables[c->count++] = table_get(probe->table);
	}
	DL_FOREACH(in->spans, span) {
		c->spans[c->span_count].name = arena_strdup(&c->names, span->name);
		span_count(span, c->spans[c->span_count++].counts);
	}
	mount_unlock(&in->host->lock);

	ret = c->names.failed ? -ENOMEM :
				metrics_print(c->reports, c->count, rows_load, c, &r->text);
	if (!ret)
		metrics_print_spans(c->spans, c->span_count, &r->text);
	for (size_t i = 0; i < c->count; i++) {
		rows_free(&c->reports[i].rows);
		table_put(c->tables[i]);
	}
	arena_free(&c->names);
	ksyms_put(c->ksyms);
	free(c);
	return ret;
}
