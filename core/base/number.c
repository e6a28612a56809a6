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
