/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs act on the calls of tests/programs/seek.c: lseek(777, N, 0). */
#ifndef TESTS_BPF_SEEK_H
#define TESTS_BPF_SEEK_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#define SEEK_FD 777
#ifdef __TARGET_ARCH_arm64
#define SEEKER "ksys_readahead"
#define ARG1 0
#define ARG2 1
#else
#define SEEKER "ksys_lseek"
#define ARG1 14
#define ARG2 13
#endif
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

/* At the entry of SEEKER. */
static __always_inline __u64 kprobe_number(const __u64 *registers)
{
	return (__u32)registers[ARG1] == SEEK_FD ? registers[ARG2] : 0;
}

#endif
