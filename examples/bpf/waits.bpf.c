// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tasks that were woken, and then waited a millisecond or more for a CPU.
 * A record's PID and COMM are those of the task that had it.
 *
 *   echo "b:waits $PWD/waits.o" > /trace/ctl
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <tracefs/tracefs.bpf.h>

char LICENSE[] SEC("license") = "GPL";

#define LONG_WAIT_US 1000

/* Only the members in use: libbpf finds them in the running kernel. */
struct task_struct {
	int pid;
	char comm[16];
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, int);
	__type(value, __u64);
} woken_at SEC(".maps");

struct wait {
	int tid;
	char comm[16];
	__u64 waited_us;
};

SEC("tp_btf/sched_wakeup")
int BPF_PROG(woken, struct task_struct *task)
{
	__u64 now = bpf_ktime_get_ns();
	int tid = task->pid;

	bpf_map_update_elem(&woken_at, &tid, &now, BPF_ANY);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, int preempt, struct task_struct *previous, struct task_struct *next)
{
	struct wait wait = { .tid = next->pid };
	__u64 *since = bpf_map_lookup_elem(&woken_at, &wait.tid);
	int leaving = previous->pid;

	/* A task can be woken before it has left its CPU. */
	bpf_map_delete_elem(&woken_at, &leaving);
	if (!since)
		return 0;
	wait.waited_us = (bpf_ktime_get_ns() - *since) / 1000;
	bpf_map_delete_elem(&woken_at, &wait.tid);
	BPF_CORE_READ_STR_INTO(&wait.comm, next, comm);
	if (wait.waited_us >= LONG_WAIT_US)
		tracefs_output(&wait);
	return 0;
}
