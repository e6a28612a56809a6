/* SPDX-License-Identifier: GPL-2.0-only */
/* What a table holds: the programs fill it, and the daemon reads it. */
#ifndef RECORD_AGGREGATE_H
#define RECORD_AGGREGATE_H

#include "record/layout.h"

enum aggregate {
	AGGREGATE_NONE,
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_STATS,
	AGGREGATE_HIST,
};

struct table_format {
	enum aggregate aggregate;
	bool is_signed; /* the value that it aggregates */
	bool of_samples; /* its hits are a clock's */
	const struct layout *keys;
};

/* The size of a key in the kernel's map; a histogram's ends with a word for the bucket. */
size_t table_key_size(const struct layout *keys, enum aggregate aggregate);

#endif
