// SPDX-License-Identifier: GPL-2.0-only
/* Takes instants, and makes the files that show what is counted or in maps, then or at present. */
#include "export/export.h"
#include "instance/internal.h"
#include "state/open.h"

/* These are a subject's rows, with all that they point into. */
struct subject_rows {
	const void *of; /* the probe or the span; NULL until they are read */
	int result;
	struct rows rows;
	struct open_spans open;
	struct table *table;
};

struct probe_instant {
	struct probe *probe;
	struct snapshot *snapshot;
	u64 counts[COUNTERS];
	s64 excess; /* the hits that its snapshot or table has beyond the counters */
};

struct instant {
	struct instance *instance;
	u64 time_ns;
	struct snapshot *snapshot;
	vec(struct probe_instant) probes;
	struct subject_rows rows; /* those read last, so that all forms of a table agree */
};

static struct probe_instant *probe_find(const struct instant *instant, const struct probe *probe)
{
	vec_for_each(p, &instant->probes)
		if (p->probe == probe)
			return p;
	return NULL;
}

int instant_take(struct instance *in, struct instant **out)
{
	struct instant *instant = *out = calloc(1, sizeof(**out));
	int ret;

	assert_mount_locked();
	if (!instant)
		return -ENOMEM;
	instant->instance = in;
	instant->time_ns = now_ns();
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		struct probe_instant *p = vec_push(&instant->probes);

		if (!p)
			return -ENOMEM;
		p->probe = probe;
		probe_counts_add(in, probe, NO_CPU, p->counts);
	}
	ret = subject_snapshot(&(struct subject){ in, .cpu = NO_CPU }, NULL, &instant->snapshot);
	vec_for_each(p, &instant->probes) {
		struct feed *feed = &p->probe->feed;
		struct selection own = { NO_CPU, feed };
		u64 noted = 0; /* the probe's losses that the store has had notes for */

		ret = ret ?: snapshot_take(&in->store, own, &p->snapshot);
		for (struct share *s = feed->shares; s <= feed->shares + in->store.cpu_count; s++)
			noted += s->noted.all - s->cleared.all + s->sent_lost;
		p->counts[COUNT_LOST] = max(p->counts[COUNT_LOST], noted);
	}
	return ret;
}

int subject_snapshot(const struct subject *subject, const struct instant *instant,
		     struct snapshot **out)
{
	struct instance *in = subject->instance;

	assert_mount_locked();
	*out = NULL;
	if (!instant)
		return drain_for_snapshot(&in->drain) ?:
			       snapshot_take(&in->store, selection_of(subject), out);
	*out = snapshot_get(subject->probe ? probe_find(instant, subject->probe)->snapshot :
					     instant->snapshot);
	return 0;
}

static void recorded_agree(struct instance *in, struct probe_instant *p, u64 found)
{
	u64 now[COUNTERS] = {}, *recorded = &p->counts[COUNT_RECORDED];

	hold_mount();
	if (p->probe->feed.state)
		probe_counts_add(in, p->probe, NO_CPU, now);
	*recorded = max(*recorded, min(found, now[COUNT_RECORDED]));
	p->excess = (s64)(found - *recorded);
}

int instant_settle(struct instant *instant)
{
	vec_for_each(p, &instant->probes) {
		struct cursor c __cleanup(cursor_free) = {};
		u64 hits = 0; /* the records, and the hits that the @lost lines stand for */
		int cpu;

		if (!p->probe->feed.makes_records)
			continue;
		if (snapshot_cursor(p->snapshot, p->snapshot->selection, &c))
			return -ENOMEM;
		for (const struct tracefs_record *r; (r = cursor_peek(&c, &cpu));
		     cursor_advance(&c))
			hits += r->id == ID_LOST_HISTORY ? r->site : record_weight(r);
		recorded_agree(instant->instance, p, hits - min(hits, p->counts[COUNT_LOST]));
	}
	return 0;
}

static void subject_rows_free(struct subject_rows *s)
{
	rows_free(&s->rows);
	open_spans_free(&s->open);
	table_put(s->table);
	*s = (struct subject_rows){};
}

void instant_finish(struct instant *instant, struct text *out)
{
	subject_rows_free(&instant->rows);
	seconds_print("time", instant->time_ns, out);
	seconds_print("until", now_ns(), out);
	vec_for_each(p, &instant->probes)
		if (p->excess)
			text_printf(out, "differs %s %+lld\n", p->probe->name, p->excess);
}

