/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ftrace

#if !defined(TRACEFS_BPF_EVENT_H) || defined(TRACE_HEADER_MULTI_READ)
#define TRACEFS_BPF_EVENT_H

#include <linux/tracepoint.h>
#include <tracefs/abi.h>

/* clang-format off */
TRACE_EVENT(bpf,
	TP_PROTO(const void *data, size_t size, unsigned int id),
	TP_ARGS(data, size, id),

	/* The id is a whole word, so that the entry has no padding. */
	TP_STRUCT__entry(
		__field(long, size)
		__array(u64, raw_data, 64)
		__field(u64, id)
	),

	TP_fast_assign(
		__entry->size = min_t(size_t, size, TRACEFS_RAW_MAX);
		memcpy_and_pad(__entry->raw_data, TRACEFS_RAW_MAX, data,
			       __entry->size, 0);
		__entry->id = id;
	),

	TP_printk("%ld: (%llx, ...)", __entry->size, __entry->raw_data[0])
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE event
#include <trace/define_trace.h>
