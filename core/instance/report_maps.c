// SPDX-License-Identifier: GPL-2.0-only
/* Makes the files that show what is in maps now: open spans, users' maps, and "metrics". */
#include "export/export.h"
#include "instance/internal.h"
#include "state/entries.h"
#include "state/open.h"

static int open_report(struct report *r, bool is_pretty)
{
	struct instance *in = r->subject.instance;
	struct open_spans open __cleanup(open_spans_free) = {};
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
	struct user_map map __cleanup(user_map_free) = { .fd = -1 };
	struct ksyms *ksyms;
	int ret = -ENOENT;

	mount_lock(&in->host->lock);
	if (probe->targets)
		ret = user_map_copy(&probe->targets->resolution.maps[r->subject.map], &map);
	ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
	if (!ret)
		ret = entries_print(&map, r->style, ksyms, &r->text);
	ksyms_put(ksyms);
	return ret;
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
	struct table *t = c->tables[probe];

	if (c->reports[probe].rows.packed)
		return 0;
	for (size_t i = 0; i < c->count && budget_is_short(); i++) {
		struct rows *rows = &c->reports[i].rows;

		rows_free(rows);
		*rows = (struct rows){ .format = rows->format };
	}
	return rows_collect((struct cells){ &t->format, table_visit, .source = t }, c->ksyms,
			    c->usyms, &c->reports[probe].rows);
}

int report_metrics(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct metrics_copy *c = calloc(1, sizeof(*c));
	int ret;

	if (!c)
		return -ENOMEM;
	instance_count_missed(in);
	mount_lock(&in->host->lock);
	c->ksyms = instance_symbols_get(in);
	c->usyms = in->host->usyms;
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		c->reports[c->count].name = arena_strdup(&c->names, probe->name);
		probe_counts_add(in, probe, NO_CPU, c->reports[c->count].counts);
		c->reports[c->count].rows.format = probe->table ? &probe->table->format : NULL;
		c->tables[c->count++] = table_get(probe->table);
	}
	for (struct span *span = in->spans; span; span = span->next) {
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

int report_span_stats(struct report *r)
{
	u64 counts[SPAN_COUNTERS];

	assert_mount_locked();
	span_count(r->subject.span, counts);
	for (int i = 0; i < SPAN_COUNTERS; i++)
		text_printf(&r->text, "%s %llu\n", span_counter_names[i], counts[i]);
	return 0;
}
