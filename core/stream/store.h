/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the daemon holds: a history for each CPU and one for its own notes,
 * the layouts that decode them, and for each probe what became of its records.
 *
 * Threads: whoever has the mount lock. A layout stays while its feed has a reference, so another
 * thread may look up those of the records in its snapshot.
 */
#ifndef STREAM_STORE_H
#define STREAM_STORE_H

#include "base/vec.h"
#include "bpf/state.h"
#include "record/record.h"
#include "stream/history.h"

/* A probe's share of one history. */
struct share {
	struct tally tally;
	u64 held; /* entries, whatever their weight */
	u64 start; /* the position before which it has nothing */
	u64 lost_seen; /* its kernel counter, at the last look */
	u64 lost_noted; /* how far that counter is covered by @lost notes */
	u64 sent, sent_lost; /* through its object's own buffers, since the last "clear" */
};

/* A probe, as the streams see it. Embed it. */
struct feed {
	struct feed *prev, *next;
	struct share *shares; /* as the store's histories */
	const struct probe_state *state; /* NULL once the probe is removed */
	u16 id; /* of one of its layouts, by which notes name it */
	u64 limit; /* it is done after this many records; 0 for never */
	u64 records; /* since the last "clear" */
	u64 cleared_ns; /* when its own records were last cleared */
	int refs; /* open files, and snapshots with its records */
	bool in_rings; /* rings that overwrite may hold its records, until "clear" */
	/* Called when it is removed, unused, and has no record left. */
	void (*release)(struct feed *feed);
};

struct store {
	int cpu_count; /* also the index of the notes' history */
	struct history *histories;
	struct layout **layouts;
	struct feed *feeds;
	u64 next_serial;
	u16 next_id;
	u64 horizon_ns; /* every record up to this time has arrived */
	bool ended; /* stopped, and drained since */
};

int store_init(struct store *s, int cpu_count, size_t history_size);
/* Releases every feed. Accepts a zeroed one. */
void store_free(struct store *s);

int store_feed_add(struct store *s, struct feed *feed);
/* Gives the layout its id, until the feed is released. */
int store_layout_add(struct store *s, struct feed *feed, struct layout *layout);
/* Releases the feeds that nothing needs any more. */
void store_collect(struct store *s);

/*
 * Takes count records from a ring, which lie in a row and have the same size,
 * id and lost. Those that no layout can decode are dropped.
 */
void store_accept(struct store *s, int cpu, const struct tracefs_record *record, size_t count);
/* Takes a record that the daemon has made for a probe, and that is of no CPU. */
void store_accept_own(struct store *s, const struct tracefs_record *record);
/* These two are for an inlet, whose programs count nothing. cpu may be NO_CPU. */
void store_accept_sent(struct store *s, int cpu, const struct tracefs_record *record);
void store_note_sent_lost(struct store *s, int cpu, struct feed *feed, u64 count, u64 time_ns);
/* Notes what the probe has lost on that CPU and no note has told yet. */
void store_note_lost(struct store *s, int cpu, struct feed *feed, u64 lost, u64 time_ns);
/* cpu may be NO_CPU, and feed and text NULL. */
void store_note(struct store *s, int cpu, u16 id, const struct feed *feed, u64 value, u64 time_ns,
		const char *text);

/* Forgets the records of one history, or of all, and tells no reader. */
void store_empty(struct store *s, int index);
void store_clear(struct store *s);
/* The same for one probe's. It fails only for want of memory, and may then have forgotten some. */
int store_clear_feed(struct store *s, struct feed *feed);

static inline int store_index(const struct store *s, int cpu)
{
	return cpu == NO_CPU ? s->cpu_count : cpu;
}

static inline u64 record_weight(const struct tracefs_record *record)
{
	if (record->id < ID_FIRST_NOTE)
		return 1;
	return record->id == ID_LOST_RING || record->id == ID_CLEARED ? record->site : 0;
}

/* NULL for a note that is about no probe. */
static inline struct feed *record_feed(struct layout *const *layouts,
				       const struct tracefs_record *record)
{
	const struct layout *layout =
		layouts[record->id < ID_FIRST_NOTE ? record->id : record->lost];

	return layout ? layout->feed : NULL;
}

static inline bool feed_has_ended(const struct feed *feed)
{
	return !feed->state || (feed->limit && feed->records >= feed->limit);
}

#endif
