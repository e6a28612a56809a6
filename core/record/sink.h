/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows the value of one field. It trusts no offset or length in a record. */
#ifndef RECORD_SINK_H
#define RECORD_SINK_H

#include "kernel/ksyms.h"
#include "process/usyms.h"
#include "record/layout.h"

/* Past this, JSON has a number as a string: readers keep them in doubles. */
#define JSON_EXACT_MAX (1ULL << 53)

enum style {
	STYLE_TEXT,
	STYLE_JSON,
	STYLE_KEY, /* as text, but strings have no quotes */
};

struct sink {
	struct text *out;
	enum style style;
	const struct ksyms *ksyms; /* NULL gives addresses */
	struct usyms *usyms; /* the same */
	u64 time_ns; /* of the record, or USYMS_ANY_TIME */
	bool fault, cut; /* set by a value that was */
	struct text scratch; /* the owner frees it */
};

/* data is the record's fields, of which at least the fixed part is there. */
void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size);

/* False if a user stack has to wait for usyms_load(). */
bool fields_ready(struct usyms *usyms, const struct layout *l, const u8 *data, size_t size,
		  u64 time_ns);

/* For the types' own functions: a word, which in JSON is a string. */
void sink_word(struct sink *sink, const char *s, size_t length);
void sink_number(struct sink *sink, u64 value, bool is_signed);
void stack_print(struct sink *sink, enum shape shape, const u8 *data, size_t size);

bool stack_ready(struct usyms *usyms, const u8 *data, size_t size, u64 time_ns);

/* NAME+0xOFFSET, the offset only if it is above slack; not escaped. */
void address_name(const struct ksyms *k, u64 address, u64 slack, struct text *out);

#endif
