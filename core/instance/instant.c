// SPDX-License-Identifier: GPL-2.0-only
#include "instance/instant.h"
#include "instance/internal.h"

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
	struct subject_rows rows;
};

static struct probe_instant *probe_find(const struct instant *instant, const struct probe *probe)
{
	vec_for_each(p, &instant->probes)
		if (p->probe == probe)
			return p;
	return NULL;
}

static void counts_read(const struct instance *in, struct probe_instant *p)
{
	memset(p->counts, 0, sizeof(p->counts));
	probe_counts_add(in, p->probe, NO_CPU, p->counts);
}

/* Returns how many of a probe's losses the store has had notes for. */
static u64 losses_noted(const struct store *s, const struct feed *feed)
{
	u64 sum = 0;

	for (const struct share *share = feed->shares; share <= feed->shares + s->cpu_count;
	     share++)
		sum += share->noted.all - share->cleared.all + share->sent_lost;
	return sum;
}

int instant_take(struct instance *in, struct instant **out)
{
	struct instant *instant = *out = calloc(1, sizeof(**out));
	struct probe *probe;
	int ret;

	assert_mount_locked();
	if (!instant)
		return -ENOMEM;
	instant->instance = in;
	instant->time_ns = now_ns();
	DL_FOREACH(in->probes, probe) {
		struct probe_instant *p = vec_push(&instant->probes);

		if (!p)
			return -ENOMEM;
		*p = (struct probe_instant){ .probe = probe };
		counts_read(in, p);
	}
	ret = subject_snapshot(&(struct subject){ in, .cpu = NO_CPU }, NULL, &instant->snapshot);
	vec_for_each(p, &instant->probes) {
		struct feed *feed = &p->probe->feed;

		if (!ret)
			ret = snapshot_take(&in->store, (struct selection){ NO_CPU, feed },
					    &p->snapshot);
		p->counts[COUNT_LOST] = max(p->counts[COUNT_LOST], losses_noted(&in->store, feed));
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

	mount_lock(&in->host->lock);
	if (p->probe->feed.state)
		probe_counts_add(in, p->probe, NO_CPU, now);
	mount_unlock(&in->host->lock);
	*recorded = max(*recorded, min(found, now[COUNT_RECORDED]));
	p->excess = (s64)(found - *recorded);
}

/* Counts a snapshot's records, and the hits that its @lost lines stand for. */
static int hits_count(const struct snapshot *snapshot, u64 *out)
{
	const struct tracefs_record *record;
	struct cursor c;
	int cpu, ret = snapshot_cursor(snapshot, snapshot->selection, &c);

	for (*out = 0; !ret && (record = cursor_peek(&c, &cpu)); cursor_advance(&c))
		*out += record->id == ID_LOST_HISTORY ? record->site : record_weight(record);
	cursor_free(&c);
	return ret;
}

int instant_settle(struct instant *instant)
{
	vec_for_each(p, &instant->probes) {
		u64 hits;

		if (!p->probe->feed.makes_records)
			continue;
		if (hits_count(p->snapshot, &hits))
			return -ENOMEM;
		recorded_agree(instant->instance, p, hits - min(hits, p->counts[COUNT_LOST]));
	}
	return 0;
}

const u64 *instant_counts(const struct instant *instant, const struct probe *probe)
{
	const struct probe_instant *p = probe_find(instant, probe);

	return p ? p->counts : NULL;
}

void subject_rows_free(struct subject_rows *s)
{
	rows_free(&s->rows);
	open_spans_free(&s->open);
	table_put(s->table);
	ksyms_put(s->ksyms);
	*s = (struct subject_rows){};
}

struct subject_rows *instant_rows(struct instant *instant)
{
	return &instant->rows;
}

void instant_rows_begin(struct instant *instant, const struct probe *probe)
{
	vec_for_each(p, &instant->probes)
		if (p->probe == probe && probe->feed.state)
			counts_read(instant->instance, p);
}

void instant_rows_end(struct instant *instant, const struct probe *probe)
{
	const struct rows *rows = &instant->rows.rows;
	u64 hits = 0;

	for (size_t i = 0; i < rows->count; i++)
		hits += rows_at(rows, i)->count;
	recorded_agree(instant->instance, probe_find(instant, probe), hits);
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