void instant_free(struct instant *instant)
{
	if (!instant)
		return;
	vec_for_each(p, &instant->probes)
		snapshot_put(p->snapshot);
	vec_free(&instant->probes);
	snapshot_put(instant->snapshot);
	free(instant);
}

/* Returns false if the report is of an instant that came before the probe. */
static bool counts_add(const struct report *r, const struct probe *probe, u64 out[COUNTERS])
{
	const struct probe_instant *then = r->instant ? probe_find(r->instant, probe) : NULL;

	if (!r->instant)
		probe_counts_add(r->subject.instance, probe, r->subject.cpu, out);
	for (int i = 0; then && i < COUNTERS; i++)
		out[i] += then->counts[i];
	return then || !r->instant;
}

int report_profile(struct report *r)
{
	struct instance *in = r->subject.instance;
	int width = strlen("probe");

	if (!r->instant)
		instance_count_missed(in);
	hold_mount();
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		width = max(width, (int)strlen(probe->name));
	text_printf(&r->text, "%-*s %10s", width, "probe", "hits");
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&r->text, " %10s", counter_names[i]);
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		u64 counts[COUNTERS] = {};

		if (!counts_add(r, probe, counts))
			continue;
		text_printf(&r->text, "\n%-*s %10llu", width, probe->name, counts_hits(counts));
		for (int i = 0; i < COUNTERS; i++)
			text_printf(&r->text, " %10llu", counts[i]);
	}
	text_putc(&r->text, '\n');
	return 0;
}

int report_stats(struct report *r)
{
	const struct subject *subject = &r->subject;
	struct instance *in = subject->instance;
	u64 counts[COUNTERS] = {};
	bool found = !subject->probe;

	if (!r->instant)
		instance_count_missed(in);
	hold_mount();
	if (subject->cpu != NO_CPU)
		memcpy(counts, in->cpus[subject->cpu].retired, sizeof(counts));
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		if (!subject->probe || probe == subject->probe)
			found |= counts_add(r, probe, counts);
	text_printf(&r->text, "hits %llu\n", counts_hits(counts));
	for (int i = 0; i < COUNTERS; i++)
		text_printf(&r->text, "%s %llu\n", counter_names[i], counts[i]);
	return found ? 0 : -ENOENT;
}

/* Sums a g probe's held trees into rows, or with no printer writes the records as a trace.dat. */
static int records_report(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct snapshot *snapshot;
	int ret;

	mount_lock();
	ret = subject_snapshot(&r->subject, r->instant, &snapshot);
	r->ksyms = instance_symbols_get(in);
	mount_unlock();
	if (!ret && r->print)
		ret = trees_sum_print(snapshot, r->subject.probe->name, r->ksyms, r->print,
				      &r->text);
	else if (!ret)
		ret = tracedat_write(snapshot, r->ksyms, in->host->usyms, &r->head, &r->text);
	hold_mount();
	snapshot_put(snapshot);
	return ret;
}

int report_tracedat(struct report *r)
{
	instance_count_missed(r->subject.instance);
	return records_report(r);
}

/* Leaves out->span NULL unless the probe's table is to have what is unfinished. */
static int unfinished_get(struct instance *in, const struct probe *probe, struct arena *arena,
			  struct unfinished *out)
{
	const struct target *t = probe->targets;

	assert_mount_locked();
	if (!t || !t->def->clauses.actions.unfinished_column || probe->disabled)
		return 0;
	*out = (struct unfinished){ probe->table, span_get(probe->taken),
				    .kernel = in->host->kernel };
	out->kept = layout_copy(&t->resolution.attachments[0]->plan->unfinished, arena);
	out->from_ns = max(in->started_ns, probe->switched_on_ns);
	out->until_ns = instance_stopped_ns(in) ?: FOREVER;
	return out->kept ? 0 : -ENOMEM;
}

