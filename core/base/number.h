/* SPDX-License-Identifier: GPL-2.0-only */
/* These read and print numbers. The parsers accept the whole string or nothing. */
#pragma once

#include "base/base.h"

/* Reads an integer as C writes it, with an optional sign. Negative ones are two's complement. */
bool number_parse(const char *s, u64 *out);

/* These also accept a fraction and a unit: ns us ms s min for times, and k m g for sizes. */
bool number_parse_scaled(const char *s, u64 *out);
bool number_parse_size(const char *s, u64 *bytes);
bool number_parse_duration(const char *s, u64 *ns);

/* Takes "N" or "N-M", and a comma, off a list such as "0-3,8". Returns false if it cannot. */
bool cpu_range_next(const char **list, u64 *first, u64 *last);

/*
 * The printers are inline because a flood of records consists of little else. Each writes at most
 * NUMBER_TEXT_MAX bytes and returns the end of the number.
 */
#define NUMBER_TEXT_MAX 24

/* These spell 0 to 999 with and without leading zeros. The second has the length in byte 3. */
extern const char digits_padded[1000][4], digits_leading[1000][4];

static inline char *digits_put_padded(char *out, u32 value)
{
	memcpy(out, digits_padded[value], 4);
	return out + 3;
}

static inline char *digits_put_leading(char *out, u32 value)
{
	u8 length = digits_leading[value][3];

	memcpy(out, digits_leading[value], 4);
	return out + length;
}

/* Writes exactly nine digits. */
static inline char *number_put_nanoseconds(char *out, u32 value)
{
	u32 thousands = value / 1000, millions = value / 1000000;

	out = digits_put_padded(out, millions);
	out = digits_put_padded(out, thousands - millions * 1000);
	return digits_put_padded(out, value - thousands * 1000);
}

/* The value must be at least a million. */
char *number_put_large(char *out, u64 value);

static inline char *number_put(char *out, u64 value)
{
	u32 small = value, thousands = small / 1000;

	if (value < 1000)
		return digits_put_leading(out, small);
	if (value >= 1000000)
		return number_put_large(out, value);
	return digits_put_padded(digits_put_leading(out, thousands), small - thousands * 1000);
}

char *number_put_hex(char *out, u64 value);
