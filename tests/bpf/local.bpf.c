// SPDX-License-Identifier: GPL-2.0-only
/* Only a function knows the struct that it sends, so the object's BTF lacks it. */
#include "seek.h"

enum sign {
	BELOW = -1,
	ABOVE = 1
};

typedef struct event {
	const short n;
	enum sign sign;
	bool yes;
	unsigned int low : 3;
	int high : 7;
	char text[5];
	__u8 grid[2][3];
	union {
		__u16 whole;
		__u8 halves[2];
	};
	struct {
		void *pointer;
	} inner;
} event_t;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} events SEC(".maps");

ON_SEEK int local(struct seek *call)
{
	event_t event = {
		.n = (short)-seek_number(call),
		.sign = BELOW,
		.yes = true,
		.low = 5,
		.high = -9,
		.text = "text",
		.grid = { { 1, 2, 3 }, { 4, 5, 6 } },
		.whole = 258,
		.inner = { (void *)16 },
	};

	if (event.n)
		bpf_ringbuf_output(&events, &event, sizeof(event), 0);
	return 0;
}
