/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows a span's open entries, as records or as a table. Threads: any but the loop. */
#pragma once

#include "state/rows.h"
#include "state/span.h"

/* In both functions, either table of symbols may be NULL. */
int open_spans_print(struct open_spans *open, enum style style, bool is_pretty,
		     const struct ksyms *ksyms, struct usyms *usyms, struct text *out);
/* Groups the entries by their common fields, as rows_collect() does. Rows point into *open. */
int open_spans_rows(struct open_spans *open, bool with_json, const struct ksyms *ksyms,
		    struct usyms *usyms, struct rows *out);
