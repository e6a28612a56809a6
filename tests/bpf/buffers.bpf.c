// SPDX-License-Identifier: GPL-2.0-only
/* As for a loader of its own: each way to send, chosen by a constant. */
#include "seek.h"

enum way {
	RESERVE,
	COPY,
	PERF,
	TEXT,
	PERF_TEXT,
	OVERSIZE,
	QUIET
};

struct event {
	__u64 n;
	int negative;
	char word[12];
};

struct line {
	__u32 n;
	char text[];
};

const volatile enum way way;
const volatile __u32 length = sizeof(struct event);
/* How often the kernel has turned it away. */
__u64 refused;
struct line *unused;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
	__type(value, struct event);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} samples SEC(".maps");

static long reserve(const struct event *event)
{
	struct event *room = bpf_ringbuf_reserve(&ring, sizeof(*room), 0);

	if (!room)
		return -1;
	*room = *event;
	bpf_ringbuf_submit(room, 0);
	return 0;
}

static long oversize(void)
{
	void *room = bpf_ringbuf_reserve(&ring, 20000, 0);

	if (room)
		bpf_ringbuf_submit(room, 0);
	return 0;
}

static long text_send(struct seek *call, __u32 n)
{
	struct {
		__u32 n;
		char text[32];
	} line = { n, "a b\ncdefghijklmnopqrstuvwxyz" };
	__u32 end = n % 16;

	line.text[end] = '\0';
	if (way == TEXT)
		return bpf_ringbuf_output(&ring, &line, sizeof(line.n) + end + 1, 0);
	return bpf_perf_event_output(call, &samples, BPF_F_CURRENT_CPU, &line,
				     sizeof(line.n) + end + 1);
}

static long send(struct seek *call, struct event *event)
{
	__u32 size = length;

	if (size > sizeof(*event))
		return -1;
	if (way == RESERVE)
		return reserve(event);
	if (way == OVERSIZE)
		return oversize();
	if (way == PERF)
		return bpf_perf_event_output(call, &samples, BPF_F_CURRENT_CPU, event, size);
	if (way == TEXT || way == PERF_TEXT)
		return text_send(call, event->n);
	return bpf_ringbuf_output(&ring, event, size, way == QUIET ? BPF_RB_NO_WAKEUP : 0);
}

ON_SEEK int sender(struct seek *call)
{
	struct event event = { seek_number(call), -5, "a word" };

	if (event.n && send(call, &event))
		__sync_fetch_and_add(&refused, 1);
	return 0;
}
