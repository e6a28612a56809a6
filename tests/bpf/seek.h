/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs act on the calls of tests/programs/seek.c: lseek(777, N, 0). */
#ifndef TESTS_BPF_SEEK_H
#define TESTS_BPF_SEEK_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <tracefs/tracefs.bpf.h>

#define SEEK_FD 777
#define ON_SEEK SEC("tracepoint/syscalls/sys_enter_lseek")

char LICENSE[] SEC("license") = "GPL";

struct seek {
	__u64 common, number, fd, offset;
};

/* Each gives N, or 0 for any other call. */

static __always_inline __u64 seek_number(const struct seek *call)
{
	return call->fd == SEEK_FD ? call->offset : 0;
}

/* At the entry of ksys_lseek(). */
static __always_inline __u64 kprobe_number(const __u64 *registers)
{
#ifdef __TARGET_ARCH_arm64
	const int fd = 0, offset = 1;
#else
	const int fd = 14, offset = 13;
#endif

	return (__u32)registers[fd] == SEEK_FD ? registers[offset] : 0;
}

#endif
