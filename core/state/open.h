/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows a span's open entries, as records or as a table. Threads: any but the loop. */
#pragma once

#include "state/rows.h"
#include "state/span.h"

/* Either table of symbols may be NULL. */
int open_spans_print(struct open_spans *open, enum style style, bool is_pretty,
		     const struct ksyms *ksyms, struct usyms *usyms, struct text *out);
/* Collects the rows by the entries' common fields. It gives them a format, which is in *open. */
int open_spans_rows(struct open_spans *open, struct rows *rows);

/*
 * With the action "unfinished", a table that sums a span's latency also has the time so far of the
 * entries that are open.
 */
struct unfinished {
	struct table *table;
	struct span *span;
	struct kernel *kernel;
	const struct layout *kept; /* for each of the table's keys, the field that an entry has */
	/* Ends were seen from the one time to the other. An older entry may have ended unseen. */
	u64 from_ns, until_ns;
	u64 unread; /* the open entries, after a visit on a kernel that allows no iterator to list them */
};

/* Visits the table's cells, and then a cell for each open entry. It suits rows_collect(). */
int unfinished_visit(void *unfinished, cell_visitor *visit, void *context);
