// SPDX-License-Identifier: GPL-2.0-only
/*
 * Adds to any kprobe's records who started the process, three generations
 * back, and drops the hits of kernel threads.
 *
 *   echo "p:rm do_unlinkat file=name->name do run $PWD/ancestry.o:ancestry" > /trace/ctl
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <tracefs/tracefs.bpf.h>

char LICENSE[] SEC("license") = "GPL";

#define PF_KTHREAD 0x00200000

/* Only the members in use: libbpf finds them in the running kernel. */
struct task_struct {
	unsigned int flags;
	int tgid;
	struct task_struct *real_parent;
	char comm[16];
} __attribute__((preserve_access_index));

struct ancestors {
	struct {
		int pid;
		char comm[16];
	} up[3];
};

SEC("kprobe")
int ancestry(void *registers)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct ancestors found = {};

	if (BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return tracefs_drop();
	for (int i = 0; i < 3; i++) {
		task = BPF_CORE_READ(task, real_parent);
		found.up[i].pid = BPF_CORE_READ(task, tgid);
		BPF_CORE_READ_STR_INTO(&found.up[i].comm, task, comm);
	}
	return tracefs_extra(&found);
}
