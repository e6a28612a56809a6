// SPDX-License-Identifier: GPL-2.0-only
#include "stream/cursor.h"

int cursor_init(struct cursor *c, const struct store *s, const struct history *histories,
		struct selection selection)
{
	size_t count = selection.cpu == NO_CPU ? s->cpu_count + 1 : 2;

	*c = (struct cursor){
		.selection = selection,
		.layouts = s->layouts,
		.histories = histories,
		.is_on_store = histories == s->histories,
		.lane_count = count,
		.lanes = calloc(count, sizeof(*c->lanes)),
		.heap = calloc(count, sizeof(struct lane *)),
	};
	if (!c->lanes || !c->heap)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct lane *lane = &c->lanes[i];

		lane->cpu = i + 1 == count ? NO_CPU : max(selection.cpu, 0) + (int)i;
		lane->index = store_index(s, lane->cpu);
	}
	return 0;
}

void cursor_free(struct cursor *c)
{
	free(c->lanes);
	free(c->heap);
}

static bool is_selected(const struct cursor *c, const struct lane *lane)
{
	const struct tracefs_record *record = lane->head;
	const struct feed *feed;

	if (record->id == ID_CLEARED)
		return false;
	/* A note about a whole probe belongs in no CPU's files. */
	if (lane->cpu == NO_CPU && c->selection.cpu != NO_CPU)
		return !record_feed(c->layouts, record);
	if (!c->selection.feed)
		return true;
	feed = record_feed(c->layouts, record);
	return !feed || feed == c->selection.feed;
}

/* Sets the head to the first selected record from at on. */
static void lane_seek(const struct cursor *c, struct lane *lane, const u8 *at)
{
	for (;;) {
		if (at == lane->run_end)
			at = history_run(&c->histories[lane->index], &lane->place.position,
					 &lane->run_end);
		lane->head = (const void *)at;
		if (!at || is_selected(c, lane))
			return;
		if (!c->selection.feed)
			lane->place.weight += record_weight(lane->head);
		lane->place.position += TRACEFS_PADDED(lane->head->size);
		at += TRACEFS_PADDED(lane->head->size);
	}
}

/* Returns the weight of the selected records that have gone before the lane got to them. */
static u64 lane_gap(const struct cursor *c, struct lane *lane)
{
	const struct history *h = &c->histories[lane->index];
	const struct feed *feed = c->selection.feed;
	const struct weights *weights = feed ? &feed->shares[lane->index].weights : &h->weights;
	u64 reached;

	/* A CPU's files take nothing that has a weight from the notes' history. */
	if (lane->cpu == NO_CPU && c->selection.cpu != NO_CPU)
		return 0;
	/* Only a cursor on the store reads the counts, which change under the mount lock. */
	if (!c->is_on_store)
		return lane->place.weight ? 0 : h->dropped;
	reached = lane->place.weight = max(lane->place.weight, weights->cleared);
	for (size_t i = history_spared_find(h, lane->place.position); i < h->spared.count; i++) {
		const struct tracefs_record *record = spared_record(&h->spared, i);

		if (!feed || record_feed(c->layouts, record) == feed)
			reached += record_weight(record);
	}
	return max(weights->evicted, reached) - reached;
}

static void lane_begin(const struct cursor *c, struct lane *lane)
{
	u64 gap = lane_gap(c, lane), position = lane->place.position;
	const u8 *end;

	if (!gap) {
		lane_seek(c, lane, lane->run_end);
		return;
	}
	/* The note goes before the next record that the history still has. */
	lane->head = (const void *)history_run(&c->histories[lane->index], &position, &end);
	lane->lost = (struct tracefs_record){
		.size = sizeof(lane->lost),
		.id = ID_LOST_HISTORY,
		.site = gap,
		.time_ns = lane->head ? lane->head->time_ns : now_ns(),
	};
	lane->head = &lane->lost;
}

static bool is_earlier(const struct lane *a, const struct lane *b)
{
	return a->head->time_ns < b->head->time_ns;
}

void cursor_heap_sink(struct cursor *c, size_t at)
{
	struct lane *lane = c->heap[at];

	for (size_t child; (child = 2 * at + 1) < c->heap_count; at = child) {
		child += child + 1 < c->heap_count &&
			 is_earlier(c->heap[child + 1], c->heap[child]);
		if (!is_earlier(c->heap[child], lane))
			break;
		c->heap[at] = c->heap[child];
	}
	c->heap[at] = lane;
}

void cursor_begin(struct cursor *c)
{
	u64 first_ns = FOREVER;

	c->heap_count = 0;
	for (struct lane *lane = c->lanes; lane < c->lanes + c->lane_count; lane++) {
		lane_begin(c, lane);
		if (!lane->head)
			continue;
		c->heap[c->heap_count++] = lane;
		first_ns = min(first_ns, lane->head->time_ns);
	}
	/* A snapshot's notes of what it lacks are dated so that they come before all that it has. */
	for (size_t i = 0; !c->is_on_store && i < c->heap_count; i++)
		c->heap[i]->lost.time_ns = first_ns - !!first_ns;
	for (size_t at = c->heap_count / 2; at--;)
		cursor_heap_sink(c, at);
}

void cursor_advance_slowly(struct cursor *c)
{
	struct lane *lane = c->heap[0];
	const struct tracefs_record *record = lane->head;
	size_t size = TRACEFS_PADDED(record->size);

	if (unlikely(record == &lane->lost)) {
		lane->place.weight += record->site;
		c->unread += record->site;
		lane_seek(c, lane, lane->run_end);
	} else {
		lane->place.weight += record_weight(record);
		lane->place.position += size;
		lane_seek(c, lane, (const u8 *)record + size);
	}
	if (!lane->head)
		c->heap[0] = c->heap[--c->heap_count];
	if (c->heap_count > 1)
		cursor_heap_sink(c, 0);
}
