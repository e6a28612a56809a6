/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This lists every fact about the running kernel that the daemon depends on. Each is found by a
 * trial and then cached. None is inferred from a version, since distributions backport features.
 *
 * Threads: any that may call kernel_lock().
 */
#pragma once

#include "kernel/kernel.h"

/* --check prints these in this order, as far as FEATURE_UNWIND. */
enum feature {
	FEATURE_ROOT,
	FEATURE_FUSE,
	FEATURE_BTF,
	FEATURE_BPF,
	FEATURE_MODULE,
	FEATURE_KPROBES,
	FEATURE_TRACEPOINTS,
	FEATURE_UPROBES,
	FEATURE_FENTRY,
	FEATURE_ATOMICS,
	FEATURE_TASK,
	FEATURE_RINGBUF,
	FEATURE_LOOP,
	FEATURE_SNPRINTF,
	FEATURE_FUNC_IP,
	FEATURE_FUNC_ARG,
	FEATURE_MAP_WALK,
	FEATURE_MULTI,
	FEATURE_UPROBE_MULTI,
	FEATURE_UNWIND,

	FEATURE_FLOOR, /* all of BPF that Linux 6.1 has */
	FEATURE_RETURN_POOL, /* a kprobe-multi link's returns share a pool, as before 6.14 */
	FEATURE_OBJPOOL, /* each CPU's part of the pool of returns can hold all of it */
	FEATURE_RETURN_FRAME, /* a link's return can find its frame; the value says how */
	FEATURE_SESSION, /* one program serves a call's entry and its return */
	FEATURE_PREEMPT_DISABLE,
	FEATURE_PREEMPT_ENABLE,
	FEATURE_CAST,
	FEATURE_PREEMPTIBLE_SYSCALLS, /* the raw programs of system calls can be preempted */
	FEATURE_INHERITED_UPROBES, /* perf_open_inherited() works */
	FEATURE_COUNTED_INTERRUPTS, /* bits 16 to 23 of preempt_count count disabled interrupts */
	FEATURES,
};

#define UPROBE_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"

/* Returns 0, or says what is missing and what that costs. */
int feature_require(struct kernel *k, enum feature feature, struct diag *d);
bool feature_exists(struct kernel *k, enum feature feature);
/*
 * Returns what was found out beside a feature's existence, or 0. For a function of the kernel that
 * is its id in BTF. For FEATURE_RETURN_FRAME it is how far the frame lies above the program's
 * context, or 0 if the stack pointer is right.
 */
u64 feature_value(struct kernel *k, enum feature feature);

/* Prints a line for each feature, for --check. Returns whether a mount can work. */
bool features_print(struct text *out);
