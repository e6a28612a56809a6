// SPDX-License-Identifier: GPL-2.0-only
/* One buffer, and one struct that is only there to be known. Another has the same size. */
#include "seek.h"

struct event {
	__u32 n, twice;
};

struct settings {
	__u32 factor, spare;
};

const struct event *unused;
struct settings settings = { .factor = 2 };

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} events SEC(".maps");

ON_SEEK int marked(struct seek *call)
{
	__u32 n = seek_number(call), longer[4] = { n, n * settings.factor, 3, 4 };

	if (n == 1)
		bpf_ringbuf_output(&events, longer, sizeof(struct event), 0);
	else if (n)
		bpf_ringbuf_output(&events, longer, sizeof(longer), 0);
	return 0;
}
