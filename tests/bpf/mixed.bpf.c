// SPDX-License-Identifier: GPL-2.0-only
/* Numbers go in turn through the header and two perf event arrays. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

struct number {
	__u64 n;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(value, struct number);
} first SEC(".maps"), second SEC(".maps");

ON_SEEK int mixed(struct seek *call)
{
	struct number number = { seek_number(call) };

	if (!number.n)
		return 0;
	if (number.n % 3 == 0)
		tracefs_output(&number);
	else if (number.n % 3 == 1)
		bpf_perf_event_output(call, &first, BPF_F_CURRENT_CPU, &number, sizeof(number));
	else
		bpf_perf_event_output(call, &second, BPF_F_CURRENT_CPU, &number, sizeof(number));
	return 0;
}
