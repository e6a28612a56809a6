// SPDX-License-Identifier: GPL-2.0-only
/* A hit that lasts long enough for timer interrupts to land in it. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

#define LINGER_NS 2000000

struct expiry {
	__u64 common, timer;
	__s64 now;
};

static long is_past(__u32 round, __u64 *deadline)
{
	return bpf_ktime_get_ns() > *deadline;
}

SEC("?kprobe") int task(__u64 *registers)
{
	struct {
		__u64 echo, began;
	} extra = { kprobe_number(registers), bpf_ktime_get_ns() };
	__u64 deadline = extra.began + LINGER_NS;

	if (!extra.echo)
		return 0;
	if (extra.echo % 2)
		tracefs_extra(&extra);
	bpf_loop(1 << 20, is_past, &deadline, 0);
	return 0;
}

SEC("?tracepoint") int timer(struct expiry *expiry)
{
	struct {
		__s64 then;
	} extra = { expiry->now };

	tracefs_extra(&extra);
	return 0;
}

/* The kernel runs no kprobe or tracepoint program inside another, but this it does. */
SEC("raw_tracepoint/hrtimer_expire_entry") int intruder(void *arguments)
{
	struct {
		long extra, drop;
	} tried = {};

	tried.extra = tracefs_extra(&tried);
	tried.drop = tracefs_drop();
	tracefs_output(&tried);
	return 0;
}
