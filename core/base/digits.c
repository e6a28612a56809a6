// SPDX-License-Identifier: GPL-2.0-only
#include "base/digits.h"

/* These list all strings that have one or two digits between a head and a tail. */
#define TEN(head, tail)                                                                           \
	head "0" tail, head "1" tail, head "2" tail, head "3" tail, head "4" tail, head "5" tail, \
		head "6" tail, head "7" tail, head "8" tail, head "9" tail
#define HUNDRED(head, tail)                                                                 \
	TEN(head "0", tail), TEN(head "1", tail), TEN(head "2", tail), TEN(head "3", tail), \
		TEN(head "4", tail), TEN(head "5", tail), TEN(head "6", tail),              \
		TEN(head "7", tail), TEN(head "8", tail), TEN(head "9", tail)
#define FROM_1(each, tail)                                                                   \
	each("1", tail), each("2", tail), each("3", tail), each("4", tail), each("5", tail), \
		each("6", tail), each("7", tail), each("8", tail), each("9", tail)

const char digits_padded[1000][4] = { HUNDRED("0", ""), FROM_1(HUNDRED, "") };
const char digits_leading[1000][4] = { TEN("", "\0\0\1"), FROM_1(TEN, "\0\2"),
				       FROM_1(HUNDRED, "\3") };

char *number_put_large(char *out, u64 value)
{
	u32 small = value;

	if (value >= NSEC_PER_SEC)
		return number_put_nanoseconds(number_put(out, value / NSEC_PER_SEC),
					      value % NSEC_PER_SEC);
	out = digits_put_leading(out, small / 1000000);
	return digits_put_padded(digits_put_padded(out, small / 1000 % 1000), small % 1000);
}

char *number_put_hex(char *out, u64 value)
{
	char *end = out + 2 + (67 - __builtin_clzll(value | 1)) / 4;
	char *digit = end;

	out[0] = '0';
	out[1] = 'x';
	do {
		*--digit = "0123456789abcdef"[value & 15];
		value >>= 4;
	} while (value);
	return end;
}
