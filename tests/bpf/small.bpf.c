// SPDX-License-Identifier: GPL-2.0-only
/* Little to verify, for loading many times; with a map of its own. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__type(key, __u32);
	__type(value, __u64);
} calls SEC(".maps");

ON_SEEK int small(struct seek *call)
{
	__u64 *count = bpf_map_lookup_elem(&calls, &(__u32){ 0 });
	struct {
		__u64 n, calls;
	} record = { seek_number(call), 0 };

	if (record.n && count) {
		record.calls = ++*count;
		tracefs_output(&record);
	}
	return 0;
}