static int subject_rows_read(struct report *r, struct subject_rows *out)
{
	struct instance *in = r->subject.instance;
	const struct probe *probe = r->subject.probe;
	struct probe_instant *then = probe && r->instant ? probe_find(r->instant, probe) : NULL;
	struct arena arena __cleanup(arena_free) = {};
	struct rows *rows = &out->rows;
	struct unfinished u = {};
	u64 hits = 0;
	int ret = probe ? -ENOENT : span_read(r->subject.span, in->host->kernel, &out->open);

	instance_count_missed(in);
	mount_lock();
	if (then && probe->feed.state) {
		memset(then->counts, 0, sizeof(then->counts));
		probe_counts_add(in, probe, NO_CPU, then->counts);
	}
	r->ksyms = instance_symbols_get(in);
	*rows = (struct rows){ NULL, r->ksyms, in->host->usyms,
			       .with_json = r->style == STYLE_JSON || r->instant };
	subject_losses_add(&r->subject, rows->lost);
	if (probe && probe->table) {
		out->table = table_get(probe->table);
		rows->format = &out->table->format;
		ret = unfinished_get(in, probe, &arena, &u);
	}
	mount_unlock();

	if (u.span)
		ret = ret ?: rows_collect(rows, unfinished_visit, &u);
	else if (probe)
		ret = ret ?: rows_collect(rows, table_visit, out->table);
	else
		ret = ret ?: open_spans_rows(&out->open, rows);
	span_put(u.span);
	rows->lost[LOSS_SPAN] += u.unread;
	if (ret || !then)
		return ret;
	for (size_t i = 0; i < rows->count; i++)
		hits += rows_at(rows, i)->count;
	recorded_agree(in, then, hits);
	return 0;
}

int report_table(struct report *r)
{
	const void *of = r->subject.probe ? (void *)r->subject.probe : r->subject.span;
	struct subject_rows own __cleanup(subject_rows_free) = {};
	struct subject_rows *s = r->instant ? &r->instant->rows : &own;

	if (r->subject.probe && r->subject.probe->has_trees)
		return records_report(r);
	if (s->of != of) {
		subject_rows_free(s);
		s->of = of;
		s->result = subject_rows_read(r, s);
	}
	if (!s->result)
		r->print(&s->rows, &r->text);
	return s->result;
}

int report_open(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct open_spans open __cleanup(open_spans_free) = {};
	int ret = span_read(r->subject.span, in->host->kernel, &open);

	if (ret)
		return ret;
	/* No end is seen after a stop, so nothing is known to have grown older since. */
	open.time_ns = instance_stopped_ns(in) ?: open.time_ns;
	mount_lock();
	r->ksyms = instance_symbols_get(in);
	mount_unlock();
	return open_spans_print(&open, r->style, r->print == rows_print_pretty, r->ksyms,
				in->host->usyms, &r->text);
}

int report_map(struct report *r)
{
	struct instance *in = r->subject.instance;
	const struct probe *probe = r->subject.probe;
	struct user_map map __cleanup(user_map_free) = { .fd = -1 };
	int ret = -ENOENT;

	mount_lock();
	if (probe->targets)
		ret = user_map_copy(&probe->targets->resolution.maps[r->subject.map], &map);
	r->ksyms = instance_symbols_get(in);
	mount_unlock();
	return ret ?: entries_print(&map, r->style, r->ksyms, &r->text);
}

/* "metrics" copies what it needs of every probe and span, since any may go meanwhile. */
int report_metrics(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct arena arena __cleanup(arena_free) = {};
	struct metered *probes = NULL, *spans = NULL, *m;
	size_t probe_count = 0, spans_count = 0;
	int ret;

	instance_count_missed(in);
	mount_lock();
	r->ksyms = instance_symbols_get(in);
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		m = arena_push(&arena, probes, probe_count);
		if (!m)
			break;
		m->name = arena_strdup(&arena, probe->name);
		m->table = table_get(probe->table);
		m->rows = (struct rows){ .ksyms = r->ksyms, .usyms = in->host->usyms };
		m->rows.format = m->table ? &m->table->format : NULL;
		probe_counts_add(in, probe, NO_CPU, m->counts);
	}
	for (struct span *span = in->spans; span; span = span->next) {
		m = arena_push(&arena, spans, spans_count);
		if (!m)
			break;
		m->name = arena_strdup(&arena, span->name);
		span_count(span, m->counts);
	}
	mount_unlock();

	ret = arena.failed ? -ENOMEM : metrics_print(probes, probe_count, &r->text);
	if (!ret)
		metrics_print_spans(spans, spans_count, &r->text);
	for (size_t i = 0; i < probe_count; i++) {
		rows_free(&probes[i].rows);
		table_put(probes[i].table);
	}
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
