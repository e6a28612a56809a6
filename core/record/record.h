/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints a whole record as a line of text or JSON. */
#pragma once

#include "record/sink.h"
#include "record/loss.h"

#define LAYOUT_IDS 65536

/*
 * These ids are those of notes, the daemon's own records. A note's "site" holds its count or state,
 * and its "lost" the id of a layout of the probe that it is about, or 0.
 */
enum {
	ID_FIRST_NOTE = LAYOUT_IDS - LOSSES - 3,
	ID_CLEARED = ID_FIRST_NOTE, /* stands in the place of records, and is never shown */
	ID_LOST, /* plus an enum loss */
	ID_LOST_RING = ID_LOST + LOSS_RING,
	ID_MISSED = ID_LOST + LOSS_MISSED,
	ID_LOST_HISTORY = ID_LOST + LOSS_HISTORY,
	ID_CPU = ID_LOST + LOSSES,
	ID_MARK, /* the text follows the header */
};

#define NO_CPU (-1)

extern const char *const loss_names[LOSSES];

/* Returns "@lost", "@cpu" or "@mark". */
const char *note_name(const struct tracefs_record *note);

/* Returns the wall clock at time 0. All share it, so that a record has one time of day. */
s64 wall_offset(void);

/* A printer caches the text of the columns that repeat. Threads: one at a time. */
struct printer;

/* A printer takes about this much memory. */
#define PRINTER_BYTES (96 << 10)

/* The array has LAYOUT_IDS entries and must outlive the printer. Returns NULL if out of memory. */
struct printer *printer_new(enum style style, struct layout *const *layouts);
void printer_free(struct printer *p);

/* Call it before each batch. The printer owns neither table, and either may be NULL. */
void printer_prepare(struct printer *p, const struct ksyms *ksyms, struct usyms *usyms);

/*
 * Appends the line of a record that record_is_whole() accepts. Returns false, with nothing
 * appended, if the record must wait for usyms_load().
 */
bool printer_print(struct printer *p, const struct tracefs_record *record, int cpu,
		   struct text *out);

/* Appends the line of a record that is ready, with lead before its fields: " a=1" or "\"a\":1". */
void printer_print_with_lead(struct printer *p, const char *lead,
			     const struct tracefs_record *record, int cpu, struct text *out);
/* Returns NULL for a note. */
const struct layout *printer_layout(const struct printer *p, const struct tracefs_record *record);
/* Returns false if the record must wait for usyms_load(). */
bool printer_ready(const struct printer *p, const struct tracefs_record *record);

/* Returns a sink for printing more about the record, with the same symbols. */
struct sink *printer_sink(struct printer *p, const struct tracefs_record *record, struct text *out);

/* Appends only the lead and the fields, for other formats: " a=1 b=2" or "fields":{...},... */
void printer_fields(struct printer *p, const char *lead, const struct tracefs_record *record,
		    struct text *out);
/* Appends SITE as a line has it. Returns false if that was only the word for none. */
bool printer_site(struct printer *p, const struct tracefs_record *record, struct text *out);
/* Appends the site's own name, without qualifier, caller or escapes, to the scratch text. */
void record_site_name(struct sink *sink, const struct layout *l,
		      const struct tracefs_record *record);

/* Calls visit for each field, the extra data's too. The layout must not be raw. */
typedef void field_visitor(void *context, const struct field *f, const u8 *data, size_t size);
void record_visit(struct layout *const *layouts, const struct tracefs_record *record,
		  field_visitor *visit, void *context);

static inline const u8 *record_data(const struct tracefs_record *record)
{
	return (const u8 *)(record + 1);
}

/* Returns the word at that offset of the record's fields. */
static inline u64 record_word(const struct tracefs_record *record, size_t offset)
{
	return *(const u64 *)(record_data(record) + offset);
}

/* Flags the comm as unknown, by a last byte that in a real comm is always a NUL. */
static inline void record_comm_forget(struct tracefs_record *record)
{
	record->comm[0] = '\0';
	record->comm[sizeof(record->comm) - 1] = '-';
}

static inline bool record_has_comm(const struct tracefs_record *record)
{
	return record->comm[0] || !record->comm[sizeof(record->comm) - 1];
}

/* Appends the comm as a word or a JSON string, or the word for none. */
void record_comm_print(const struct tracefs_record *record, bool json, struct text *out);

/* Counts the records in a row, within so many bytes, that have the first's size, id and lost. */
static inline size_t records_alike(const u8 *first, size_t size, size_t bytes)
{
	const u8 *last = first + bytes - size, *at = first + size;

	while (at <= last && *(const u64 *)at == *(const u64 *)first)
		at += size;
	return (at - first) / size;
}

static inline bool record_is_whole(const struct tracefs_record *record, const struct layout *layout)
{
	return layout && record->size >= sizeof(*record) + layout->size;
}
