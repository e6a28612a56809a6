/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the rows of a table's interval into records. Threads: any. */
#pragma once

#include <tracefs/abi.h>

#include "state/rows.h"

/* A record has a line's columns and then its keys. That of "(other)" has other=1 for keys. */
struct interval_layouts {
	struct layout row, other;
	/* These have the sum as a string, for when it needs more than 64 bits. */
	struct layout wide_row, wide_other;
};

static inline bool interval_shows_sum(const struct table_format *format)
{
	return format->aggregate == AGGREGATE_SUM || format->aggregate == AGGREGATE_STATS;
}

/* Returns 0 or -ENOMEM. The layouts point only into the arena. */
int interval_layouts_make(const struct table_format *format, struct arena *arena,
			  struct interval_layouts *out);

/* Calls take() for each line that has hits. The layouts must have their ids. */
void interval_records_make(const struct rows *rows, const struct interval_layouts *layouts,
			   u64 time_ns, void (*take)(void *context, const struct tracefs_record *),
			   void *context);
