// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "stream/cursor.h"

/* So many chunks hold enough records for the largest read of cat. */
#define CHUNKS_AHEAD 5

static bool takes_history(const struct snapshot *snapshot, int index)
{
	int cpu = snapshot->selection.cpu;

	return cpu == NO_CPU || index == cpu || index == snapshot->store->cpu_count;
}

/* Makes a snapshot that holds its feeds, but has no histories yet. */
static int snapshot_new(struct store *s, struct selection selection, struct snapshot **out)
{
	struct feed *feed;

	*out = calloc(1, sizeof(**out) + (s->cpu_count + 1) * sizeof(struct history));
	if (!*out)
		return -ENOMEM;
	(*out)->refs = 1;
	(*out)->store = s;
	(*out)->selection = selection;
	DL_FOREACH(s->feeds, feed) {
		bool has_records = false;

		for (int i = 0; !has_records && i <= s->cpu_count; i++)
			has_records = takes_history(*out, i) && feed->shares[i].held;
		if (!has_records)
			continue;
		if (vec_add(&(*out)->feeds, feed))
			return -ENOMEM;
		feed->refs++;
	}
	return 0;
}

int snapshot_take(struct store *s, struct selection selection, struct snapshot **out)
{
	int ret = snapshot_new(s, selection, out);

	for (int i = 0; !ret && i <= s->cpu_count; i++) {
		struct history *copy = &(*out)->histories[i];

		if (!takes_history(*out, i))
			continue;
		/* This leaves no gap among a probe's records. If it fails, the counts still hold. */
		spared_trim(s, i, NULL);
		ret = history_copy(&s->histories[i], 0, SIZE_MAX, copy);
		copy->dropped = selection.feed ? selection.feed->shares[i].dropped :
						 s->histories[i].dropped;
	}
	return ret;
}

int snapshot_take_ahead(struct store *s, const struct cursor *c, u64 *horizon_ns,
			struct snapshot **out)
{
	int ret = snapshot_new(s, c->selection, out);

	for (const struct lane *lane = c->lanes; !ret && lane < c->lanes + c->lane_count; lane++) {
		struct history *part = &(*out)->histories[lane->index],
			       *all = &s->histories[lane->index];
		const struct tracefs_record *next;
		const u8 *end;

		ret = history_copy(all, lane->place.position, CHUNKS_AHEAD, part);
		next = (const void *)history_run(all, &(u64){ part->end }, &end);
		if (next)
			*horizon_ns = min(*horizon_ns, next->time_ns);
	}
	return ret;
}

struct snapshot *snapshot_get(struct snapshot *snapshot)
{
	snapshot->refs++;
	return snapshot;
}

void snapshot_put(struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->refs)
		return;
	for (int i = 0; i <= snapshot->store->cpu_count; i++)
		history_free(&snapshot->histories[i]);
	vec_for_each(feed, &snapshot->feeds)
		(*feed)->refs--;
	vec_free(&snapshot->feeds);
	store_collect(snapshot->store);
	free(snapshot);
}

int snapshot_cursor(const struct snapshot *snapshot, struct selection selection, struct cursor *c)
{
	int ret = cursor_init(c, snapshot->store, snapshot->histories, selection);

	if (!ret)
		cursor_begin(c);
	return ret;
}
