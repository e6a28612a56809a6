/* SPDX-License-Identifier: GPL-2.0-only */
/* To say "did you mean", offer every name that would have worked, and then add the best. */
#pragma once

#include "base/diag.h"

struct suggestion {
	const char *wrong;
	const char *best; /* not copied */
	size_t distance;
};

struct suggestion suggestion_for(const char *wrong);
void suggestion_offer(struct suggestion *s, const char *name);

/* Extends a filled-in diag if a name was close. Returns -d->code. */
int suggestion_add(const struct suggestion *s, struct diag *d);
