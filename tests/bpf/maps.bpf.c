// SPDX-License-Identifier: GPL-2.0-only
/* As for a loader of its own: it only fills maps, and has programs that the loader would place. */
#include "seek.h"

enum colour {
	RED,
	GREEN
};

struct who {
	char comm[16];
	int sign;
};

struct histogram {
	__u32 slots[4];
};

const volatile __u8 byte = 1;
const volatile short step = 1;
const volatile __u64 wide;
const volatile bool prints;
const volatile enum colour colour;
const volatile char name[8] = "none";
const volatile __u16 ports[3] = { 1, 2, 3 };
const int folded = 3;
struct {
	int low : 4, high : 4;
	struct who who;
} nested = { .high = 2 };
long total;
__u64 caller SEC(".data.stack");

#define MAP(name, kind, count, key_type, value_type) \
	struct {                                     \
		__uint(type, BPF_MAP_TYPE_##kind);   \
		__uint(max_entries, count);          \
		__type(key, key_type);               \
		__type(value, value_type);           \
	} name SEC(".maps")

MAP(histograms, HASH, 16, struct who, struct histogram);
MAP(seen, HASH, 20000, __u64, __u8);
MAP(parities, ARRAY, 2, __u32, __u64);
MAP(calls, PERCPU_ARRAY, 1, __u32, __u32);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, 3);
	__uint(value_size, 2);
} untyped SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 64);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 32 * sizeof(__u64));
} stacks SEC(".maps");

SEC("tracepoint") int called(struct seek *call)
{
	__sync_fetch_and_add(&total, step);
	return 0;
}

SEC("fentry") int placeless(void *context)
{
	return 0;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__array(values, int(struct seek *));
} next SEC(".maps") = { .values = { called } };

/* Linux 6.1 has no stack for the tracepoint of one system call. */
SEC("raw_tp/sys_exit") int stack(void *context)
{
	if (caller != bpf_get_current_pid_tgid())
		return 0;
	caller = 0;
	bpf_get_stackid(context, &stacks, 0);
	return 0;
}

static void histogram_add(__u64 n)
{
	struct who who = { .sign = n % 2 ? 1 : -1 };
	struct histogram *histogram;

	bpf_get_current_comm(who.comm, sizeof(who.comm));
	bpf_map_update_elem(&histograms, &who, &(struct histogram){}, BPF_NOEXIST);
	histogram = bpf_map_lookup_elem(&histograms, &who);
	if (histogram)
		histogram->slots[n / 4 % 4]++;
}

ON_SEEK int counter(struct seek *call)
{
	__u64 n = seek_number(call);
	__u64 *parity = bpf_map_lookup_elem(&parities, &(__u32){ n % 2 });
	__u32 *count = bpf_map_lookup_elem(&calls, &(__u32){ 0 });

	if (!n || !parity || !count)
		return 0;
	*parity += n;
	++*count;
	histogram_add(n);
	bpf_map_update_elem(&seen, &n, &(__u8){ byte }, BPF_ANY);
	bpf_map_update_elem(&untyped, (char[]){ 1, 2, 3 }, &(__u16){ 500 }, BPF_ANY);
	caller = bpf_get_current_pid_tgid();
	if (prints)
		bpf_printk("%llu", n);
	bpf_tail_call(call, &next, 0);
	return 0;
}
