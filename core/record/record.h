/* SPDX-License-Identifier: GPL-2.0-only */
/* A whole record as a line of text or JSON. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "record/field.h"

#define LAYOUT_IDS 65536

/*
 * The daemon's own records. Their "site" holds the count or the state, and
 * their "lost" the id of a layout of the probe that they are about, or 0.
 */
enum {
	ID_FIRST_NOTE = LAYOUT_IDS - 6,
	ID_CLEARED = ID_FIRST_NOTE, /* stands in the place of records, and is never shown */
	ID_LOST_RING,
	ID_LOST_HISTORY,
	ID_MISSED,
	ID_CPU,
	ID_MARK, /* the text follows the header */
};

#define NO_CPU (-1)

/* "@lost", "@cpu" or "@mark". */
const char *note_name(const struct tracefs_record *note);

/* Threads: one at a time. It keeps the columns that repeat ready made. */
struct printer;

/* About what one takes. */
#define PRINTER_BYTES (96 << 10)

/* layouts has LAYOUT_IDS entries and outlives it. NULL if out of memory. */
struct printer *printer_new(enum style style, struct layout *const *layouts);
void printer_free(struct printer *p);

/* Neither is owned, and either may be NULL. Call it before each batch. */
void printer_prepare(struct printer *p, const struct ksyms *ksyms, struct usyms *usyms);

/*
 * Appends the line. The record's size must be one that record_is_whole()
 * accepts. False, with nothing appended, if it must wait for usyms_load().
 */
bool printer_print(struct printer *p, const struct tracefs_record *record, int cpu,
		   struct text *out);

/* The same of one that is ready, with further fields first: " a=1", or "\"a\":1". */
void printer_print_after(struct printer *p, const char *lead, const struct tracefs_record *record,
			 int cpu, struct text *out);
/* NULL for a note. */
const struct layout *printer_layout(const struct printer *p, const struct tracefs_record *record);
/* False if the record must wait for usyms_load(). */
bool printer_ready(const struct printer *p, const struct tracefs_record *record);

/* For what else is printed of the record, with the same symbols. */
struct sink *printer_sink(struct printer *p, const struct tracefs_record *record, struct text *out);

/* Parts of that line, for other formats: " a=1 b=2" or "fields":{...},... */
void printer_fields(struct printer *p, const struct tracefs_record *record, struct text *out);
/* SITE as the text line has it; in JSON style without any escaping. */
void printer_site(struct printer *p, const struct tracefs_record *record, struct text *out);

/* Calls visit for each field, the extra data's too. Not for raw layouts. */
typedef void field_visitor(void *context, const struct field *f, const u8 *data, size_t size);
void record_visit(struct layout *const *layouts, const struct tracefs_record *record,
		  field_visitor *visit, void *context);

/* A real comm ends in a NUL, so this is none. */
static inline void record_comm_forget(struct tracefs_record *record)
{
	record->comm[0] = '\0';
	record->comm[sizeof(record->comm) - 1] = '-';
}

static inline bool record_has_comm(const struct tracefs_record *record)
{
	return record->comm[0] || !record->comm[sizeof(record->comm) - 1];
}

/* Of the records in so many bytes, how many in a row have the first's size, id and lost. */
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

#endif
