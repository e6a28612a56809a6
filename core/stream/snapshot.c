// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "stream/snapshot.h"

/* Enough records for the largest read of cat. */
#define CHUNKS_AHEAD 5

static bool takes_history(const struct snapshot *snapshot, int index)
{
	int cpu = snapshot->selection.cpu;

	return cpu == NO_CPU || index == cpu || index == snapshot->store->cpu_count;
}

static bool has_records_of(const struct snapshot *snapshot, const struct feed *feed)
{
	for (int i = 0; i <= snapshot->store->cpu_count; i++)
		if (takes_history(snapshot, i) && feed->shares[i].held)
			return true;
	return false;
}

static int feeds_hold(struct snapshot *snapshot)
{
	struct feed *feed, **held;

	DL_FOREACH(snapshot->store->feeds, feed) {
		if (!has_records_of(snapshot, feed))
			continue;
		held = vec_push(&snapshot->feeds);
		if (!held)
			return -ENOMEM;
		*held = feed;
		feed->refs++;
	}
	return 0;
}

/* With no histories yet. Free *out whatever it returns. */
static int snapshot_new(struct store *s, struct selection selection, struct snapshot **out)
{
	*out = calloc(1, sizeof(**out) + (s->cpu_count + 1) * sizeof(struct history));
	if (!*out)
		return -ENOMEM;
	(*out)->store = s;
	(*out)->selection = selection;
	return feeds_hold(*out);
}

static int snapshot_finish(struct snapshot *snapshot, int ret, struct snapshot **out)
{
	if (ret)
		snapshot_free(snapshot);
	else
		*out = snapshot;
	return ret;
}

int snapshot_take(struct store *s, struct selection selection, struct snapshot **out)
{
	struct snapshot *snapshot;
	int ret = snapshot_new(s, selection, &snapshot);

	for (int i = 0; !ret && i <= s->cpu_count; i++)
		if (takes_history(snapshot, i))
			ret = history_copy(&s->histories[i], 0, SIZE_MAX, &snapshot->histories[i]);
	return snapshot_finish(snapshot, ret, out);
}

int snapshot_take_ahead(struct store *s, const struct cursor *c, u64 *horizon_ns,
			struct snapshot **out)
{
	struct snapshot *snapshot;
	int ret = snapshot_new(s, c->selection, &snapshot);

	for (const struct lane *lane = c->lanes; !ret && lane < c->lanes + c->lane_count; lane++) {
		struct history *part = &snapshot->histories[lane->index];
		const struct tracefs_record *next;
		const u8 *end;

		ret = history_copy(lane->history, lane->place.position, CHUNKS_AHEAD, part);
		next = (const void *)history_run(lane->history, &(u64){ part->end }, &end);
		if (next)
			*horizon_ns = min(*horizon_ns, next->time_ns);
	}
	return snapshot_finish(snapshot, ret, out);
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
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
