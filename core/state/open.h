/* SPDX-License-Identifier: GPL-2.0-only */
/* What is open of a span, as records and as a table. Threads: any but the loop. */
#ifndef STATE_OPEN_H
#define STATE_OPEN_H

#include "record/sink.h"
#include "state/rows.h"
#include "state/span.h"

/* For both, either table of symbols may be NULL. */
int open_spans_print(const struct open_spans *open, enum style style, const struct ksyms *ksyms,
		     struct usyms *usyms, struct text *out);
/* Counted or summed by the fields that all have alike. As rows_collect(); they point into *open. */
int open_spans_rows(struct open_spans *open, const struct ksyms *ksyms, struct usyms *usyms,
		    struct rows *out);

#endif
