// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>

#include "base/diag.h"

#define NAME_MAX_COMPARED 96

void diag_set(struct diag *d, int code, int column, const char *fmt, ...)
{
	va_list args;

	d->code = code;
	d->column = column;
	va_start(args, fmt);
	vsnprintf(d->text, sizeof(d->text), fmt, args);
	va_end(args);
}

void diag_append(struct diag *d, const char *fmt, ...)
{
	size_t used = strlen(d->text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(d->text + used, sizeof(d->text) - used, fmt, args);
	va_end(args);
}

void diag_errno_append(struct diag *d)
{
	/* The kernel's internal numbers, such as ENOTSUPP, cannot fail a write. */
	d->code = abs(d->code) < 512 ? abs(d->code) : EOPNOTSUPP;
	diag_append(d, ": %s", strerrordesc_np(d->code) ?: "unknown error");
}

/* Counts the edits from a to b. Swapping two neighbours is one edit, and case is ignored. */
static size_t edit_distance(const char *a, size_t n, const char *b, size_t m)
{
	u8 cost[NAME_MAX_COMPARED + 1][NAME_MAX_COMPARED + 1];

	for (size_t i = 0; i <= n; i++) {
		for (size_t j = 0; j <= m; j++) {
			int best;

			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			best = cost[i - 1][j - 1] +
			       (tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]));
			best = min(best, min(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = min(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[n][m];
}

struct suggestion suggestion_for(const char *wrong)
{
	/* A name may differ by one edit for every three letters, and by three at most. */
	return (struct suggestion){
		.wrong = wrong,
		.distance = 1 + min(max(strlen(wrong) / 3, 1), 3),
	};
}

void suggestion_offer(struct suggestion *s, const char *name)
{
	size_t n = strlen(s->wrong), m = strlen(name);
	size_t distance;

	if (!m || max(n, m) > NAME_MAX_COMPARED || max(n, m) - min(n, m) >= s->distance)
		return;
	distance = edit_distance(s->wrong, n, name, m);
	if (distance < s->distance) {
		s->distance = distance;
		s->best = name;
	}
}

int suggestion_add(const struct suggestion *s, struct diag *d)
{
	if (s->best)
		diag_append(d, "; did you mean \"%s\"?", s->best);
	return diag_code(d);
}
