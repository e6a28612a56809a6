/* SPDX-License-Identifier: GPL-2.0-only */
/* What the daemon tells the code that it links into a user's object. */
#ifndef SOURCE_OBJECT_RUNTIME_H
#define SOURCE_OBJECT_RUNTIME_H

#include <linux/types.h>

struct runtime_config {
	__u64 key;
	__s64 wake_bytes;
	__u32 cpu_count;
	__s32 only_cpu; /* or -1 */
	__u32 runs; /* it is a probe's "run" program, and not a b probe */
	/* A b probe's filter and actions. */
	__u8 has_clauses, aggregates, has_limit, stops;
};

#endif
