// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>
#include <utlist.h>

#include "stream/store.h"

#define LAYOUTS_SIZE (LAYOUT_IDS * sizeof(struct layout *))

int store_init(struct store *s, int cpu_count, size_t history_size)
{
	/* The array is mapped, so that only the ids in use cost memory. */
	void *layouts = mmap(NULL, LAYOUTS_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*s = (struct store){
		.cpu_count = cpu_count,
		.histories = calloc(cpu_count + 1, sizeof(*s->histories)),
		.note_shares = calloc(cpu_count + 1, sizeof(*s->note_shares)),
		.layouts = layouts == MAP_FAILED ? NULL : layouts,
	};
	if (!s->histories || !s->note_shares || !s->layouts)
		return -ENOMEM;
	for (int i = 0; i <= cpu_count; i++)
		history_init(&s->histories[i], history_size);
	return 0;
}

static void feed_release(struct store *s, struct feed *feed)
{
	for (int id = 0; feed->id && id < ID_FIRST_NOTE; id++)
		if (s->layouts[id] && s->layouts[id]->feed == feed)
			s->layouts[id] = NULL;
	DL_DELETE(s->feeds, feed);
	free(feed->shares);
	feed->release(feed);
}

void store_free(struct store *s)
{
	while (s->feeds)
		feed_release(s, s->feeds);
	for (int i = 0; s->histories && i <= s->cpu_count; i++)
		history_free(&s->histories[i]);
	free(s->histories);
	free(s->note_shares);
	if (s->layouts)
		munmap(s->layouts, LAYOUTS_SIZE);
}

int store_feed_add(struct store *s, struct feed *feed)
{
	feed->shares = calloc(s->cpu_count + 1, sizeof(*feed->shares));
	if (!feed->shares)
		return -ENOMEM;
	for (int i = 0; i <= s->cpu_count; i++)
		feed->shares[i].start = s->histories[i].end;
	DL_APPEND(s->feeds, feed);
	return 0;
}

int store_layout_add(struct store *s, struct feed *feed, struct layout *layout)
{
	/* Ids are given in turn, so that none is reused soon. The id 0 is the doorbell's. */
	for (int tries = 1; tries < ID_FIRST_NOTE; tries++) {
		s->next_id = s->next_id % (ID_FIRST_NOTE - 1) + 1;
		if (s->layouts[s->next_id])
			continue;
		layout->id = s->next_id;
		layout->serial = ++s->next_serial;
		layout->feed = feed;
		feed->id = feed->id ?: layout->id;
		s->layouts[layout->id] = layout;
		return 0;
	}
	return -ENOSPC;
}

void store_collect(struct store *s)
{
	struct feed *feed, *next;

	DL_FOREACH_SAFE(s->feeds, feed, next) {
		bool is_needed = feed->state || feed->refs || feed->in_rings;

		for (int i = 0; !is_needed && i <= s->cpu_count; i++)
			is_needed = feed->shares[i].held;
		if (!is_needed)
			feed_release(s, feed);
	}
}

/*
 * Evicts a record from that position, and count - 1 like it that follow. Nothing is spared once
 * *spares is false, which it becomes when memory runs out.
 */
static inline void records_evict(struct store *s, int index, const struct tracefs_record *record,
				 u64 count, u64 position, bool *spares)
{
	struct history *h = &s->histories[index];
	struct share *share = store_share(s, index, record);
	u64 weight = record_weight(record), size = TRACEFS_PADDED(record->size), older;
	const struct feed *feed;

	h->weights.evicted += weight * count;
	if (!share)
		return;
	share->weights.evicted += weight * count;
	older = min(count, max(share->held - share->spared, SPARED_RECORDS) - SPARED_RECORDS);
	share_drop(share, h, older, older * weight);
	if (likely(older == count))
		return;
	/* A removed probe must go in the end, since it has memory and ids. */
	feed = record_feed(s->layouts, record);
	for (u64 at = older * size; at < count * size; at += size) {
		if (*spares && (!feed || feed->state)) {
			*spares = spared_add(s, index, (const void *)record + at, position + at);
			if (*spares)
				continue;
		}
		share_drop(share, h, 1, weight);
	}
}

static void chunk_evicted(void *store, struct history *h, const struct chunk *chunk)
{
	struct store *s = store;
	int index = (int)(h - s->histories);
	bool spares = true;

	for (size_t at = 0, size, count; at < chunk->used; at += count * size) {
		const u8 *first = (const u8 *)chunk->data + at;
		const struct tracefs_record *record = (const void *)first;

		size = TRACEFS_PADDED(record->size);
		count = record->id < ID_FIRST_NOTE ? records_alike(first, size, chunk->used - at) :
						     1;
		records_evict(s, index, record, count, h->start + at, &spares);
	}
}

/* Appends records across chunks. With no memory at all, each is evicted as it comes. */
static noinline void append_slowly(struct store *s, int index, const struct tracefs_record *record,
				   size_t count)
{
	size_t size = TRACEFS_PADDED(record->size);
	struct history *h = &s->histories[index];

	for (size_t taken; count; count -= taken) {
		if (!history_room(h, size))
			history_extend(h, chunk_evicted, s);
		taken = max(min(count, history_room(h, size)), 1);
		if (!history_append(h, record, taken * size))
			records_evict(s, index, record, 1, 0, &(bool){ false });
		record = (const void *)((const u8 *)record + taken * size);
	}
}

/* Appends count records, whose weights add up to "weight". */
static inline void append(struct store *s, int index, struct share *share,
			  const struct tracefs_record *record, size_t count, u64 weight)
{
	struct history *h = &s->histories[index];

	h->weights.appended += weight;
	share->weights.appended += weight;
	share->held += count;
	if (unlikely(!history_append(h, record, count * TRACEFS_PADDED(record->size))))
		append_slowly(s, index, record, count);
}

void store_note(struct store *s, int cpu, u16 id, const struct feed *feed, u64 value, u64 time_ns,
		const char *text)
{
	int index = store_index(s, cpu);
	size_t length = text ? strnlen(text, LIMIT_LINE) : 0;
	struct {
		struct tracefs_record head;
		char text[LIMIT_LINE];
	} note;

	note.head = (struct tracefs_record){ .size = sizeof(note.head) + length,
					     .id = id,
					     .lost = feed ? feed->id : 0,
					     .site = value,
					     .time_ns = time_ns };
	memset(note.text, 0, TRACEFS_PADDED(length));
	memcpy(note.text, text ?: "", length);
	append(s, index, store_share(s, index, &note.head), &note.head, 1,
	       record_weight(&note.head));
}

/*
 * A record says only how many hits were lost before it, and the counters of the causes may be ahead
 * of that. So where causes mix, the ring's part can come late, but each cause's sum is exact.
 */
void store_note_lost(struct store *s, int cpu, struct feed *feed, u64 lost, u64 time_ns)
{
	struct losses *noted = &feed->shares[cpu].noted;

	for (int cause = LOSS_MISSED - 1; noted->all < lost; cause--) {
		u64 count = lost - noted->all;

		if (cause != LOSS_RING && !feed->state)
			continue;
		if (cause != LOSS_RING)
			count = min(count, load_acquire(&feed->state->cpus[cpu].lost_by[cause]) -
						   noted->by[cause]);
		if (count)
			store_note(s, cpu, ID_LOST + cause, feed, count, time_ns, NULL);
		noted->all += count;
		noted->by[cause] += count;
	}
}

/* Gives each record the $time that its program read, not the transport's later time stamp. */
static noinline void append_with_own_time(struct store *s, int cpu, const struct layout *layout,
					  const struct tracefs_record *record, size_t count)
{
	size_t size = TRACEFS_PADDED(record->size);
	u64 words[TRACEFS_RECORD_MAX / sizeof(u64)];
	struct tracefs_record *copy = (void *)words;

	for (size_t i = 0; i < count; i++) {
		memcpy(copy, (const u8 *)record + i * size, size);
		copy->time_ns = words[(sizeof(*copy) + layout->time) / sizeof(u64)];
		append(s, cpu, &layout->feed->shares[cpu], copy, 1, 1);
	}
}

void store_accept(struct store *s, int cpu, const struct tracefs_record *record, size_t count)
{
	const struct layout *layout = s->layouts[record->id];
	struct share *share;
	s32 gap;

	if (unlikely(!record_is_whole(record, layout)))
		return;
	share = &layout->feed->shares[cpu];
	gap = (s32)(record->lost - (u32)share->noted.all);
	if (unlikely(gap > 0))
		store_note_lost(s, cpu, layout->feed, share->noted.all + gap, record->time_ns);
	layout->feed->records += count;
	if (unlikely(layout->has_time))
		append_with_own_time(s, cpu, layout, record, count);
	else
		append(s, cpu, share, record, count, count);
}

struct share *store_accept_own(struct store *s, int cpu, const struct tracefs_record *record)
{
	struct share *share = &s->layouts[record->id]->feed->shares[store_index(s, cpu)];

	append(s, store_index(s, cpu), share, record, 1, 1);
	return share;
}

static void share_empty(struct share *share)
{
	share->weights.cleared = share->weights.evicted = share->weights.appended;
	share->held = share->spared = share->dropped = 0;
}

void store_empty(struct store *s, int index)
{
	struct history *h = &s->histories[index];
	struct feed *feed;

	history_empty(h);
	h->weights.cleared = h->weights.evicted = h->weights.appended;
	share_empty(&s->note_shares[index]);
	DL_FOREACH(s->feeds, feed)
		share_empty(&feed->shares[index]);
}

void store_clear(struct store *s)
{
	struct feed *feed;

	for (int i = 0; i <= s->cpu_count; i++)
		store_empty(s, i);
	DL_FOREACH(s->feeds, feed) {
		feed->records = 0;
		feed->in_rings &= feed->state != NULL;
	}
	store_collect(s);
}

/* A cleared record keeps its weight, so that readers of the whole history see no gap. */
static int records_clear(struct store *s, int index, struct feed *feed)
{
	struct history *h = &s->histories[index];
	struct tracefs_record *record;
	u64 position = h->start;
	const u8 *end;

	if (history_unshare(h))
		return -ENOMEM;
	for (u8 *at; (at = (u8 *)history_run(h, &position, &end));) {
		for (position += end - at; at < end; at += TRACEFS_PADDED(record->size)) {
			record = (void *)at;
			if (record_feed(s->layouts, record) != feed)
				continue;
			record->site = record_weight(record);
			record->id = ID_CLEARED;
			record->lost = 0;
			feed->shares[index].held--;
			feed->shares[index].weights.evicted += record->site;
		}
	}
	return spared_trim(s, index, feed);
}

int store_clear_feed(struct store *s, struct feed *feed)
{
	int ret = 0;

	for (int i = 0; !ret && i <= s->cpu_count; i++) {
		feed->shares[i].weights.cleared = feed->shares[i].weights.appended;
		if (feed->shares[i].held)
			ret = records_clear(s, i, feed);
		s->histories[i].dropped -= feed->shares[i].dropped;
		feed->shares[i].dropped = 0;
	}
	feed->records = 0;
	feed->cleared_ns = now_ns();
	return ret;
}
