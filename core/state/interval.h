/* SPDX-License-Identifier: GPL-2.0-only */
/* The rows of a table's interval, as records. Threads: any. */
#ifndef STATE_INTERVAL_H
#define STATE_INTERVAL_H

#include <tracefs/abi.h>

#include "state/rows.h"

/* A line's columns and then its keys; for "(other)", the columns that it has and other=1. */
struct interval_layouts {
	struct layout row, other;
};

/* Returns 0 or -ENOMEM. They point into the arena only. */
int interval_layouts_make(const struct table_format *format, struct arena *arena,
			  struct interval_layouts *out);

/* Calls take() for each line that has hits. The layouts need their ids. */
void interval_records_make(const struct rows *rows, const struct interval_layouts *layouts,
			   u64 time_ns, void (*take)(void *context, const struct tracefs_record *),
			   void *context);

#endif
