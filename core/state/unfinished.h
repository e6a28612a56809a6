/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * With the action "unfinished", a table that sums a span's latency also has the time so far of the
 * entries that are open. Threads: any but the loop.
 */
#pragma once

#include "state/span.h"
#include "state/table.h"

struct unfinished {
	struct table *table;
	struct span *span;
	struct kernel *kernel;
	const struct layout *kept; /* for each of the table's keys, the field that an entry has */
	/* Ends were seen from the one time to the other. An older entry may have ended unseen. */
	u64 from_ns, until_ns;
	u64 unread; /* the open entries, after a visit on a kernel that allows no iterator to list them */
};

/* Visits the table's cells, and then a cell for each open entry. It suits struct cells. */
int unfinished_visit(void *unfinished, cell_visitor *visit, void *context);
