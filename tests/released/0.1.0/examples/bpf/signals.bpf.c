// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who sends which signal to whom. A record's PID and COMM are the sender's.
 *
 *   echo "b:signals $PWD/signals.o" > /trace/ctl
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <tracefs/tracefs.bpf.h>

char LICENSE[] SEC("license") = "GPL";

/* Only the members in use: libbpf finds them in the running kernel. */
struct task_struct {
	int tgid;
	char comm[16];
} __attribute__((preserve_access_index));

/* An enum is shown by name. */
enum outcome {
	delivered,
	ignored,
	already_pending,
	queue_full,
	info_lost,
};

struct sent {
	int signal;
	struct {
		int pid;
		char comm[16];
	} to;
	enum outcome outcome;
};

SEC("tp_btf/signal_generate")
int BPF_PROG(signals, int signal, void *info, struct task_struct *task,
	     int group, int result)
{
	struct sent sent = { signal, { .pid = task->tgid }, result };

	BPF_CORE_READ_STR_INTO(&sent.to.comm, task, comm);
	tracefs_output(&sent);
	return 0;
}
