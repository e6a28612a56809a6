// SPDX-License-Identifier: GPL-2.0-only
#include "stream/snapshot.h"

int snapshot_take(struct store *s, struct selection selection, struct snapshot **out)
{
	struct snapshot *snapshot =
		calloc(1, sizeof(*snapshot) + (s->cpu_count + 1) * sizeof(*snapshot->histories));
	int ret = 0;

	if (!snapshot)
		return -ENOMEM;
	snapshot->store = s;
	snapshot->selection = selection;
	s->pins++;
	for (int i = 0; !ret && i <= s->cpu_count; i++)
		if (selection.cpu == NO_CPU || i == selection.cpu || i == s->cpu_count)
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
	snapshot->store->pins--;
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
