// SPDX-License-Identifier: GPL-2.0-only
/* For "do run". An odd N adds echo=N, and a multiple of 5 is dropped. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

struct echo {
	__u64 echo;
};

static __always_inline int decide(__u64 n)
{
	struct echo e = { n };

	if (n % 2)
		tracefs_extra(&e);
	if (n && n % 5 == 0)
		tracefs_drop();
	return 0;
}

SEC("tracepoint") int on_tracepoint(struct seek *call)
{
	return decide(seek_number(call));
}

SEC("kprobe") int on_kprobe(__u64 *registers)
{
	return decide(kprobe_number(registers));
}

SEC("kprobe") int always(void *registers)
{
	struct {
		__u8 first, middle[126], last;
	} largest = { .first = 1, .last = 2 };

	tracefs_extra(&largest);
	return 0;
}

/* Any extra data on its probe's records has leaked from another's. */
SEC("tracepoint") int silent(void *call)
{
	return 0;
}
