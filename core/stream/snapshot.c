// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "stream/snapshot.h"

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

int snapshot_take(struct store *s, struct selection selection, struct snapshot **out)
{
	struct snapshot *snapshot =
		calloc(1, sizeof(*snapshot) + (s->cpu_count + 1) * sizeof(*snapshot->histories));
	int ret;

	if (!snapshot)
		return -ENOMEM;
	snapshot->store = s;
	snapshot->selection = selection;
	ret = feeds_hold(snapshot);
	for (int i = 0; !ret && i <= s->cpu_count; i++)
		if (takes_history(snapshot, i))
			ret = history_copy(&s->histories[i], &snapshot->histories[i]);
	if (ret)
		snapshot_free(snapshot);
	else
		*out = snapshot;
	return ret;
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
