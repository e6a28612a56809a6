// SPDX-License-Identifier: GPL-2.0-only
#include "base/number.h"

enum {
	UNIT_SIZE = 1,
	UNIT_TIME = 2
};

static const struct unit {
	const char *name;
	int kind;
	u64 scale;
} units[] = {
	{ "k", UNIT_SIZE, 1 << 10 },
	{ "K", UNIT_SIZE, 1 << 10 },
	{ "m", UNIT_SIZE, 1 << 20 },
	{ "M", UNIT_SIZE, 1 << 20 },
	{ "g", UNIT_SIZE, 1 << 30 },
	{ "G", UNIT_SIZE, 1 << 30 },
	{ "ns", UNIT_TIME, 1 },
	{ "us", UNIT_TIME, 1000 },
	{ "ms", UNIT_TIME, NSEC_PER_MSEC },
	{ "s", UNIT_TIME, NSEC_PER_SEC },
	{ "min", UNIT_TIME, 60 * NSEC_PER_SEC },
};

/* Applies "[.DIGITS]UNIT" to the whole part, which is in *value. */
static bool unit_apply(const char *s, int kinds, u64 *value)
{
	unsigned __int128 digits = *value, divisor = 1;

	if (*s == '.' && isdigit((u8)s[1])) {
		for (s++; isdigit((u8)*s) && divisor < NSEC_PER_SEC; s++) {
			digits = digits * 10 + (*s - '0');
			divisor *= 10;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!(units[i].kind & kinds) || !streq(s, units[i].name))
			continue;
		if (__builtin_mul_overflow(digits, units[i].scale, &digits))
			return false;
		*value = digits / divisor;
		return digits / divisor <= ~0ULL;
	}
	return false;
}

static bool parse(const char *s, int kinds, u64 *out)
{
	bool negative = *s == '-';
	char *end;
	u64 value;

	s += negative || *s == '+';
	if (!isdigit((u8)*s))
		return false;
	errno = 0;
	value = strtoull(s, &end, 0);
	if (errno || (*end && !unit_apply(end, kinds, &value)))
		return false;
	if (negative && value > 1ULL << 63)
		return false;
	*out = negative ? -value : value;
	return true;
}

bool number_parse(const char *s, u64 *out)
{
	return parse(s, 0, out);
}

bool number_parse_scaled(const char *s, u64 *out)
{
	return parse(s, UNIT_SIZE | UNIT_TIME, out);
}

bool number_parse_size(const char *s, u64 *bytes)
{
	return *s != '-' && parse(s, UNIT_SIZE, bytes);
}

bool number_parse_duration(const char *s, u64 *ns)
{
	/* A bare number is refused: nobody can tell its unit. */
	return *s != '-' && !number_parse(s, ns) && parse(s, UNIT_TIME, ns);
}

bool cpu_range_next(const char **list, u64 *first, u64 *last)
{
	char *end;

	if (!isdigit((u8) * *list))
		return false;
	*first = *last = strtoull(*list, &end, 10);
	if (end[0] == '-' && isdigit((u8)end[1]))
		*last = strtoull(end + 1, &end, 10);
	if (*last < *first)
		return false;
	*list = end + (*end == ',');
	return true;
}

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
