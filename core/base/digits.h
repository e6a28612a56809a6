/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * These print numbers, and are inline because a flood of records consists of little else. Each
 * writes at most NUMBER_TEXT_MAX bytes and returns the end of the number.
 */
#pragma once

#include "base/base.h"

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
