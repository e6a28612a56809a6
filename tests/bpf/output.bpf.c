// SPDX-License-Identifier: GPL-2.0-only
/* N chooses the output: a struct, or from 1000 on N - 1000 raw bytes. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

enum colour {
	RED,
	GREEN = 5
};

struct everything {
	__s8 tiny;
	__u16 small;
	int negative;
	__u64 big;
	enum colour colour, unnamed;
	bool yes, no;
	char text[8], full[3];
	short list[3];
	unsigned int low : 3;
	int high : 7;
	struct {
		int inner;
		struct {
			__u8 most;
		} deep;
	} outer;
	struct {
		__u8 x;
	} points[2];
	union {
		__u16 whole;
		__u8 halves[2];
	};
};

struct result {
	long result;
};

struct {
	__u64 first, middle[510], last;
} largest = { .first = 1, .last = 2 };

__u64 words[80] = { 0x1122334455667788, 0xffffffffffffffff, [63] = 63, 64 };

static __noinline void from_function(void)
{
	const struct result r = { 3 };

	tracefs_output(&r);
}

ON_SEEK int typed(struct seek *call)
{
	struct everything all = {
		.tiny = -1,
		.small = 65535,
		.negative = -70000,
		.big = ~0ULL,
		.colour = GREEN,
		.unnamed = 9,
		.yes = true,
		.text = "a b",
		.full = { 'x', 'y', 'z' },
		.list = { 1, -2, 3 },
		.low = 5,
		.high = -9,
		.outer = { 7, { 8 } },
		.points = { { 1 }, { 2 } },
		.whole = 0x0102,
	};
	int bare = -2;

	switch (seek_number(call)) {
	case 1:
		tracefs_output(&all);
		break;
	case 2:
		tracefs_output(&bare);
		break;
	case 3:
		from_function();
		break;
	case 4:
		tracefs_output(&largest);
		break;
	}
	return 0;
}

ON_SEEK int raw(struct seek *call)
{
	__u64 n = seek_number(call), two[2] = { 1, 2 };
	struct result r = {};

	if (n >= 1000 && n < 2000)
		r.result = tracefs_output_raw(words, n - 1000);
	else if (n >= 2000)
		r.result = tracefs_output_raw(two, n - 2000);
	if (r.result)
		tracefs_output(&r);
	return 0;
}
