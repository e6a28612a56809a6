/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The store holds an instance's records: a history for each CPU and one for the daemon's notes, the
 * layouts that decode them, and for each probe what became of its records.
 *
 * Threads: the mount lock's holder. A layout stays while its feed has a reference, so another
 * thread may look up the layouts of the records in its snapshot.
 */
#pragma once

#include "base/vec.h"
#include "bpf/state.h"
#include "record/record.h"
#include "stream/history.h"

struct losses {
	u64 all, by[LOSS_MISSED];
};

/* A share counts one probe's records in one history. */
struct share {
	struct weights weights;
	u64 held; /* its entries in the history, whatever their weight */
	u64 spared; /* how many of those have been spared */
	u64 newer, newer_bytes; /* these count while the spared records are chosen anew */
	u64 dropped; /* its part of the history's "dropped" */
	u64 start; /* the position before which it has nothing */
	u64 lost_seen; /* the kernel's count of its losses, as last read */
	u64 recorded_seen; /* with overwrite, its count of records likewise */
	struct losses noted; /* how far the kernel's counts are covered by @lost notes */
	struct losses cleared; /* those counts at the last "clear" */
	u64 counts_cleared[COUNTERS]; /* the probe's counters on that CPU, likewise */
	u64 sent, sent_lost; /* records from its inlets, since the last "clear" */
};

/* A feed is the part of a probe that the streams see. It is embedded in the probe. */
struct feed {
	struct feed *prev, *next;
	struct share *shares; /* one for each of the store's histories */
	const struct probe_state *state; /* NULL once the probe is removed */
	u16 id; /* the id of its first layout, by which notes name it */
	bool makes_records; /* its hits go to no table and begin no span */
	u64 limit; /* it is done after this many records; 0 for never */
	u64 records; /* since the last "clear" */
	u64 cleared_ns; /* when its own records were last cleared */
	int refs; /* open files, and snapshots with its records */
	bool in_rings; /* rings that overwrite may hold its records, until "clear" */
	/* The store calls this once the probe is removed, unused, and has no record left. */
	void (*release)(struct feed *feed);
};

struct store {
	int cpu_count; /* also the index of the notes' history */
	struct history *histories;
	struct share *note_shares; /* for each history, of the notes that are about no probe */
	struct layout **layouts;
	struct feed *feeds;
	u64 next_serial;
	u16 next_id;
	u64 horizon_ns; /* every record up to this time has arrived */
	u64 unread; /* the records that streams have reported as gone from the history; atomic */
	bool ended; /* stopped, and drained since */
};

int store_init(struct store *s, int cpu_count, size_t history_size);
/* Releases every feed. Accepts a zeroed store. */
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
/* Takes a record that the daemon has made for a probe, and returns its share. cpu may be NO_CPU. */
struct share *store_accept_own(struct store *s, int cpu, const struct tracefs_record *record);
/* Adds @lost notes for the part of the probe's lost count that no note covers yet. */
void store_note_lost(struct store *s, int cpu, struct feed *feed, u64 lost, u64 time_ns);
/* Adds a note to a history. cpu may be NO_CPU, and feed and text may be NULL. */
void store_note(struct store *s, int cpu, u16 id, const struct feed *feed, u64 value, u64 time_ns,
		const char *text);

/* These forget the records of one history, or of all, and report no loss to readers. */
void store_empty(struct store *s, int index);
void store_clear(struct store *s);
/* Forgets one probe's records. If memory runs out, it may have forgotten only some. */
int store_clear_feed(struct store *s, struct feed *feed);

/* These are in spared.c, which says what they are for. */
#define SPARED_RECORDS 1000
/* Spares a record that is leaving that position. Returns false if there is no memory for it. */
bool spared_add(struct store *s, int index, const struct tracefs_record *record, u64 position);
/* Drops those that are no longer among the last, and all of one feed unless that is NULL. */
int spared_trim(struct store *s, int index, const struct feed *cleared);

static inline int store_index(const struct store *s, int cpu)
{
	return cpu == NO_CPU ? s->cpu_count : cpu;
}

static inline u64 record_weight(const struct tracefs_record *record)
{
	if (record->id < ID_FIRST_NOTE)
		return 1;
	/* Cleared records and lost hits count, but what the kernel has missed was no hit. */
	return record->id < ID_MISSED ? record->site : 0;
}

/* Returns the record's feed, or NULL for a note that is about no probe. */
static inline struct feed *record_feed(struct layout *const *layouts,
				       const struct tracefs_record *record)
{
	const struct layout *layout =
		layouts[record->id < ID_FIRST_NOTE ? record->id : record->lost];

	return layout ? layout->feed : NULL;
}

/* Returns NULL for a record that was cleared. */
static inline struct share *store_share(const struct store *s, int index,
					const struct tracefs_record *record)
{
	struct feed *feed = record_feed(s->layouts, record);

	if (feed)
		return &feed->shares[index];
	return record->id == ID_CLEARED ? NULL : &s->note_shares[index];
}

/* Counts entries of that weight as gone from the history. */
static inline void share_drop(struct share *share, struct history *h, u64 entries, u64 weight)
{
	share->held -= entries;
	share->dropped += weight;
	h->dropped += weight;
}

static inline bool feed_has_ended(const struct feed *feed)
{
	return !feed->state || (feed->limit && feed->records >= feed->limit);
}
