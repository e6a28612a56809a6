/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts lines together from writes that may be split at any byte. */
#pragma once

#include "base/diag.h"
#include "base/text.h"

struct lines {
	struct text partial; /* a line whose end has not come */
	bool broken; /* the start of the current line was refused */
};

/*
 * Appends to out the lines that data completes, each ended by a newline and
 * with no byte order mark. On failure out holds the offending line.
 */
int lines_feed(struct lines *l, const char *data, size_t size, struct text *out, struct diag *d);

/* Drops the unfinished line of a write whose other lines were refused. */
void lines_refuse(struct lines *l);

void lines_free(struct lines *l);
