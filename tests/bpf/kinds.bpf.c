// SPDX-License-Identifier: GPL-2.0-only
/* A program of each kind, with a member found by CO-RE. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

#include <bpf/bpf_core_read.h>

struct task_struct {
	char comm[16];
} __attribute__((preserve_access_index));

SEC("kprobe/" SEEKER) int by_kprobe(__u64 *registers)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct {
		__u64 n;
		char name[16];
	} record = { .n = kprobe_number(registers) };
	__u64 words[3] = { 0xfeedface, record.n, ~0ULL };

	if (!record.n)
		return 0;
	BPF_CORE_READ_STR_INTO(&record.name, task, comm);
	tracefs_output(&record);
	tracefs_output_raw(words, 20);
	return 0;
}

SEC("fexit/" SEEKER) int by_fexit(__u64 *arguments)
{
	struct {
		long returned;
	} record = { arguments[3] };

	if ((__u32)arguments[0] == SEEK_FD)
		tracefs_output(&record);
	return 0;
}

SEC("?kprobe/no_such_function") int optional(void *registers)
{
	return 0;
}
