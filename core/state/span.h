/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A span is the state that joins a hit of one probe to a later hit of another.
 *
 * An entry is the beginning probe's record, under the key. Its header's id says which of the span's
 * beginnings can decode it, and its "lost" is the CPU. Nothing is evicted. A span that is small
 * enough is preallocated, so that a begin with interrupts off always finds room; a larger one
 * claims from the budget entry by entry. bpf/state.h explains the slots in front of either.
 *
 * Threads: an instance's control thread changes it, while no program that names it is running. Any
 * thread but the loop may read its entries, and any its counts.
 */
#pragma once

#include "base/vec.h"
#include "bpf/maps.h"
#include "kernel/kernel.h"
#include "lang/plan.h"

enum span_counter {
	SPAN_BEGUN,
	SPAN_ENDED,
	SPAN_REPLACED,
	SPAN_OPEN,
	SPAN_UNMATCHED,
	SPAN_COUNTERS,
};

extern const char *const span_counter_names[SPAN_COUNTERS];

/* A beginning says how one plan's entries are decoded. It lasts as long as the span. */
struct beginning {
	struct layout *fields, *keys;
};

struct span {
	struct span *prev, *next; /* in the instance's list, while the span has users */
	int refs, users;
	u64 serial;
	char name[LIMIT_NAME + 1];
	struct shared counts; /* a struct span_counts for each CPU */
	bool is_of_calls; /* an s probe owns the span, and "clear" leaves it alone */

	pthread_mutex_t entries_lock; /* guards the members that follow */
	struct span_maps maps;
	size_t room;
	struct beginning *beginnings; /* by id; in the arena, so an outgrown array stays valid */
	size_t beginning_count;
	const char *summed; /* the field that its table adds up, or NULL */
	struct arena arena;
};

/* A new span has no map yet, and the caller has a reference. */
int span_new(const char *name, int cpu_count, struct span **out, struct diag *d);
/* Both functions accept NULL. */
struct span *span_get(struct span *s);
void span_put(struct span *s);
/* Takes the span's map out of the kernel, while readers may still have references. */
void span_close(struct span *s);

/* Adds a beginning unless the span has its like, and sets fields->id. summed may be NULL. */
int span_beginning_add(struct span *s, struct layout *fields, const struct layout *keys,
		       const char *summed, struct diag *d);
/* Makes the map anew, and moves the entries to it. */
int span_map_make(struct span *s, struct kernel *kernel, size_t key_size, size_t value_size,
		  size_t room, struct diag *d);
int span_clear(struct span *s);

void span_count(const struct span *s, u64 out[SPAN_COUNTERS]);

struct open_span {
	const u8 *key;
	struct tracefs_record *record;
};

/*
 * This copy of a span's entries points into the span, which must outlast it. If memory is too short
 * for all of them, it has a batch at a time: those that began in one period.
 */
struct open_spans {
	struct span *span;
	struct kernel *kernel;
	struct beginning *beginnings;
	size_t beginning_count;
	const char *summed;
	size_t field_bytes; /* the bytes that an entry has behind its header */
	vec(struct open_span) batch; /* oldest first */
	size_t next; /* the first in the batch that has not been given out */
	struct arena arena; /* for the batch */
	struct period begun;
	u64 last_ns; /* where the period of the last batch ends */
	u64 time_ns; /* when the first batch was complete */
	struct table_format format; /* filled in by open_spans_rows() */
};

/* The caller frees *out, whatever this returns. */
int span_read(struct span *s, struct kernel *kernel, struct open_spans *out);
/* Returns the next entry by age, valid until the next call; or NULL, and may then set *error. */
const struct open_span *open_spans_next(struct open_spans *open, int *error);
void open_spans_free(struct open_spans *open);
