// SPDX-License-Identifier: GPL-2.0-only
#include "lang/node.h"

static void bit_set(u64 *words, u32 bit)
{
	words[bit / 64] |= 1ULL << bit % 64;
}

/* The class is what stands between its "[" or "[!" and its "]". */
static bool class_has(const char *class, const char *end, int byte)
{
	for (const char *c = class; c < end; c++) {
		u8 first = *c;

		if (c[1] == '-' && c + 2 < end)
			c += 2;
		if (byte >= first && byte <= (u8)*c)
			return true;
	}
	return false;
}

void glob_compile(const char *pattern, struct glob *g)
{
	for (const char *at = pattern; *at; at++) {
		bool is_any = *at == '?', negated = at[1] == '!';
		const char *class = at + 1 + negated;
		/* A "[" that is never closed stands for itself. */
		const char *end = *at == '[' && *class ? strchr(class + 1, ']') : NULL;

		if (*at == '*') {
			bit_set(g->stars, g->length);
			continue;
		}
		at = end ?: at + (*at == '\\' && at[1]);
		g->length++;
		for (int byte = 0; byte < 256; byte++)
			if (end ? class_has(class, end, byte) != negated :
				  is_any || byte == (u8)*at)
				bit_set(g->accepts[byte], g->length);
	}
}
