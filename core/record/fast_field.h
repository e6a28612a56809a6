/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * record.c's fast path for printing fields. A flood of records is mostly plain integers, which here
 * take a shift, a mask and a copy each. A plain string takes a copy.
 */
#pragma once

#include "base/number.h"
#include "base/escape.h"
#include "record/sink.h"

#define FAST_LABEL 32
#define FAST_STRING_MAX 256
/* fast_field_put() writes at most this much. */
#define FAST_FIELD_ROOM (FAST_LABEL + FAST_STRING_MAX + 2)

struct fast_field {
	char label[FAST_LABEL]; /* " name=", or the same in JSON */
	const struct field *field;
	u64 mask; /* 0 if the field has no fast path */
	u64 plain_below; /* a value below this is just its decimal digits */
	u64 unchecked_below; /* plain_below, or 0 if the status must be checked first */
	u16 word, status; /* the offsets of its aligned word and its status byte */
	u8 status_mask; /* 0 if it has no status */
	u8 label_length, shift;
	bool json, is_string, is_hex;
};

/* Prepares a field for the fast path. In JSON, the first field has no comma before it. */
static inline struct fast_field fast_field_of(const struct field *f, bool first, bool json)
{
	bool is_string = f->shape == SHAPE_STRING && !f->count && f->offset % 4 == 0;
	bool is_hex = !is_string && (f->type->flags & TYPE_HEX);
	int in_word = f->offset % 8, length;
	bool is_digits = !f->names && !f->parts && (f->type->flags & (TYPE_DECIMAL | TYPE_HEX));
	bool is_plain = field_is_number(f) && is_digits && !f->bit_width && in_word + f->size <= 8;
	struct fast_field fast = { .field = f, .json = json, is_string, is_hex };

	if (json)
		length = snprintf(fast.label, FAST_LABEL, "%s\"%s\":%s", first ? "" : ",", f->name,
				  is_hex ? "\"" : "");
	else
		length = snprintf(fast.label, FAST_LABEL, " %s=", f->name);
	if ((!is_plain && !is_string) || length >= FAST_LABEL)
		return (struct fast_field){ .field = f };
	fast.label_length = length;
	fast.word = f->offset - in_word;
	fast.status = f->status;
	fast.status_mask = f->status ? 0xff : 0;
	fast.shift = 8 * in_word;
	fast.mask = size_mask(is_string ? sizeof(struct locator) : f->size);
	if (!is_string && !is_hex)
		fast.plain_below = min(fast.mask >> f->is_signed, JSON_EXACT_MAX) + 1;
	fast.unchecked_below = f->status ? 0 : fast.plain_below;
	return fast;
}

/* Writes a number that is not just its digits. Returns its end, or NULL for field_print(). */
static noinline char *fast_value_put(const struct fast_field *fast, u64 value, char *to)
{
	if (!fast->mask)
		return NULL;
	if (fast->is_hex) {
		to = number_put_hex(to, value);
		*to = '"';
		return to + fast->json;
	}
	if (fast->field->is_signed && value > fast->mask >> 1) {
		*to++ = '-';
		value = -value & fast->mask;
	}
	return fast->json && value > JSON_EXACT_MAX ? NULL : number_put(to, value);
}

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
	if (fast->is_string)
		return fast_string_put(value, data, record->size - sizeof(*record), to);
	return value < fast->plain_below ? number_put(to, value) : fast_value_put(fast, value, to);
}
