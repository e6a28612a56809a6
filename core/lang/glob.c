// SPDX-License-Identifier: GPL-2.0-only
#include "lang/node.h"

static void bit_set(u64 *words, u32 bit)
{
	words[bit / 64] |= 1ULL << bit % 64;
}

/* Returns the ] that ends the class, or NULL if this [ does not start a class. */
static const char *class_parse(const char *at, bool set[256])
{
	bool negated = at[1] == '!';
	const char *c = at + 1 + negated;
	const char *end = *c ? strchr(c + 1, ']') : NULL;

	if (!end)
		return NULL;
	for (; c < end; c++) {
		u8 first = *c;

		if (c[1] == '-' && c + 2 < end)
			c += 2;
		for (int byte = first; byte <= (u8)*c; byte++)
			set[byte] = true;
	}
	for (int byte = 0; negated && byte < 256; byte++)
		set[byte] = !set[byte];
	return end;
}

void glob_compile(const char *pattern, struct glob *g)
{
	for (const char *at = pattern; *at; at++) {
		bool set[256] = {};
		const char *end = *at == '[' ? class_parse(at, set) : NULL;

		if (*at == '*') {
			bit_set(g->stars, g->length);
			continue;
		}
		if (end) {
			at = end;
		} else if (*at == '?') {
			memset(set, true, sizeof(set));
		} else {
			at += *at == '\\' && at[1];
			set[(u8)*at] = true;
		}
		g->length++;
		for (int byte = 0; byte < 256; byte++)
			if (set[byte])
				bit_set(g->accepts[byte], g->length);
	}
}
