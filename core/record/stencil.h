/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A layout's fields, made ready to print: plain integers, which are most of
 * what a flood consists of, then take a shift, a mask and a copy each, and plain strings a copy.
 */
#ifndef RECORD_STENCIL_H
#define RECORD_STENCIL_H

#include "base/digits.h"
#include "base/escape.h"
#include "record/sink.h"

#define STENCIL_LABEL 32
#define STENCIL_STRING_MAX 256
/* The most that stencil_step_put() writes. */
#define STENCIL_STEP_ROOM (STENCIL_LABEL + STENCIL_STRING_MAX + 2)

struct stencil_step {
	char label[STENCIL_LABEL]; /* " name=", or the same in JSON */
	const struct field *field;
	u64 mask;
	u64 plain_below; /* such a value is just its decimal digits */
	u64 sure_below; /* the same, or 0 if its status must be looked at first */
	u16 word, status;
	u8 status_mask; /* 0 if it has no status */
	u8 label_length, shift;
	bool json;
	enum __attribute__((packed)) {
		STEP_GENERAL,
		STEP_STRING,
		STEP_UNSIGNED,
		STEP_SIGNED,
		STEP_HEX
	} how;
};

typedef vec(struct stencil_step) stencil;

/* Replaces the steps. False if out of memory. */
bool stencil_make(stencil *steps, const struct layout *l, enum style style);

/* What follows the label, for a value that is not plain. As below. */
char *stencil_value_put(const struct stencil_step *step, u64 value, char *to);

/* The same of a string, whose value is its locator. */
static inline char *stencil_string_put(u32 value, const u8 *data, size_t size, char *to)
{
	struct locator l;
	size_t length;

	memcpy(&l, &value, sizeof(l));
	length = (size_t)l.length - 1;
	if (length > STENCIL_STRING_MAX || l.offset + length >= size || data[l.offset + length])
		return NULL;
	*to = '"';
	to = escape_copy_plain(to + 1, (const char *)data + l.offset, length);
	return to ? mempcpy(to, "\"", 1) : NULL;
}

/*
 * Returns the end of the field, or NULL if that is one for field_print().
 * The record has at least a word of fields.
 */
static inline char *stencil_step_put(const struct stencil_step *step,
				     const struct tracefs_record *record, char *to)
{
	const u8 *data = (const u8 *)(record + 1);
	u64 value = *(const u64 *)(data + step->word) >> step->shift & step->mask;

	memcpy(to, step->label, STENCIL_LABEL);
	to += step->label_length;
	if (likely(value < step->sure_below))
		return number_put(to, value);
	if (unlikely(data[step->status] & step->status_mask))
		return NULL;
	if (step->how == STEP_STRING)
		return stencil_string_put(value, data, record->size - sizeof(*record), to);
	return value < step->plain_below ? number_put(to, value) :
					   stencil_value_put(step, value, to);
}

#endif
