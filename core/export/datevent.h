/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A record as an ftrace event, and the format file that describes it.
 * Threads: one at a time.
 */
#pragma once

#include "base/vec.h"
#include "record/record.h"

/* A datevent holds one record at a time. */
struct datevent {
	struct usyms *usyms;
	struct printer *printer;
	const struct tracefs_record *record;
	struct text words; /* what the values point into */
	vec(struct datvalue) values;
};

/* Either table of symbols may be NULL. Call datevent_free() even if it fails. */
int datevent_init(struct datevent *e, struct layout *const *layouts, const struct ksyms *ksyms,
		  struct usyms *usyms);
void datevent_free(struct datevent *e);

/* Records that one format describes have equal keys. */
struct datevent_key {
	u64 id;
	const struct field *last; /* tells one kind of extra data from another */
};

struct datevent_key datevent_key(const struct datevent *e, const struct tracefs_record *r);

/* Loads the record for datevent_print_format() and datevent_encode(). It may read symbol files. */
int datevent_load(struct datevent *e, const struct tracefs_record *r);
void datevent_print_format(const struct datevent *e, u16 type, struct text *out);
/* Replaces the contents of out. */
void datevent_encode(const struct datevent *e, u16 type, struct text *out);
