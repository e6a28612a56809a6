/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast path for printing fields. A flood of records is mostly plain integers, which here take a
 * shift, a mask and a copy each. A plain string takes a copy.
 */
#pragma once

#include "base/digits.h"
#include "base/escape.h"
#include "record/sink.h"

#define FAST_LABEL 32
#define FAST_STRING_MAX 256
/* fast_field_put() writes at most this much. */
#define FAST_FIELD_ROOM (FAST_LABEL + FAST_STRING_MAX + 2)

struct fast_field {
	char label[FAST_LABEL]; /* " name=", or the same in JSON */
	const struct field *field;
	u64 mask;
	u64 plain_below; /* a value below this is just its decimal digits */
	u64 unchecked_below; /* plain_below, or 0 if the status must be checked first */
	u16 word, status; /* the offsets of its aligned word and its status byte */
	u8 status_mask; /* 0 if it has no status */
	u8 label_length, shift;
	bool json;
	enum __attribute__((packed)) {
		PUT_SLOWLY,
		PUT_STRING,
		PUT_UNSIGNED,
		PUT_SIGNED,
		PUT_HEX
	} how;
};

/* Prepares a field for the fast path. In JSON, the first field has no comma before it. */
void fast_field_init(struct fast_field *fast, const struct field *f, bool first, enum style style);

/* Writes a number that is not just its digits. Returns its end, or NULL for field_print(). */
char *fast_value_put(const struct fast_field *fast, u64 value, char *to);

/* Writes a string, whose value is its locator. Returns its end, or NULL for field_print(). */
static inline char *fast_string_put(u32 value, const u8 *data, size_t size, char *to)
{
	struct locator l;
	size_t length;

	memcpy(&l, &value, sizeof(l));
	length = (size_t)l.length - 1;
	if (length > FAST_STRING_MAX || l.offset + length >= size || data[l.offset + length])
		return NULL;
	*to = '"';
	to = escape_copy_plain(to + 1, (const char *)data + l.offset, length);
	return to ? mempcpy(to, "\"", 1) : NULL;
}

/*
 * Writes a field's label and value. Returns their end, or NULL if field_print() must print it. The
 * record must have at least a word of fields.
 */
static inline char *fast_field_put(const struct fast_field *fast,
				   const struct tracefs_record *record, char *to)
{
	const u8 *data = (const u8 *)(record + 1);
	u64 value = *(const u64 *)(data + fast->word) >> fast->shift & fast->mask;

	memcpy(to, fast->label, FAST_LABEL);
	to += fast->label_length;
	if (likely(value < fast->unchecked_below))
		return number_put(to, value);
	if (unlikely(data[fast->status] & fast->status_mask))
		return NULL;
	if (fast->how == PUT_STRING)
		return fast_string_put(value, data, record->size - sizeof(*record), to);
	return value < fast->plain_below ? number_put(to, value) : fast_value_put(fast, value, to);
}
